import {
  BaseTool,
  type Context,
  type LlmRequest,
  type RunAsyncToolRequest,
  type ToolProcessLlmRequest,
  zodObjectToSchema,
} from '@google/adk'
import * as z from 'zod'
import type { Result } from '../../core/result.js'
import { strict, validate } from '../../options/validate.js'
import { type Guard, workingsOf } from '../../tools/guard.js'
import type { Tool } from '../../tools/tool.js'
import { checkToolNames, renameTools, toolsOf, withRenamedDescriptions, withRenamedHint } from '../../tools/toolset.js'
import { functionOption } from '../options.js'
import { auditedCalls, type CallerOptions, callerOf, idsOf } from './caller.js'

export interface AdkToolsOptions extends CallerOptions {
  /** The tools to offer, by their usual names. Default: all. */
  only?: readonly string[]
  /** New names by usual name, such as `{ execute_sql: 'run_marketing_sql' }`. */
  names?: Readonly<Record<string, string>>
  /** Put before each name that `names` does not give, so that two sources can serve one agent. */
  prefix?: string
}

/** The guard's tools, for an agent's `tools`. They answer every call with a result, and never throw. */
export function adkTools(guard: Guard, options: AdkToolsOptions = {}): BaseTool[] {
  const tools = toolsOf(guard)
  const usual = tools.map(({ name }) => name)
  const schema = strict({
    caller: functionOption<CallerOptions['caller']>(),
    only: z.array(z.enum(usual)).default(usual),
    names: strict(Object.fromEntries(usual.map((name) => [name, z.string().optional()]))).default({}),
    prefix: z.string().default(''),
  })
  const { only, names, prefix } = validate(schema, options, () => 'adkTools')
  const offered = new Map(only.map((name) => [name, names[name] ?? prefix + name]))
  checkToolNames(offered, 'adkTools')
  const toolset = new Toolset(guard, offered, options)
  return tools.filter(({ name }) => offered.has(name)).map((tool) => new GuardedTool(tool, toolset))
}

/** What the tools of one `adkTools` share. */
class Toolset {
  readonly #toolsByRequest = new WeakMap<LlmRequest, Promise<Tool[]>>()

  constructor(
    private readonly guard: Guard,
    readonly names: ReadonlyMap<string, string>,
    readonly options: CallerOptions,
  ) {}

  nameOf({ name }: Tool): string {
    return this.names.get(name) ?? name
  }

  /** The tool as this request's caller may know it, if at all. The host is asked once for each request. */
  async describedFor(tool: Tool, request: LlmRequest, context: Context): Promise<Tool | undefined> {
    if (workingsOf(this.guard).pipeline.source.policy.groupNames.length === 0) return tool
    const tools =
      this.#toolsByRequest.get(request) ??
      callerOf(context, this.options)
        .then((caller) => toolsOf(this.guard, caller))
        .catch(() => toolsOf(this.guard, {}))
    this.#toolsByRequest.set(request, tools)
    return (await tools).find(({ name }) => name === tool.name)
  }
}

/** Not a `FunctionTool`, which throws on bad arguments before the guard can answer and audit them. */
export class GuardedTool extends BaseTool {
  readonly #tool: Tool
  readonly #toolset: Toolset

  constructor(tool: Tool, toolset: Toolset) {
    super({ name: toolset.nameOf(tool), description: renameTools(tool.description, toolset.names) })
    this.#tool = tool
    this.#toolset = toolset
  }

  override _getDeclaration(): ReturnType<BaseTool['_getDeclaration']> {
    const parameters = withRenamedDescriptions(zodObjectToSchema(this.#tool.input), this.#toolset.names)
    return { name: this.name, description: this.description, parameters }
  }

  override async processLlmRequest(request: ToolProcessLlmRequest): Promise<void> {
    const tool = await this.#toolset.describedFor(this.#tool, request.llmRequest, request.toolContext)
    if (tool) return BaseTool.prototype.processLlmRequest.call(new GuardedTool(tool, this.#toolset), request)
    // Not declared, yet known: ADK would throw if the model guessed its name, and the guard refuses and audits.
    request.llmRequest.toolsDict[this.name] ??= this
  }

  override async runAsync({ args, toolContext }: RunAsyncToolRequest): Promise<Result> {
    auditedCalls.add(toolContext)
    const result = await this.#tool.run(args, {
      name: this.name,
      caller: () => callerOf(toolContext, this.#toolset.options),
      unverified: idsOf(toolContext),
      signal: toolContext.abortSignal,
    })
    return withRenamedHint(result, this.#toolset.names)
  }
}
