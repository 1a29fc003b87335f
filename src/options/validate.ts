import * as z from 'zod'
import { ConfigError } from '../core/errors.js'
import { nearest } from '../core/nearest.js'

export type KeyPath = readonly PropertyKey[]

/** Says where a key is, such as its file and line. */
export type Locate = (path: KeyPath) => string

export const aFunction = z.custom((value) => typeof value === 'function', 'expected a function')

/** An object whose unknown keys are errors. Each names the key that `suggest` picks, or else all the valid keys. */
export function strict<Shape extends z.ZodRawShape>(
  shape: Shape,
  suggest = (unknown: string, keys: readonly string[]): string | undefined => nearest(unknown, keys, 1)[0],
): z.ZodObject<Shape, z.core.$strict> {
  const keys = Object.keys(shape)
  const complaint = (key: string): string => {
    const meant = suggest(key, keys)
    return `unknown key "${key}"; ${meant ? `did you mean "${meant}"?` : `the keys here are ${keys.join(', ')}.`}`
  }
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? issue.keys.map(complaint).join(' ') : undefined),
  })
}

/** Throws a `ConfigError` with one line for each problem. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, locate: Locate): z.output<Schema> {
  const parsed = schema.safeParse(value, { error: absenceMessage })
  if (parsed.success) return parsed.data
  throw configError(parsed.error.issues.flatMap(plainestIssues), locate)
}

export function rejectUnknownKeys(schema: z.ZodType, value: unknown, locate: Locate): void {
  const issues = schema.safeParse(value).error?.issues.flatMap(plainestIssues) ?? []
  const unknown = issues.filter(({ code }) => code === 'unrecognized_keys')
  if (unknown.length > 0) throw configError(unknown, locate)
}

function absenceMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type' || issue.input != null) return undefined
  return `${issue.input === null ? 'empty' : 'missing'}; expected ${issue.expected}`
}

function configError(issues: z.core.$ZodIssue[], locate: Locate): ConfigError {
  const lines = issues.map((issue) => {
    const at = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path
    return [locate(at), z.core.toDotPath(issue.path), issue.message].filter(Boolean).join(': ')
  })
  return new ConfigError(lines.join('\n'))
}

/** Of a union's branches, the one that the value was meant for says what is wrong with it. */
function plainestIssues(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue]
  const meant = issue.errors.find((issues) =>
    issues.some((inner) => inner.path.length || inner.code !== 'invalid_type'),
  )
  return meant?.flatMap(plainestIssues).map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue]
}
