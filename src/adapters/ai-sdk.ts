import { jsonSchema, type Schema } from 'ai'
import type { Caller } from '../core/request.js'
import type { Result } from '../core/result.js'
import type { Guard } from '../guard/guard.js'
import { contextTools, type ToolOptions } from './run-context.js'

/** Spelled out, because AI SDK 7 lets no `toolsContext` be given for a tool of its general `Tool` type. */
export interface AiSdkTool<Context> {
  description: string
  inputSchema: Schema<unknown>
  contextSchema?: Schema<Context | undefined>
  execute(
    input: unknown,
    options: { abortSignal?: AbortSignal; context?: Context; experimental_context?: unknown },
  ): Promise<Result>
}

/**
 * Tools for `generateText` and its kin. The caller comes from `experimental_context` (AI SDK 7: `toolsContext`).
 * @example await generateText({ model, prompt, tools: aiSdkTools(guard), experimental_context: { user: 'ana' } })
 */
export function aiSdkTools<Context = Caller>(
  guard: Guard,
  options?: ToolOptions<Context>,
): Record<string, AiSdkTool<Context>> {
  const tools = contextTools('aiSdkTools', guard, options).map(
    ({ name, description, inputSchema, run }): [string, AiSdkTool<Context>] => [
      name,
      {
        description,
        // With no validator here, bad arguments reach the guard, which answers and audits them.
        inputSchema: jsonSchema(inputSchema),
        execute: (args, call) => run(args, call.context ?? call.experimental_context, call.abortSignal),
      },
    ],
  )
  return Object.fromEntries(tools)
}
