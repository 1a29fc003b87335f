import { type RunContext, type Tool, tool } from '@openai/agents'
import type { Caller } from '../core/request.js'
import type { Guard } from '../guard/guard.js'
import { contextTools, type ToolOptions } from './run-context.js'

/**
 * Tools for an `Agent`. The caller comes from the `context` that was given to `run`.
 * @example await run(new Agent({ name: 'sql', tools: openaiAgentsTools(guard) }), prompt, { context: { user: 'ana' } })
 */
export function openaiAgentsTools<Context = Caller>(guard: Guard, options?: ToolOptions<Context>): Tool<Context>[] {
  return contextTools('openaiAgentsTools', guard, options).map(({ name, description, inputSchema, run }) =>
    tool({
      name,
      description,
      // Strict mode has no optional arguments, and the guard checks the arguments itself.
      strict: false,
      parameters: { properties: {}, required: [], ...inputSchema, additionalProperties: true as const },
      execute: (args, runContext?: RunContext<Context>, details?) => run(args, runContext?.context, details?.signal),
    }),
  )
}
