import { setTimeout as sleep } from 'node:timers/promises'
import type { TimeLimit } from '../../core/engine.js'
import { EngineError, type EngineErrorDetail } from '../../core/errors.js'

const MAX_ATTEMPTS = 6
const FIRST_BACKOFF_MS = 100
/** A timer can fire a moment before `Date.now()` reaches the time that it was set for. */
const TIMER_SLACK_MS = 5

/** A failure that may be gone in a moment, and after which the attempt is safe to repeat. */
export class TransientError extends EngineError {
  constructor(
    message: string,
    detail: EngineErrorDetail = {},
    readonly retryAfterMs = 0,
  ) {
    super('unavailable', message, detail)
  }
}

/** The error for a call whose signal has fired: `timeout` at its deadline, otherwise `cancelled`. */
export function interruption({ signal, deadline }: TimeLimit, detail: EngineErrorDetail = {}): EngineError {
  const timedOut = signal.reason?.name === 'TimeoutError' || Date.now() + TIMER_SLACK_MS >= deadline
  return timedOut
    ? new EngineError('timeout', 'The query did not finish within its time limit.', detail)
    : new EngineError('cancelled', 'The query was cancelled.', detail)
}

/** Rejects with `interruption(limit, detail)` as soon as the signal fires. */
export async function pause(milliseconds: number, limit: TimeLimit, detail?: EngineErrorDetail): Promise<void> {
  await sleep(milliseconds, undefined, { signal: limit.signal }).catch(() => {
    throw interruption(limit, detail)
  })
}

/**
 * Repeats `attempt` while it rejects with a `TransientError`. The last one becomes a plain `unavailable` when the
 * attempts are used up, or when the next one would start after the deadline.
 */
export async function withRetries<T>(limit: TimeLimit, attempt: (count: number) => Promise<T>): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt(count)
    } catch (error) {
      if (!(error instanceof TransientError)) throw error
      const backoff = FIRST_BACKOFF_MS * 2 ** (count - 1)
      const wait = error.retryAfterMs + (backoff * (1 + Math.random())) / 2
      if (count === MAX_ATTEMPTS || Date.now() + wait >= limit.deadline)
        throw new EngineError('unavailable', error.message, error.detail)
      await pause(wait, limit, error.detail)
    }
  }
}
