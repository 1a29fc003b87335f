import { ConfigError } from '../core/errors.js'
import type { Caller } from '../core/request.js'
import type { Guard } from '../guard/guard.js'
import type { HttpOptions } from '../mcp/http-server.js'
import { Service } from '../mcp/service.js'
import { callerOf, type SourceFlags } from './flags.js'
import { guardOf, openGuard, requireConfig } from './open.js'

export interface ServeFlags extends SourceFlags {
  agent?: string
  concurrency: number
  queue: number
  http?: boolean
  host?: string
  port?: number
  publicUrl?: string
  allowedHost?: string[]
  allowedOrigin?: string[]
  sessionHeader?: string
  tokenHeader?: string
  issuer?: string
  audience?: string
  jwksUrl?: string
  userClaim?: string
  groupsClaim?: string
  attributeClaim?: Record<string, string>
  trustedProxyUser?: string
  trustedProxyAttribute?: Record<string, string>
  trustedProxyGroups?: string
}

type Flag = keyof ServeFlags

/** Flags that would silently do nothing without another. */
const NEEDS: [Flag, Flag[]][] = [
  [
    'http',
    [
      'host',
      'port',
      'publicUrl',
      'allowedHost',
      'allowedOrigin',
      'sessionHeader',
      'tokenHeader',
      'issuer',
      'trustedProxyUser',
    ],
  ],
  ['issuer', ['audience', 'jwksUrl', 'userClaim', 'groupsClaim', 'attributeClaim']],
  ['audience', ['issuer']],
  ['trustedProxyUser', ['trustedProxyGroups', 'trustedProxyAttribute']],
]

export async function serve(flags: ServeFlags): Promise<void> {
  checkUsage(flags)
  const service = new Service(await openSources(flags), flags)
  const stopped = new Promise((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve))
  const caller = { ...callerOf(flags), agent: flags.agent }
  try {
    if (hasSessionBudget(service) && !flags.session && !flags.sessionHeader) {
      throw new ConfigError(
        'a budget is per session, and MCP does not say which conversation a call belongs to. ' +
          `Use a budget with "per: user" and a window, or give ${flags.http ? '--session-header' : '--session'}`,
      )
    }
    if (flags.http)
      await (await import('../mcp/http-server.js')).serveOverHttp(service, httpOptions(flags, caller), stopped)
    else await (await import('../mcp/stdio.js')).serveOverStdio(service, caller, stopped)
  } finally {
    await service.close()
  }
}

function hasSessionBudget({ sources }: Service): boolean {
  const budgets = sources.flatMap(({ policy }) => policy.widest).flatMap((policy) => policy.budgets)
  return budgets.some(({ per }) => per === 'session')
}

function checkUsage(flags: ServeFlags): void {
  const spelled = (flag: Flag): string => `--${flag.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`
  for (const [needed, dependents] of NEEDS) {
    const dependent = dependents.find((flag) => flags[flag] !== undefined)
    if (dependent && !flags[needed]) throw new ConfigError(`${spelled(dependent)} needs ${spelled(needed)}`)
  }
  if (flags.concurrency < 1) throw new ConfigError('--concurrency must be at least 1')
}

async function openSources(flags: ServeFlags): Promise<Guard[]> {
  if (flags.data || flags.source) return [await openGuard(flags)]
  const config = await requireConfig(flags)
  const guards: Guard[] = []
  try {
    for (const name of Object.keys(config.sources)) guards.push(await guardOf(await config.partsOf(name)))
    return guards
  } catch (error) {
    await Promise.all(guards.map((guard) => guard.close()))
    throw error
  }
}

function httpOptions(flags: ServeFlags, fixed: Caller): HttpOptions {
  const { issuer, audience = '', jwksUrl, userClaim, groupsClaim, trustedProxyUser } = flags
  return {
    host: flags.host ?? '127.0.0.1',
    port: flags.port ?? 8484,
    publicUrl: flags.publicUrl ?? (/^https?:\/\//.test(audience) && URL.canParse(audience) ? audience : undefined),
    allowedHosts: flags.allowedHost ?? [],
    allowedOrigins: flags.allowedOrigin ?? [],
    fixed,
    bearer: issuer
      ? { issuer, audience, jwksUrl, userClaim, groupsClaim, attributeClaims: flags.attributeClaim }
      : undefined,
    trustedProxy: trustedProxyUser
      ? {
          userHeader: trustedProxyUser,
          groupsHeader: flags.trustedProxyGroups,
          attributeHeaders: flags.trustedProxyAttribute,
        }
      : undefined,
    tokenHeader: flags.tokenHeader,
    sessionHeader: flags.sessionHeader,
  }
}
