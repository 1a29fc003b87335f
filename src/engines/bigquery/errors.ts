import { EngineError, type EngineErrorCode, type EngineErrorDetail, NOT_RUN } from '../../core/errors.js'
import type { Name } from '../../core/names.js'
import { isTransientStatus, type JsonReply } from '../shared/http.js'
import { TransientError } from '../shared/retry.js'
import type { ErrorProto } from './wire.js'

/** BigQuery sends one reason under several HTTP statuses, so the reason decides where it is known. */
const CODE_OF_REASON = new Map<string | undefined, EngineErrorCode>([
  ['accessDenied', 'access_denied'],
  ['billingTierLimitExceeded', 'resource_limit'],
  ['bytesBilledLimitExceeded', 'too_expensive'],
  ['invalid', 'invalid_query'],
  ['invalidQuery', 'invalid_query'],
  ['notFound', 'invalid_query'],
  ['quotaExceeded', 'resource_limit'],
  ['resourcesExceeded', 'resource_limit'],
  ['responseTooLarge', 'resource_limit'],
  ['stopped', 'cancelled'],
  ['timeout', 'timeout'],
])
const CODE_OF_STATUS = new Map<number, EngineErrorCode>([
  [400, 'invalid_query'],
  [403, 'access_denied'],
  [413, 'resource_limit'],
])
const QUOTA_HINT = 'A quota of the Google Cloud project is used up. Tell the user; trying again now will not help.'
const RATE_LIMIT = /^(job|user)?rateLimitExceeded$/i
const SERVER_ERROR = /^((job)?(backend|internal)Error|tableUnavailable)$/i

export const NEEDS_FILTER = /^Cannot query over table .* without a filter over column\(s\) (.*) that can be used/s
const SUGGESTION = /[;.,]? ?Did you mean:? ([^?]*)\?/gi
const TABLE_MENTION =
  /\b(?:table|view|on column):? ['"`]?(?:((?:[\w-]+(?:\.[\w-]+)+:)?[\w-]+)[:.])?(\w+)\.([^\s'"`,:;.]+)/gi

export function isRateLimit({ reason = '' }: ErrorProto): boolean {
  return RATE_LIMIT.test(reason)
}

/** The error of a reply that was not the resource that was asked for. */
export function replyError({ status, body, retryAfterMs }: JsonReply): EngineError {
  const { error } = (body ?? {}) as { error?: { message?: string; errors?: ErrorProto[] } }
  const first = error?.errors?.[0]
  const problem = { ...first, message: error?.message ?? first?.message ?? `BigQuery answered with HTTP ${status}.` }
  const isThrottled = status === 429 || isRateLimit(problem)
  const code = isThrottled ? undefined : knownCode(problem)
  const isServerError = !code && (isTransientStatus(status) || status < 300 || SERVER_ERROR.test(problem.reason ?? ''))
  if (isThrottled || isServerError)
    return new TransientError(problem.message, { outcome: isThrottled ? 'not_run' : 'unknown' }, retryAfterMs)
  const outcome = code === 'timeout' || code === 'cancelled' ? 'unknown' : 'not_run'
  return explained(code ?? CODE_OF_STATUS.get(status) ?? 'unavailable', problem, { outcome })
}

/** The error of a job that has ended. */
export function jobError(problem: ErrorProto, billedBytes?: number): EngineError {
  const code = knownCode(problem) ?? 'unavailable'
  // A cancelled job may be billed in full, whatever its statistics say.
  if (code === 'timeout' || code === 'cancelled') return explained(code, problem, { outcome: 'stopped' })
  const neverStarted = code === 'too_expensive' || code === 'access_denied' || isRateLimit(problem)
  return explained(code, problem, neverStarted && !billedBytes ? NOT_RUN : { outcome: 'stopped', billedBytes })
}

/** The error of a dry run that BigQuery answered with HTTP 200. */
export function dryRunError(problem: ErrorProto): EngineError {
  const error = explained(knownCode(problem) ?? 'unavailable', problem, NOT_RUN)
  return isRateLimit(problem) || SERVER_ERROR.test(problem.reason ?? '')
    ? new TransientError(error.message, NOT_RUN)
    : error
}

function knownCode({ reason, message = '' }: ErrorProto): EngineErrorCode | undefined {
  const code = CODE_OF_REASON.get(reason)
  if (code === 'cancelled' && /timed out/i.test(message)) return 'timeout'
  if (reason === 'notFound' && /^Not found: (Job|Project)/.test(message)) return 'unavailable'
  if (/^Not found: (Table|Dataset) /.test(message)) return 'invalid_query'
  return code ?? (message.startsWith('Query exceeded limit for bytes billed') ? 'too_expensive' : undefined)
}

/** Takes out of the message the names that only the guard may decide to show. */
function explained(code: EngineErrorCode, problem: ErrorProto, charge: EngineErrorDetail): EngineError {
  const { reason, message: whole = `BigQuery failed with the reason ${reason}.` } = problem
  const suggestsBuiltIn = /^Function not found: \w+;/.test(whole)
  const suggested = suggestsBuiltIn ? [] : [...whole.matchAll(SUGGESTION)].map(([, name = '']) => unquote(name))
  const message = suggested.length ? whole.replace(SUGGESTION, '') : whole
  const suggestions = /^(Not found: )?Table/.test(message)
    ? { suggestedTables: suggested.map((name) => name.split(/[.:]/)) }
    : { suggestedColumns: suggested }
  const hint = reason === 'quotaExceeded' ? QUOTA_HINT : undefined
  return new EngineError(code, message, {
    ...charge,
    ...suggestions,
    hint,
    mentionedTables: tablesIn(message),
    ...(NEEDS_FILTER.test(message) && { needsPartitionFilter: true }),
  })
}

function unquote(name: string): string {
  return name.replace(/['"`]/g, '')
}

function tablesIn(message: string): Name[] {
  return [...message.matchAll(TABLE_MENTION)].map(([, ...parts]) => parts.filter((part) => part !== undefined))
}
