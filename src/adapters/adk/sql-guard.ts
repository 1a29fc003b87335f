import { BasePlugin, type BaseTool, type Context, type SingleBeforeToolCallback } from '@google/adk'
import * as z from 'zod'
import { type CheckResult, type Failure, isFailure } from '../../core/result.js'
import type { Call } from '../../guard/call.js'
import { strict, validate } from '../../options/validate.js'
import { type Guard, workingsOf } from '../../tools/guard.js'
import { functionOption } from '../options.js'
import { type CallerOptions, onForeignCall } from './caller.js'
import { type Arguments, ForeignArguments } from './foreign-arguments.js'
import { checkStatement, checkTableInfo } from './foreign-checks.js'
import { GuardedTool } from './tools.js'

export interface SqlGuardOptions extends CallerOptions {
  /** The tools to guard, in place of those whose names end in `_sql` or `get_table_info`. */
  tools?: readonly string[] | ((name: string) => boolean)
  /** The argument that holds the statement, if it is not `sql` or `query`. */
  argument?: string
  /** `bigquery` refuses with `{ status: 'ERROR', error_details }`, as ADK's BigQuery tools fail. */
  refusalShape?: 'queryward' | 'bigquery'
}

const sqlGuardOptions = strict({
  caller: functionOption(),
  tools: z.union([z.array(z.string()).min(1), functionOption()]).optional(),
  argument: z.string().min(1).optional(),
  refusalShape: z.enum(['queryward', 'bigquery']).optional(),
})

const TABLE_INFO_TOOL = /get_table_info$/i
const TRACE_KEY = 'queryward:estimates'
const LONGEST_TRACE = 50

/** So that a guard which is installed twice, as a plugin and as a callback, charges a call once. */
const passed = new WeakMap<Context, { guard: Guard; args: Arguments; argument?: string }>()

/** A `beforeToolCallback` for SQL tools that are not Queryward's. It returns the refusal, or `undefined`. */
export function sqlGuardCallback(guard: Guard, options: SqlGuardOptions = {}): SingleBeforeToolCallback {
  validate(sqlGuardOptions, options, () => 'sqlGuardCallback')
  const { pipeline } = workingsOf(guard)
  const { caller, argument, tools = (name) => /_sql$/i.test(name) || TABLE_INFO_TOOL.test(name) } = options
  const isGuarded = typeof tools === 'function' ? tools : (name: string) => tools.includes(name)

  async function check(call: Call, tool: BaseTool, args: Arguments, context: Context): Promise<CheckResult> {
    const given = new ForeignArguments(tool, args)
    const result = TABLE_INFO_TOOL.test(tool.name)
      ? await checkTableInfo(call, given)
      : await checkStatement(pipeline, call, given, { argument, isAboutToRun: await runsNow(tool, args, context) })
    if (call.sql !== undefined) trace(context, call, result)
    if (!isFailure(result)) given.lock(argument)
    return result
  }

  return async ({ tool, args, context }) => {
    if (tool instanceof GuardedTool || !isGuarded(tool.name)) return undefined
    const earlier = passed.get(context)
    if (earlier?.guard === guard && earlier.args === args && earlier.argument === argument) return undefined
    const needs = TABLE_INFO_TOOL.test(tool.name) ? 'get_table_info' : 'execute_sql'
    const origin = { name: tool.name, needs, context, caller, signal: context.abortSignal }
    const result = await onForeignCall(pipeline, origin, (call) => check(call, tool, args, context))
    if (isFailure(result)) return shaped(result, options.refusalShape)
    passed.set(context, { guard, args, argument })
    return undefined
  }
}

/** The same for every agent of a `Runner`, but for those inside an `AgentTool`, where ADK runs no plugin. */
export function sqlGuardPlugin(guard: Guard, options?: SqlGuardOptions): BasePlugin {
  const callback = sqlGuardCallback(guard, options)
  const plugin = new (class extends BasePlugin {})(`queryward:${workingsOf(guard).pipeline.source.name}`)
  plugin.beforeToolCallback = async ({ tool, toolArgs, toolContext }) =>
    callback({ tool, args: toolArgs, context: toolContext })
  return plugin
}

/**
 * ADK presents a call that needs confirmation twice: to ask, and with the answer. Only the one on which the tool runs
 * is charged. The call's id plays no part, since a model can repeat it.
 */
async function runsNow(tool: BaseTool, args: Arguments, context: Context): Promise<boolean> {
  if (context.toolConfirmation?.confirmed) return true
  // It rejects on arguments that the tool's schema refuses.
  return !(await tool.checkRequireConfirmation?.(args, context).catch(() => false))
}

function shaped(refusal: Failure, shape: SqlGuardOptions['refusalShape']): Record<string, unknown> {
  if (shape !== 'bigquery') return { ...refusal }
  return { status: 'ERROR', error_details: `${refusal.code}: ${refusal.error} ${refusal.hint}` }
}

/** For people to read. No decision rests on it, because a client can overwrite state. */
function trace({ state }: Context, call: Call, result: CheckResult): void {
  const earlier = state.get(TRACE_KEY)
  const code = isFailure(result) ? result.code : null
  const entry = { tool: call.tool, status: result.status, code, estimatedBytes: call.estimatedBytes ?? null }
  state.set(TRACE_KEY, [...(Array.isArray(earlier) ? earlier : []), entry].slice(-LONGEST_TRACE))
}
