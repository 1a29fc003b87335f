import * as z from 'zod'
import type { CallerPolicy } from '../core/policy.js'
import type { Caller } from '../core/request.js'
import { failure, type Result } from '../core/result.js'
import type { Call } from '../guard/call.js'
import type { Pipeline } from '../guard/pipeline.js'

export interface ToolContext {
  /** From the host, never from the arguments. A function that throws refuses the call. */
  caller: Caller | (() => Caller | Promise<Caller>)
  /** Whom the audit line names if that function throws. */
  unverified?: Caller
  signal?: AbortSignal
  /** For the audit line, where the host has renamed the tool. */
  name?: string
}

/** A tool for a model, free of any framework. */
export interface Tool {
  name: string
  description: string
  input: z.ZodObject
  /** Takes the model's raw arguments. It never rejects, and writes one audit line. */
  run(args: unknown, context: ToolContext): Promise<Result>
}

interface ToolDefinition<Input extends z.ZodObject> {
  name: string
  description: string
  input: Input
  /** The tool that the caller's policy must offer, or `null` for none. Default: this one. */
  needs?: string | null
  /** What one caller may send, where that differs from the `input` that is shown. */
  inputFor?(policy: CallerPolicy): Input
  work(call: Call, args: z.output<Input>): Promise<Result>
}

export function defineTool<Input extends z.ZodObject>(
  { calls }: Pipeline,
  { name, description, input, needs = name, inputFor, work }: ToolDefinition<Input>,
): Tool {
  return {
    name,
    description,
    input,
    async run(args, { caller: given, unverified, signal, name: tool = name }): Promise<Result> {
      let caller: Caller
      try {
        caller = typeof given === 'function' ? await given() : given
      } catch {
        // The host's error may quote a credential.
        const error = 'The host could not tell who is calling.'
        return calls.run({ tool, caller: unverified }, async () =>
          failure('not_authorized', error, 'Ask the user to sign in again.'),
        )
      }
      return calls.run({ tool, needs: needs ?? undefined, caller, signal }, async (call) => {
        const parsed = (inputFor?.(call.policy) ?? input).safeParse(args ?? {})
        if (parsed.success) return work(call, parsed.data)
        const faults = parsed.error.issues.map(
          ({ path, message }) => `${z.core.toDotPath(path) || 'arguments'}: ${message}`,
        )
        const hint = `Call it again. It takes: ${Object.keys(input.shape).join(', ') || 'no arguments'}.`
        return failure('invalid_query', `Bad arguments. ${faults.join('; ')}`, hint)
      })
    },
  }
}

/** The tool's arguments as plain JSON Schema. */
export function jsonSchemaOf(tool: Tool): { type: 'object'; [keyword: string]: unknown } {
  const { $schema: _draft, ...schema } = z.toJSONSchema(tool.input, { io: 'input' })
  return { ...schema, type: 'object' }
}
