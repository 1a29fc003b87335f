import type { Context } from '@google/adk'
import * as z from 'zod'
import type { Caller } from '../../core/request.js'
import type { Result } from '../../core/result.js'
import type { Call } from '../../guard/call.js'
import type { Pipeline } from '../../guard/pipeline.js'
import { defineTool } from '../../tools/tool.js'

type Grants = Pick<Caller, 'groups' | 'token'> | undefined

export interface CallerOptions {
  /** The user's groups and token. It is not given the session's state, which a client can write. */
  caller?: (ids: Pick<Context, 'userId' | 'sessionId' | 'agentName'>) => Grants | Promise<Grants>
}

export function idsOf({ userId, sessionId, agentName }: Context): Caller {
  return { user: userId, session: sessionId, agent: agentName }
}

export async function callerOf(context: Context, options: CallerOptions): Promise<Caller> {
  const { userId, sessionId, agentName } = context
  const { groups, token } = (await options.caller?.({ userId, sessionId, agentName })) ?? {}
  return { ...idsOf(context), groups, token }
}

/** ADK makes a new `Context` for each call of a tool, so unlike a call's id, nobody can choose one. */
export const auditedCalls = new WeakSet<Context>()

const noInput = z.object({})

/** Does `work` about a call of a tool that is not Queryward's, and writes that call's audit line. */
export function onForeignCall(
  pipeline: Pipeline,
  origin: CallerOptions & { name: string; needs?: string; context: Context; signal?: AbortSignal },
  work: (call: Call) => Promise<Result>,
): Promise<Result> {
  const { name, needs = null, context, signal } = origin
  auditedCalls.add(context)
  const tool = defineTool(pipeline, { name, description: '', input: noInput, needs, work })
  return tool.run({}, { caller: () => callerOf(context, origin), unverified: idsOf(context), signal })
}
