import { type StructuredToolInterface, type ToolRunnableConfig, tool } from '@langchain/core/tools'
import * as z from 'zod'
import type { Caller } from '../core/request.js'
import type { Guard } from '../guard/guard.js'
import { namesCaller } from '../guard/lost-caller.js'
import { contextTools, type ToolOptions } from './run-context.js'

/**
 * Tools for `createAgent` or a `ToolNode`. The caller comes from the run's `context`, or else its `configurable`.
 * @example await createAgent({ model, tools: langchainTools(guard) }).invoke({ messages }, { context: { user: 'ana' } })
 */
export function langchainTools<Context = Caller>(
  guard: Guard,
  options?: ToolOptions<Context>,
): StructuredToolInterface[] {
  // LangChain fills `configurable` with keys of its own, so it is there even when the host gave nothing.
  const ifGiven = (configurable: unknown): unknown =>
    options?.caller || namesCaller(configurable) ? configurable : undefined
  return contextTools('langchainTools', guard, options).map(({ name, description, inputSchema, run }) =>
    tool(
      async (args: unknown, { context, configurable, signal }: ToolRunnableConfig) =>
        JSON.stringify(await run(args, context ?? ifGiven(configurable), signal)),
      // The model sees the real schema, while any arguments reach the guard, which answers and audits bad ones.
      { name, description, schema: z.looseObject({}).meta(inputSchema) },
    ),
  )
}
