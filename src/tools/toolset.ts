import { ConfigError } from '../core/errors.js'
import { BUILT_IN_TOOLS, type CallerPolicy, offersTool } from '../core/policy.js'
import type { Caller } from '../core/request.js'
import type { Result } from '../core/result.js'
import { type Guard, workingsOf } from './guard.js'
import { sqlTools } from './sql-tools.js'
import type { Tool } from './tool.js'

/** The tools to offer: those that some caller may use. Given `describedFor`, that caller's, with their tables and limits. */
export function toolsOf(guard: Guard, describedFor?: Caller): Tool[] {
  const { policy, families } = workingsOf(guard).pipeline.source
  const own = describedFor && families.policyFor(describedFor.groups)
  const audience = own ? [own] : policy.widest
  return everyTool(guard, own).filter(({ name }) => audience.some((one) => offersTool(one, name)))
}

/** Also those that the policy withholds, so that a call of one is refused and audited like any other. */
export function everyTool(guard: Guard, own?: CallerPolicy): Tool[] {
  const { pipeline, semantic } = workingsOf(guard)
  return [...sqlTools(pipeline, own), ...(semantic?.offered(own) ?? [])]
}

/**
 * Descriptions and hints point to other tools, and must use the names that the model knows. A template's name is left
 * alone, because a table or column that they mention may share it.
 */
export function renameTools(text: string, names: ReadonlyMap<string, string>): string {
  return text.replace(/\b\w+_\w+\b/g, (word) => (BUILT_IN_TOOLS.includes(word) && names.get(word)) || word)
}

export function withRenamedDescriptions<Schema>(schema: Schema, names: ReadonlyMap<string, string>): Schema {
  return JSON.parse(JSON.stringify(schema), (key, value) =>
    key === 'description' && typeof value === 'string' ? renameTools(value, names) : value,
  )
}

/** Throws unless every provider would take these as the names of one agent's tools. */
export function checkToolNames(names: ReadonlyMap<string, string>, adapter: string): void {
  const bad = [...names.values()].find(
    (name, at, all) => !/^[A-Za-z_][\w-]{0,63}$/.test(name) || all.indexOf(name) < at,
  )
  if (bad === undefined) return
  throw new ConfigError(`${adapter}: "${bad}" is used twice, or is not 1 to 64 of A-Z, a-z, 0-9, _ and -`)
}

export function withRenamedHint(result: Result, names: ReadonlyMap<string, string>): Result {
  return 'hint' in result && result.hint ? { ...result, hint: renameTools(result.hint, names) } : result
}
