import { EngineError } from '../../core/errors.js'
import { tablesNamed } from '../../core/facts.js'
import { type Failure, failure, isFailure, type Result, UNKNOWN_ESTIMATE } from '../../core/result.js'
import type { CallRecord } from '../call-record.js'
import { isGoverned, type Outcome, type Survey } from '../outcome.js'
import { errorResult } from './errors.js'
import { TextFilter } from './filter.js'
import { HINTS } from './hints.js'
import { columnListing, measureListing, tableListing } from './listings.js'
import { refusalResult, tablesHint, wordingFor } from './refusals.js'
import { rowsResult } from './rows.js'

export type Answer = Result | Survey

/** The one exit: no other code turns an outcome into what the caller gets. `stoppedWith` is a timeout or cancellation. */
export function answerFor(record: CallRecord, outcome: Outcome, stoppedWith?: Failure): Answer {
  const { policy, notes, secrets } = record
  const filter = new TextFilter(policy, notes, secrets)
  try {
    const answer = inWords(record, outcome, filter, stoppedWith)
    return isFailure(answer) ? filter.failure(answer) : answer
  } catch {
    return failure('unavailable', 'The answer could not be put together.', HINTS.unavailable)
  }
}

function inWords(record: CallRecord, ended: Outcome, filter: TextFilter, stoppedWith?: Failure): Answer {
  const { source, policy, notes } = record
  const { naming } = source
  switch (ended.outcome) {
    case 'refused':
      return refusalResult(ended, { ...wordingFor(source, policy), isSizeSecret: isGoverned(notes.rewrite) })
    case 'failed':
      return errorResult(ended.error, record, filter, stoppedWith)
    case 'no such table': {
      const title = naming.display(ended.name)
      const detail = { hint: tablesHint({ policy, naming }, title), suggestedTables: ended.suggestedTables }
      const error = new EngineError('invalid_query', `There is no table ${title}.`, detail)
      return errorResult(error, record, filter, stoppedWith)
    }
    case 'allowed':
      return {
        status: 'allowed',
        tables: naming.displayAll(tablesNamed(notes.facts)),
        estimate: { ...(ended.estimate ?? UNKNOWN_ESTIMATE) },
      }
    case 'rows':
      return rowsResult(ended, notes, filter)
    case 'tables':
      return tableListing(ended.tables, naming, filter)
    case 'table':
      return columnListing(ended.table, naming, filter)
    case 'measures':
      return measureListing(ended.views, filter)
    case 'survey':
      return ended.survey
  }
}
