import type { Dispatcher } from 'undici'
import { EngineError, SET_UP } from '../../core/errors.js'

let latest: { proxy: string; dispatcher: Dispatcher } | undefined

/**
 * `fetch`, through the proxy that `HTTPS_PROXY` names unless `NO_PROXY` exempts the host. Plain HTTP only ever goes to
 * loopback, and never to a proxy, which would see the token.
 */
export async function fetchThroughProxy(url: string, request: RequestInit): Promise<Response> {
  const proxy = process.env.https_proxy || process.env.HTTPS_PROXY
  if (!proxy || !url.startsWith('https:')) return fetch(url, request)
  const httpsProxy = proxy.includes('://') ? proxy : `http://${proxy}`
  // The value is not quoted, because it may hold a password.
  if (!/^https?:$/.test(URL.parse(httpsProxy)?.protocol ?? ''))
    throw new EngineError('unavailable', 'HTTPS_PROXY is not an http or https URL.', SET_UP)
  // Node's own fetch belongs to another version of undici, and need not work with this one's agent.
  const undici = await import('undici')
  if (latest?.proxy !== proxy)
    latest = { proxy, dispatcher: new undici.EnvHttpProxyAgent({ httpsProxy, httpProxy: '' }) }
  return undici.fetch(url, { ...request, dispatcher: latest.dispatcher } as never) as Promise<Response>
}
