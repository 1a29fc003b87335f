import { EngineError, messageOf } from '../core/errors.js'
import { type Name, sameName } from '../core/names.js'
import { accessTo, deniesColumn } from '../core/policy.js'
import { type Failure, failure } from '../core/result.js'
import type { Call } from './call.js'
import { HINTS } from './hints.js'
import { denialsInReach, maskerFor } from './masking.js'

const MOST_SUGGESTIONS = 5

/** Whatever a call threw, as a result that names nothing hidden. */
export function failureFrom(call: Call, error: unknown): Failure {
  const { stoppedWith } = call
  if (!(error instanceof EngineError)) return stoppedWith ?? failure('unavailable', messageOf(error), HINTS.unavailable)
  const { hint = HINTS[error.code], mentionedTables = [], suggestedTables = [], suggestedColumns = [] } = error.detail
  // The engine may know why the time ran out, as when a warehouse is still starting.
  if (stoppedWith) return error.code === stoppedWith.code ? { ...stoppedWith, hint } : stoppedWith

  const { naming } = call.source
  const isAllowed = (name: Name): boolean => accessTo(call.policy, naming.resolve(name)) !== undefined
  // A message may leave out the schema of a table that the caller named in full.
  const isNamed = (name: Name): boolean => call.tables.some((table) => sameName(table.slice(-name.length), name))
  if (!mentionedTables.every((name) => isAllowed(name) || isNamed(name))) {
    const withheld = "The query failed on something behind a view. The engine's message is withheld."
    return failure(error.code, withheld, HINTS[error.code])
  }

  const denials = denialsInReach(call)
  const isDenied = (column: string): boolean =>
    [column, ...column.split('.')].some((part) => deniesColumn(denials, part))
  const allowed = new Set([
    ...suggestedTables.filter(isAllowed).map((name) => naming.display(naming.resolve(name).parts)),
    ...suggestedColumns.filter((column) => !isDenied(column)).map((column) => naming.displayColumn(column)),
  ])
  const question = allowed.size > 0 ? `Did you mean ${[...allowed].slice(0, MOST_SUGGESTIONS).join(', ')}? ` : ''
  return failure(error.code, maskerFor(call)(error.message), question + hint)
}
