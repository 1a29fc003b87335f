import type { Caller } from '../core/request.js'
import { type Failure, failure } from '../core/result.js'
import type { Call } from './call.js'

const NOT_THE_MODELS_FAULT = 'No change to the query helps. Tell the user.'

/** A copy that cannot change during the call. From plain JavaScript, `groups: 'finance-x'` would include `finance`. */
export function readCaller(given: Caller | undefined): { caller: Caller; refusal?: Failure } {
  const { user, session, agent, groups, token } = given ?? {}
  const isText = (value: unknown): boolean => value == null || typeof value === 'string'
  if ([user, session, agent].every(isText) && (groups == null || (Array.isArray(groups) && groups.every(isText)))) {
    return { caller: { user: user || undefined, session: session || undefined, agent, groups: groups?.slice(), token } }
  }
  const error = "The caller's user, session and agent must be strings, and its groups an array of strings."
  return { caller: {}, refusal: failure('not_authorized', error, NOT_THE_MODELS_FAULT) }
}

/** Gets the credential that the engine needs. There is no fallback to another. */
export async function identify(call: Call): Promise<Failure | undefined> {
  const { credential } = call.source.engine
  if (credential === 'user' && !call.user) {
    const error = 'This source runs queries as the signed-in user, and this call has no user.'
    return failure('not_authorized', error, 'Ask the user to sign in.')
  }
  if (credential !== 'token') return undefined
  call.token = await tokenOf(call.caller)
  if (call.token) return undefined
  const product = call.source.naming.productName
  return failure(
    'not_authorized',
    `This source runs queries as you: connect your ${product} account first.`,
    `Ask the user to connect their ${product} account, then try again.`,
  )
}

async function tokenOf({ token }: Caller): Promise<string | undefined> {
  try {
    const value = typeof token === 'function' ? await token() : token
    return (typeof value === 'string' && value.trim()) || undefined
  } catch {
    // The host's error may quote the credential that it was refreshing.
    return undefined
  }
}

export function missingSpender({ policy, caller }: Call): Failure | undefined {
  const budget = policy.budgets.find(({ per }) => per !== 'source' && !caller[per])
  if (!budget) return undefined
  const error = `This source has a budget per ${budget.per}, and this call has no ${budget.per}.`
  return failure(
    'not_authorized',
    error,
    `The host must pass the caller's ${budget.per} (--${budget.per} for the command).`,
  )
}
