import * as z from 'zod'
import type { CallerPolicy } from '../core/policy.js'
import { type Refusal, refuseWith } from '../core/verdict.js'
import type { Task } from './task.js'

/** A tool for a model, free of any framework, and with no way to reach the engine. */
export interface ToolDefinition<Input extends z.ZodObject = z.ZodObject, Args = unknown> {
  name: string
  description: string
  input: Input
  plan(args: Args, policy: CallerPolicy): Task | Refusal
}

/** Makes `plan` take the model's raw arguments. `inputFor` is what one caller may send, where that is not `input`. */
export function defineTool<Input extends z.ZodObject>(
  { plan, ...tool }: ToolDefinition<Input, z.output<Input>>,
  inputFor: (policy: CallerPolicy) => Input = () => tool.input,
): ToolDefinition {
  return {
    ...tool,
    plan(args, policy) {
      const { data, error } = inputFor(policy).safeParse(args ?? {})
      if (!error) return plan(data, policy)
      const problems = error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'arguments'}: ${message}`)
      const hint = `Call it again. It takes: ${Object.keys(tool.input.shape).join(', ') || 'no arguments'}.`
      return refuseWith('invalid_query', `Bad arguments. ${problems.join('; ')}`, hint)
    },
  }
}
