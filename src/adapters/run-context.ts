import * as z from 'zod'
import type { Caller } from '../core/request.js'
import type { Result } from '../core/result.js'
import { strict, validate } from '../options/validate.js'
import { groupsCanRestrict } from '../policy/group-effects.js'
import { type Guard, workingsOf } from '../tools/guard.js'
import { jsonSchemaOf } from '../tools/tool.js'
import { checkToolNames, renameTools, toolsOf, withRenamedDescriptions, withRenamedHint } from '../tools/toolset.js'
import { functionOption } from './options.js'

export interface ToolOptions<Context> {
  /** Who is calling, from the context that the host gave the run. Default: that context is the `Caller`. */
  caller?: (context: Context) => Caller | Promise<Caller>
  /** Put before each tool's name, so that two sources can serve one agent. */
  prefix?: string
}

const toolOptions = strict({ caller: functionOption(), prefix: z.string().optional() })

interface ContextTool {
  name: string
  description: string
  schema: ReturnType<typeof jsonSchemaOf>
  run(args: unknown, context: unknown, signal: AbortSignal | undefined): Promise<Result>
}

/** The guard's tools for a framework that hands each call the host's own context. `adapter` is for messages. */
export function contextTools<Context>(
  adapter: string,
  guard: Guard,
  options: ToolOptions<Context> = {},
): ContextTool[] {
  validate(toolOptions, options, () => adapter)
  const { prefix = '' } = options
  const caller = callerFinder(guard, options.caller)
  const tools = toolsOf(guard)
  const names = new Map(tools.map(({ name }) => [name, prefix + name]))
  checkToolNames(names, adapter)
  return tools.map((tool) => {
    const name = prefix + tool.name
    return {
      name,
      description: renameTools(tool.description, names),
      schema: withRenamedDescriptions(jsonSchemaOf(tool), names),
      run: async (args, context, signal) =>
        withRenamedHint(await tool.run(args, { name, signal, caller: () => caller(context as Context) }), names),
    }
  })
}

export function namesCaller(value: unknown): boolean {
  const { user, session, agent, groups, token } = (value ?? {}) as Caller
  return [user, session, agent, groups, token].some((field) => field != null)
}

/** A group may narrow the policy, so a context that was lost on the way must not pass for a caller in no group. */
function callerFinder<Context>(
  guard: Guard,
  own: ToolOptions<Context>['caller'],
): (context: Context) => Caller | Promise<Caller> {
  const { policy, naming } = workingsOf(guard).pipeline.source
  const isRisky = groupsCanRestrict(policy, naming)
  return async (context) => {
    const caller = own ? await own(context) : (context as Caller)
    const isMissing = !own && context == null && policy.groupNames.length > 0
    // Some frameworks put `{}` in place of a missing context. A function that takes none may mean to name nobody.
    const isEmpty = !namesCaller(caller) && own?.length !== 0
    if (isMissing || (isRisky && (isEmpty || foundNobody(caller)))) throw new Error('The run gave this tool no caller.')
    return caller
  }
}

/** What `(context) => ({ user: context.login, groups: context.roles ?? [] })` makes of an empty context. */
function foundNobody(caller: Caller | undefined): boolean {
  const isKnown = caller?.user != null || caller?.token != null || Boolean(caller?.groups?.length)
  return (
    !isKnown && Object.entries(caller ?? {}).some(([key, value]) => /^(user|groups)$/.test(key) && value === undefined)
  )
}
