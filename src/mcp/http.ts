import { once } from 'node:events'
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { toNodeHandler } from '@modelcontextprotocol/node'
import {
  createMcpHandler,
  getOAuthProtectedResourceMetadataUrl,
  localhostAllowedHostnames,
  validateHostHeader,
  validateOriginHeader,
} from '@modelcontextprotocol/server'
import { isLoopback } from '../core/addresses.js'
import { ConfigError, messageOf } from '../core/errors.js'
import type { Caller, QueryRequest } from '../core/request.js'
import { LostGroups } from './claims.js'
import { type CallerOptions, callerReader } from './http-caller.js'
import { HttpFault, readJsonBody, sendJson } from './http-json.js'
import { LegacyCancellations } from './legacy-cancel.js'
import type { Service } from './service.js'

const METADATA_PATH = '/.well-known/oauth-protected-resource'
const LAST_ANSWERS_MS = 200

export interface HttpOptions extends CallerOptions {
  host: string
  port: number
  /** The MCP endpoint as clients reach it. */
  publicUrl?: string
  allowedHosts: string[]
  allowedOrigins: string[]
  onListening(url: string): void
  onFault(message: string): void
}

/** Serves until `stopped` resolves, then cancels, settles and logs what is running. */
export async function serveOverHttp(service: Service, options: HttpOptions, stopped: Promise<unknown>): Promise<void> {
  const { host, port, bearer, trustedProxy, publicUrl, allowedHosts } = options
  if (!isLoopback(host) && !bearer && !trustedProxy) {
    throw new ConfigError(
      `listening on ${host} needs authentication: --issuer with --audience, or --trusted-proxy-user`,
    )
  }
  if (!isLoopback(host) && !publicUrl && allowedHosts.length === 0) {
    throw new ConfigError(`listening on ${host} needs the name that clients use: --public-url or --allowed-host`)
  }

  let url = ''
  const server = createServer(router(service, options, () => publicUrl ?? url))
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new ConfigError(`cannot listen on ${host}, port ${port}: ${messageOf(error)}`)
  })
  url = `http://${bracketed(host)}:${(server.address() as AddressInfo).port}/mcp`
  options.onListening(url)

  await stopped
  server.close()
  await service.close()
  await sleep(LAST_ANSWERS_MS)
  server.closeAllConnections()
}

function router(service: Service, options: HttpOptions, resourceUrl: () => string): RequestListener {
  const { groupUse } = service
  const readCaller = callerReader(options, groupUse)
  const told = new Set<string>()
  const cancellations = new LegacyCancellations()
  const mcp = toNodeHandler(createMcpHandler(({ authInfo }) => service.serverFor(authInfo?.extra?.caller as Caller)))
  const ownNames = options.publicUrl ? [new URL(options.publicUrl).hostname] : []
  if (isLoopback(options.host)) ownNames.push(bracketed(options.host), ...localhostAllowedHostnames())
  const hosts = [...ownNames, ...options.allowedHosts]
  const origins = [...hosts, ...options.allowedOrigins]

  function tellOnce(message: string): void {
    if (!told.has(message)) options.onFault(message)
    told.add(message)
  }

  function challenge(request: IncomingMessage, message: string): HttpFault {
    const metadata = getOAuthProtectedResourceMetadataUrl(new URL(resourceUrl()))
    const error = request.headers.authorization ? 'error="invalid_token", ' : ''
    return new HttpFault(401, message, { 'www-authenticate': `Bearer ${error}resource_metadata="${metadata}"` })
  }

  async function authenticate(request: IncomingMessage): Promise<Caller> {
    const caller = await readCaller(request).catch((error: unknown) => {
      if (error instanceof LostGroups) {
        tellOnce(`a token was refused, since the policy depends on groups. ${error.message}`)
        throw challenge(request, error.message)
      }
      options.onFault(`a token could not be verified: ${messageOf(error)}`)
      throw new HttpFault(503, "The issuer's keys cannot be fetched, so no token can be verified.")
    })
    if (!caller && !options.bearer) throw new HttpFault(401, 'The proxy did not say who is calling.')
    if (!caller) throw challenge(request, 'A valid bearer token for this server is needed.')
    if (!caller.groups && groupUse.names.length > 0 && (options.bearer || options.trustedProxy)) {
      const flag = options.bearer ? '--groups-claim' : '--trusted-proxy-groups'
      tellOnce(
        `warning: a request named no groups, so its user counts as being in none. If that is wrong, see ${flag}.`,
      )
    }
    return caller
  }

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = ''] = (request.url ?? '').split('?')
    // A load balancer asks for health by address, not by name.
    const isProbe = path === '/health' && !isLoopback(options.host)
    if (!isProbe && !validateHostHeader(request.headers.host, hosts).ok)
      throw new HttpFault(403, 'That Host is not allowed.')
    if (!validateOriginHeader(request.headers.origin, origins).ok)
      throw new HttpFault(403, 'That Origin is not allowed.')

    if (path === '/health') return sendJson(response, 200, { status: 'ok' })
    if (options.bearer && (path === METADATA_PATH || path.startsWith(`${METADATA_PATH}/`))) {
      const metadata = { resource: resourceUrl(), authorization_servers: [options.bearer.issuer] }
      return sendJson(response, 200, { ...metadata, bearer_methods_supported: ['header'] })
    }
    if (path !== '/mcp' && path !== '/v1/check') throw new HttpFault(404, 'The routes are /mcp, /v1/check and /health.')

    const caller = await authenticate(request)
    if (request.method !== 'POST') throw new HttpFault(405, 'Use POST.', { allow: 'POST' })
    const body = await readJsonBody(request)
    if (path === '/v1/check') return check(service, body, caller, response)
    cancellations.observe(body, caller.user, request, response)
    // The SDK gets no token: only the caller, to hand back when it asks for a server.
    return mcp(
      Object.assign(request, { auth: { token: '', clientId: '', scopes: [], extra: { caller } } }),
      response,
      body,
    )
  }

  return (request, response) => {
    // Such as a write to a response that a cancel has just ended.
    response.on('error', () => response.destroy())
    route(request, response).catch((error: unknown) => {
      if (!(error instanceof HttpFault)) options.onFault(messageOf(error))
      const fault = error instanceof HttpFault ? error : new HttpFault(500, 'The request failed.')
      fault.send(response)
    })
  }
}

async function check(service: Service, body: unknown, caller: Caller, response: ServerResponse): Promise<void> {
  const { sql, params, source } = (body ?? {}) as QueryRequest & { source?: unknown }
  const disconnect = new AbortController()
  response.once('close', () => disconnect.abort())
  sendJson(response, 200, await service.check({ sql, params, signal: disconnect.signal }, source, caller))
}

function bracketed(host: string): string {
  return host.includes(':') ? `[${host}]` : host
}
