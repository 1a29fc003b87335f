import { redactText } from '../audit/redact.js'
import { messageOf } from '../core/errors.js'
import { BUILT_IN_TOOLS, offersTool, ruleFor } from '../core/policy.js'
import type { Caller } from '../core/request.js'
import { type Failure, failure, isFailure } from '../core/result.js'
import { type Answer, Call } from './call.js'
import { failureFrom } from './engine-failure.js'
import { HINTS } from './hints.js'
import { readCaller } from './identify.js'
import type { Source } from './source.js'

const LONGEST_MESSAGE = 2000

export interface CallOrigin {
  /** The name for the audit line. */
  tool: string
  /** The tool that the caller's policy must offer, by its usual name. */
  needs?: string
  caller?: Caller
  signal?: AbortSignal
}

/** The frame around every call of one source: it never throws, and no result leaves before its audit line. */
export class Calls {
  readonly #running = new Map<Call, Promise<unknown>>()
  #closing?: Promise<void>

  constructor(readonly source: Source) {}

  run<R extends Answer>(origin: CallOrigin, work: (call: Call) => Promise<R>): Promise<R | Failure> {
    const { caller, refusal } = readCaller(origin.caller)
    const call = new Call(this.source, origin.tool, caller)
    const refused = this.#closing
      ? failure('unavailable', 'The guard is closed.', HINTS.unavailable)
      : (refusal ?? withheldTool(call, origin.needs))
    const answer = this.#answer<R | Failure>(call, origin.signal, refused ? async () => refused : work)
    this.#running.set(call, answer)
    return answer
  }

  async #answer<R extends Answer>(
    call: Call,
    signal: AbortSignal | undefined,
    work: (call: Call) => Promise<R>,
  ): Promise<R | Failure> {
    const result = await call.watch(signal, () => work(call)).catch((error: unknown) => failureFrom(call, error))
    try {
      await call.writeAudit(result)
      return isFailure(result) ? withoutSecrets(result, call.secrets) : result
    } catch (error) {
      // The code alone where there is one: the message of a file error holds the host's paths.
      const cause = (error as NodeJS.ErrnoException | undefined)?.code ?? messageOf(error)
      const message = `The audit line could not be written (${cause}), so the result is withheld.`
      const hint = 'Tell the operator. No call succeeds until it can be written.'
      return withoutSecrets(failure('unavailable', message, hint), call.secrets)
    } finally {
      this.#running.delete(call)
    }
  }

  /** Cancels what is running, waits until it is settled and logged, then lets go of the engine and the ledger. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.source.watch?.close()
      for (const call of this.#running.keys()) call.cancel()
      await Promise.all(this.#running.values())
      await Promise.all([this.source.engine.close(), this.source.ledger.close()])
    })()
    return this.#closing
  }
}

function withheldTool(call: Call, tool: string | undefined): Failure | undefined {
  const { policy } = call
  if (tool === undefined || offersTool(policy, tool)) return undefined
  call.rule = ruleFor(policy, 'tools')
  const offered = policy.tools?.map(({ name }) => name).filter((name) => BUILT_IN_TOOLS.includes(name)) ?? []
  const hint = offered.length > 0 ? `Use ${[...new Set(offered)].join(', ')} instead.` : 'Tell the user.'
  return failure('not_authorized', 'This tool is not allowed for you on this source.', hint)
}

/** Also bounded, because an engine's message can quote a whole cell. */
export function withoutSecrets(result: Failure, secrets: readonly string[]): Failure {
  const clean = (text: string): string => {
    const safe = redactText(text, secrets)
    return safe.length > LONGEST_MESSAGE ? `${safe.slice(0, LONGEST_MESSAGE)}…` : safe
  }
  return { ...result, error: clean(result.error), hint: clean(result.hint) }
}
