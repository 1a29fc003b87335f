import { ConfigError } from '../core/errors.js'
import { BUILT_IN_TOOLS, type Policy } from '../core/policy.js'
import type { Locate } from '../options/validate.js'

/** Throws unless each name in a `tools` list is a built-in tool or one of `others`. */
export function checkToolsExist({ widest }: Policy, others: readonly string[], locate: Locate): void {
  const known = new Set([...BUILT_IN_TOOLS, ...others])
  const unknown = widest.flatMap(({ tools = [] }) => tools).find(({ name }) => !known.has(name))
  if (!unknown) return
  throw new ConfigError(
    `${locate(unknown.origin.path)}: there is no tool "${unknown.name}"; the tools are ${[...known].join(', ')}`,
  )
}
