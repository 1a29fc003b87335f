import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { toNodeHandler } from '@modelcontextprotocol/node'
import {
  bearerAuthChallengeResponse,
  getOAuthProtectedResourceMetadataUrl,
  hostHeaderValidationResponse,
  localhostAllowedHostnames,
  OAuthError,
  OAuthErrorCode,
  originValidationResponse,
} from '@modelcontextprotocol/server'
import { complain } from '../audit/operator-log.js'
import { isLoopback } from '../core/addresses.js'
import { ConfigError, messageOf } from '../core/errors.js'
import type { Caller, QueryRequest } from '../core/request.js'
import { groupsCanRestrict } from '../policy/group-effects.js'
import { LostGroups } from './claims.js'
import { httpError, json, jsonEndpoint, MOST_BODY_BYTES, mcpEndpoint } from './handler.js'
import { type CallerOptions, callerReader, type HeaderValues } from './http-caller.js'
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
  complain(`listening on ${url}`)

  await stopped
  server.close()
  await service.close()
  await sleep(LAST_ANSWERS_MS)
  server.closeAllConnections()
}

function router(service: Service, options: HttpOptions, resourceUrl: () => string): RequestListener {
  const ownNames = options.publicUrl ? [new URL(options.publicUrl).hostname] : []
  if (isLoopback(options.host)) ownNames.push(bracketed(options.host), ...localhostAllowedHostnames())
  const hosts = [...ownNames, ...options.allowedHosts]
  const origins = [...hosts, ...options.allowedOrigins]

  const headersOf = new WeakMap<Request, HeaderValues>()
  const authenticate = authenticator(service, options, resourceUrl)
  const signIn = (request: Request): Promise<Caller | Response> => authenticate(headersOf.get(request) ?? {})
  const mcp = mcpEndpoint(service, signIn)
  const check = jsonEndpoint(signIn, async (body, caller, { signal }) => {
    const { sql, params, source } = (body ?? {}) as QueryRequest & { source?: unknown }
    return json(await service.check({ sql, params, signal }, source, caller))
  })

  async function route(request: Request): Promise<Response> {
    const path = new URL(request.url).pathname
    // A load balancer asks for health by address, not by name.
    const isProbe = path === '/health' && !isLoopback(options.host)
    const misdirected =
      (isProbe ? undefined : hostHeaderValidationResponse(request, hosts)) ?? originValidationResponse(request, origins)
    if (misdirected) return misdirected
    if (path === '/mcp') return mcp(request)
    if (path === '/v1/check') return check(request)
    if (path === '/health') return json({ status: 'ok' })
    if (options.bearer && (path === METADATA_PATH || path.startsWith(`${METADATA_PATH}/`))) {
      const metadata = { resource: resourceUrl(), authorization_servers: [options.bearer.issuer] }
      return json({ ...metadata, bearer_methods_supported: ['header'] })
    }
    return httpError(404, 'The routes are /mcp, /v1/check and /health.')
  }

  const limits = { maxRequestBodySize: MOST_BODY_BYTES, onerror: ({ message }: Error) => complain(message) }
  return (incoming, outgoing) => {
    function fetch(request: Request): Promise<Response> {
      headersOf.set(request, incoming.headersDistinct)
      return route(request)
    }
    void toNodeHandler({ fetch }, limits)(incoming, outgoing)
  }
}

function authenticator(
  { sources }: Service,
  options: HttpOptions,
  resourceUrl: () => string,
): (headers: HeaderValues) => Promise<Caller | Response> {
  const names = sources.flatMap(({ policy }) => policy.groupNames)
  const canRestrict = sources.some(({ policy, naming }) => groupsCanRestrict(policy, naming))
  const readCaller = callerReader(options, { names, canRestrict })
  const told = new Set<string>()

  function tellOnce(message: string): void {
    if (!told.has(message)) complain(message)
    told.add(message)
  }

  function challenge(message: string): Response {
    const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(new URL(resourceUrl()))
    return bearerAuthChallengeResponse(new OAuthError(OAuthErrorCode.InvalidToken, message), { resourceMetadataUrl })
  }

  return async (headers) => {
    try {
      const caller = await readCaller(headers)
      if (!caller && !options.bearer) return httpError(401, 'The proxy did not say who is calling.')
      if (!caller) return challenge('A valid bearer token for this server is needed.')
      if (!caller.groups && names.length > 0 && (options.bearer || options.trustedProxy)) {
        const flag = options.bearer ? '--groups-claim' : '--trusted-proxy-groups'
        tellOnce(
          `warning: a request named no groups, so its user counts as being in none. If that is wrong, see ${flag}.`,
        )
      }
      return caller
    } catch (error) {
      if (error instanceof LostGroups) {
        tellOnce(`a token was refused, since the policy depends on groups. ${error.message}`)
        return challenge(error.message)
      }
      complain(`a token could not be verified: ${messageOf(error)}`)
      return httpError(503, "The issuer's keys cannot be fetched, so no token can be verified.")
    }
  }
}

function bracketed(host: string): string {
  return host.includes(':') ? `[${host}]` : host
}
