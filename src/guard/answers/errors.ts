import { EngineError, messageOf } from '../../core/errors.js'
import { tablesNamed } from '../../core/facts.js'
import { type Name, sameName } from '../../core/names.js'
import { accessTo, denialsOn } from '../../core/policy.js'
import { type Failure, failure } from '../../core/result.js'
import type { CallRecord } from '../call-record.js'
import { isGoverned } from '../outcome.js'
import type { TextFilter } from './filter.js'
import { HINTS } from './hints.js'
import { withheldMessage } from './withheld.js'

const MOST_SUGGESTIONS = 5
const VALUE_HINT = 'Guard each cast and division with CASE or NULLIF, or look at the values first.'

/** Whatever a call threw, as a result that names nothing hidden. */
export function errorResult(error: unknown, record: CallRecord, filter: TextFilter, stoppedWith?: Failure): Failure {
  const failed = engineFailure(error, record, filter, stoppedWith)
  const { question } = record.notes.statementTask ?? {}
  if (!question) return failed

  // The message may quote a denied value from the parameters, or any cell of a row that was still to be left out.
  const { name, owner, table } = question.view
  const censor = filter.values(table)
  if (failed.code !== 'invalid_query') return { ...failed, error: censor(failed.error), hint: censor(failed.hint) }
  const hasReadNothing = error instanceof EngineError && error.detail.outcome === 'not_run'
  const message =
    denialsOn(filter.policy.denyValues, table).length === 0 || hasReadNothing
      ? censor(failed.error)
      : "The query failed on a value. The engine's message is withheld, because it may quote a hidden row."
  const advice = `If they are right, tell the user that ${censor(owner)} must correct ${name}.`
  return failure('invalid_query', message, `Check the values of the filters. ${advice}`)
}

function engineFailure(error: unknown, record: CallRecord, filter: TextFilter, stoppedWith?: Failure): Failure {
  if (!(error instanceof EngineError)) return stoppedWith ?? failure('unavailable', messageOf(error), HINTS.unavailable)
  const { hint = HINTS[error.code], mentionedTables = [], suggestedTables = [], suggestedColumns = [] } = error.detail
  // The engine may know why the time ran out, as when a warehouse is still starting.
  if (stoppedWith) return error.code === stoppedWith.code ? { ...stoppedWith, hint } : stoppedWith

  const { rewrite } = record.notes
  const kept = isGoverned(rewrite) ? withheldMessage(error) : undefined
  if (kept !== undefined)
    return failure(error.code, kept, error.code === 'invalid_query' ? VALUE_HINT : HINTS[error.code])

  const { naming } = record.source
  const isAllowed = (name: Name): boolean => accessTo(filter.policy, naming.resolve(name)) !== undefined
  // A message may leave out the schema of a table that the caller named in full.
  const isNamed = (name: Name): boolean =>
    tablesNamed(record.notes.facts).some((table) => sameName(table.slice(-name.length), name))
  if (!mentionedTables.every((name) => isAllowed(name) || isNamed(name))) {
    const withheld = "The query failed on something behind a view. The engine's message is withheld."
    return failure(error.code, withheld, HINTS[error.code])
  }

  const allowed = new Set([
    ...suggestedTables
      .filter((name) => isAllowed(name) && filter.isCallersOwn(name.join('.')))
      .map((name) => naming.display(naming.resolve(name).parts)),
    ...suggestedColumns.filter((column) => filter.maySuggest(column)).map((column) => naming.displayColumn(column)),
  ])
  const question = allowed.size > 0 ? `Did you mean ${[...allowed].slice(0, MOST_SUGGESTIONS).join(', ')}? ` : ''
  return failure(error.code, filter.engineText()(error.message), question + hint)
}
