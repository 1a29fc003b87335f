import { type CallToolResult, ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server'
import type { Caller, QueryRequest } from '../core/request.js'
import { failure, isFailure, type Result } from '../core/result.js'
import { Semaphore } from '../core/semaphore.js'
import type { Source } from '../guard/source.js'
import { groupsCanRestrict } from '../policy/group-effects.js'
import { type Guard, workingsOf } from '../tools/guard.js'
import type { Tool } from '../tools/tool.js'
import { everyTool, toolsOf } from '../tools/toolset.js'
import type { GroupUse } from './claims.js'
import { listingOf } from './listing.js'

export interface ServiceOptions {
  version: string
  concurrency: number
  queue: number
}

const BUSY = failure('unavailable', 'The server is busy: its queue of calls is full.', 'Try again in a few seconds.')

/** The tools of one or more sources behind one queue, whatever the transport. */
export class Service {
  readonly #tools: ReadonlyMap<string, readonly Tool[]>
  readonly #queue: Semaphore
  readonly #unanswered = new Set<Promise<Result>>()

  constructor(
    private readonly guards: ReadonlyMap<string, Guard>,
    private readonly options: ServiceOptions,
  ) {
    this.#tools = new Map([...guards].map(([source, guard]) => [source, everyTool(guard)]))
    this.#queue = new Semaphore(options.concurrency)
  }

  get #sources(): Source[] {
    return Array.from(this.guards.values(), (guard) => workingsOf(guard).pipeline.source)
  }

  get hasSessionBudget(): boolean {
    return this.#sources
      .flatMap(({ policy }) => policy.widest)
      .some(({ budgets }) => budgets.some(({ per }) => per === 'session'))
  }

  get groupUse(): GroupUse {
    return {
      names: this.#sources.flatMap(({ policy }) => policy.groupNames),
      canRestrict: this.#sources.some(({ policy, naming }) => groupsCanRestrict(policy, naming)),
    }
  }

  /** An MCP server for one connection or one request. The caller is fixed here, where no message can change it. */
  serverFor(caller: Caller): Server {
    const server = new Server({ name: 'queryward', version: this.options.version }, { capabilities: { tools: {} } })
    server.setRequestHandler('tools/list', () => ({ tools: listingOf(this.#toolsFor(caller)) }))
    server.setRequestHandler('tools/call', ({ params }, { mcpReq: { signal } }) => {
      const answer = this.callTool(params.name, params.arguments ?? {}, caller, signal)
      if (answer) return answer
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${params.name.slice(0, 100)}.`)
    })
    return server
  }

  /** `undefined` if no source has that tool. */
  callTool(
    name: string,
    args: Record<string, unknown>,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<CallToolResult> | undefined {
    const toolIn = (source: string): Tool | undefined => this.#tools.get(source)?.find((tool) => tool.name === name)
    const { source: chosen, ...ownArgs } = args
    const source = this.guards.size > 1 ? chosen : undefined
    const tool = toolIn(this.#sourceName(source))
    if (tool)
      return this.#enqueue(name, caller, source, signal, () => tool.run(ownArgs, { caller, signal })).then(envelope)
    const sources = [...this.guards.keys()].filter(toolIn)
    return sources.length > 0 ? this.#refuse(name, caller, source, unknownSource(sources)).then(envelope) : undefined
  }

  check(request: QueryRequest & { signal: AbortSignal }, source: unknown, caller: Caller): Promise<Result> {
    const guard = this.guards.get(this.#sourceName(source))
    if (!guard) return this.#refuse('check', caller, source, unknownSource([...this.guards.keys()]))
    return this.#enqueue('check', caller, source, request.signal, () => guard.check(request, caller))
  }

  /** Cancels what is running or waiting. Resolves when all of it is settled and logged. */
  async close(): Promise<void> {
    await Promise.all([...this.guards.values()].map((guard) => guard.close()))
    await Promise.all(this.#unanswered)
  }

  #enqueue(
    tool: string,
    caller: Caller,
    source: unknown,
    signal: AbortSignal,
    work: () => Promise<Result>,
  ): Promise<Result> {
    if (this.#queue.load >= this.options.concurrency + this.options.queue)
      return this.#refuse(tool, caller, source, BUSY)
    const answer = this.#queue.run(signal, work)
    this.#unanswered.add(answer)
    return answer.finally(() => this.#unanswered.delete(answer))
  }

  /** Through a guard, so that it has its audit line. */
  #refuse(tool: string, caller: Caller, source: unknown, refusal: Result): Promise<Result> {
    const guard = this.guards.get(this.#sourceName(source)) ?? (this.guards.values().next().value as Guard)
    return workingsOf(guard).pipeline.calls.run({ tool, caller }, async () => refusal)
  }

  #sourceName(given: unknown): string {
    const name = given ?? (this.guards.size === 1 ? this.guards.keys().next().value : undefined)
    return typeof name === 'string' ? name : ''
  }

  #toolsFor(caller: Caller): Map<string, Tool[]> {
    return new Map([...this.guards].map(([source, guard]) => [source, toolsOf(guard, caller)]))
  }
}

/** One text block and no structured copy, which would double what the model's context pays for. */
function envelope(result: Result): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(result) }], ...(isFailure(result) && { isError: true }) }
}

function unknownSource(sources: string[]): Result {
  return failure('invalid_query', 'The source is missing or unknown.', `Set source to one of: ${sources.join(', ')}.`)
}
