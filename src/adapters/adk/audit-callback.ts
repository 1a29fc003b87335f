import type { SingleAfterToolCallback } from '@google/adk'
import { isFailure } from '../../core/result.js'
import { type Guard, internalsOf } from '../../guard/guard.js'
import { auditedCalls, originOf } from './caller.js'

const TOOL_FAILED = 'The tool answered with an error.'

/**
 * An `afterToolCallback` that writes a line, with redacted arguments, for each call that the guard has not audited. If
 * the line cannot be written, the model gets that error in place of the tool's answer.
 * @example new LlmAgent({ name: 'analyst', model, tools, afterToolCallback: auditCallback(guard) })
 */
export function auditCallback(guard: Guard): SingleAfterToolCallback {
  const { frame } = internalsOf(guard)
  return async ({ tool, args, context, response }) => {
    if (auditedCalls.has(context)) return undefined
    const hasFailed = Boolean(response?.error || response?.isError) || /^(error|blocked)$/i.test(`${response?.status}`)
    const task = { kind: 'log', arguments: args, error: hasFailed ? TOOL_FAILED : undefined } as const
    const result = await frame.run({ ...originOf(context), name: tool.name, needs: null, plan: () => task })
    return isFailure(result) && result.error !== TOOL_FAILED ? { ...result } : undefined
  }
}
