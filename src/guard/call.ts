import { randomUUID } from 'node:crypto'
import { type RedactedSubject, redactSubject } from '../audit/log.js'
import type { EngineCall } from '../core/engine.js'
import type { Facts } from '../core/facts.js'
import type { Name } from '../core/names.js'
import type { CallerPolicy } from '../core/policy.js'
import type { Caller } from '../core/request.js'
import { type Failure, failure, type Result } from '../core/result.js'
import { formatDuration } from '../core/units.js'
import { subjectOf } from './audit-subject.js'
import { HINTS } from './hints.js'
import type { Source } from './source.js'

/** How long an engine has to confirm that it has stopped, before the caller is answered without it. */
const GRACE_MS = 5000
const ASIDE_MS = 5000
const LOGGED_OF_OVERSIZED_SQL = 2000

/** A tool's result, or what `doctor` and `init` find for the operator. */
export type Answer = Result | { status: 'diagnosed' }

/** One call's clock and identity, and what its audit line will say. */
export class Call implements EngineCall {
  deadline = Number.POSITIVE_INFINITY
  token?: string
  /** The answer, once the call has been stopped. */
  stoppedWith?: Failure

  /** It gains denials when a look-up shows that a table shares its rows with a denied one. */
  policy: CallerPolicy

  sql?: string
  facts?: Facts
  /** The entry of the policy that decided. */
  rule?: string
  /** The tables that the caller named. */
  tables: readonly Name[] = []
  /** Those behind the views that were checked. */
  tablesBehind: readonly Name[] = []
  /** Those behind trusted views, which the policy does not judge. Only the audit line has them. */
  tablesBehindTrusted: readonly Name[] = []
  estimatedBytes?: number
  billedBytes?: number
  chargedBytes = 0
  /** Of a tool that is not Queryward's. */
  arguments?: unknown

  readonly startedAt = performance.now()
  readonly #controller = new AbortController()
  #subject?: RedactedSubject
  #timer?: NodeJS.Timeout
  #abandon?: (answer: Failure) => void

  constructor(
    readonly source: Source,
    readonly tool: string,
    readonly caller: Caller,
    readonly id: string = randomUUID(),
  ) {
    this.policy = source.families.policyFor(caller.groups)
  }

  get signal(): AbortSignal {
    return this.#controller.signal
  }

  get user(): string | undefined {
    return this.caller.user
  }

  get agent(): string | undefined {
    return this.caller.agent
  }

  get secrets(): string[] {
    const all = [this.token, this.caller.token, ...(this.source.engine.secrets ?? [])]
    return all.filter((secret) => typeof secret === 'string')
  }

  /** Runs `work` under the time limit and the caller's signal. It answers even if the engine never does. */
  async watch<R>(signal: AbortSignal | undefined, work: () => Promise<R>): Promise<R | Failure> {
    const cancel = (): void => this.cancel()
    signal?.addEventListener('abort', cancel)
    try {
      return await new Promise<R | Failure>((resolve, reject) => {
        this.#abandon = resolve
        this.limitTime(this.policy.limits.timeoutMs, 'the time limit')
        if (signal?.aborted) this.cancel()
        if (this.stoppedWith) resolve(this.stoppedWith)
        else work().then(resolve, reject)
      })
    } finally {
      clearTimeout(this.#timer)
      signal?.removeEventListener('abort', cancel)
    }
  }

  /** Runs a look-up that the call can do without, under a shorter limit. `undefined` if it fails or is too slow. */
  async aside<R>(work: (aside: Call) => Promise<R>, milliseconds = ASIDE_MS): Promise<R | undefined> {
    const aside = new Call(this.source, this.tool, this.caller, this.id)
    aside.token = this.token
    let found: R | undefined
    const lookUp = async (): Promise<void> => {
      aside.limitTime(Math.min(milliseconds, (this.deadline - Date.now()) / 2), 'its limit')
      found = await work(aside).catch(() => undefined)
    }
    await aside.watch(this.signal, lookUp)
    return found
  }

  /** Brings the deadline forward, never back. */
  limitTime(milliseconds: number, limit: string): void {
    const deadline = Date.now() + milliseconds
    if (deadline >= this.deadline || this.stoppedWith) return
    this.deadline = deadline
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => {
      const error = `The call was stopped at ${limit}, ${formatDuration(milliseconds)}.`
      this.#stop(failure('timeout', error, HINTS.timeout))
    }, milliseconds)
  }

  cancel(): void {
    this.#stop(failure('cancelled', 'The call was cancelled.', HINTS.cancelled))
  }

  #stop(answer: Failure): void {
    if (this.stoppedWith) return
    this.stoppedWith = answer
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.#abandon?.(answer), GRACE_MS)
    this.#controller.abort()
  }

  tableNames(): string[] {
    return [...new Set(this.tables.map((name) => this.source.naming.display(name)))]
  }

  /** Redacts the part of the audit line that the result cannot change. Done early, it overlaps the engine's work. */
  prepareAudit(sql = this.sql): RedactedSubject {
    this.#subject ??= redactSubject(subjectOf(this, sql), this.secrets)
    return this.#subject
  }

  writeAudit(result: Answer): Promise<void> {
    const code = 'code' in result ? result.code : null
    const subject = this.prepareAudit(code === 'too_large' ? this.sql?.slice(0, LOGGED_OF_OVERSIZED_SQL) : this.sql)
    return this.source.audit.write(subject, {
      status: result.status === 'diagnosed' ? 'ok' : result.status,
      code,
      estimatedBytes: this.estimatedBytes ?? null,
      billedBytes: this.billedBytes ?? null,
      chargedBytes: this.chargedBytes,
      rows: result.status === 'ok' ? result.rows.length : null,
      durationMs: Math.round((performance.now() - this.startedAt) * 10) / 10,
    })
  }
}
