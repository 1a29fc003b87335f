import type { TableInfo, TableSummary } from '../../core/engine.js'
import { hiddenColumnsOn, maskOf } from '../../core/masks.js'
import type { Name } from '../../core/names.js'
import { denialsOn, deniesColumn } from '../../core/policy.js'
import type { Column, Failure, OkResult, QueryResult, Value } from '../../core/result.js'
import { shortened } from '../../core/units.js'
import type { View } from '../../measures/model.js'
import type { Naming } from '../../sql/naming.js'
import type { TextFilter } from './filter.js'
import { withinLimit } from './rows.js'

const LONGEST_COMMENT = 1000
/** Shorter than the hint that it replaces, so that the result still fits. */
const CUT_HINT = 'Cut at the response limit. What is left out can still be queried.'

const MASK_NOTES = {
  blank: 'Masked (blank): always NULL.',
  partial: 'Masked (partial): only a few characters show, also to WHERE.',
  hash: 'Masked (hash): equal values have equal hashes, so count and join by it, but do not compare it with a real value.',
  sql: 'Masked (sql): not the stored value.',
}

/** The result of `getTableInfo`: one row for each allowed column, with its name, type and comment. */
export type TableInfoResult = (OkResult & { table: string; comment?: string }) | Failure

export function tableListing(tables: readonly TableSummary[], naming: Naming, filter: TextFilter): QueryResult {
  const rows = tables
    .map(({ name, kind, comment }): [string, ...Value[]] => [naming.display(name), kind, shown(filter, name, comment)])
    .sort(([left], [right]) => (left < right ? -1 : 1))
  return listing(filter, ['table', 'kind', 'comment'], rows, {})
}

export function columnListing(table: TableInfo, naming: Naming, filter: TextFilter): TableInfoResult {
  const { policy } = filter
  const hidden = hiddenColumnsOn(policy, table.name)
  const hasHiddenRows = denialsOn([...policy.denyValues, ...policy.rowFilters], table.name).length > 0
  const rows = table.columns
    .filter(({ name }) => !deniesColumn(hidden, name))
    .map(({ name, type, comment, plainComment = comment }) => {
      const { mask } = maskOf(denialsOn(policy.masks, table.name), name) ?? {}
      const own = shown(filter, table.name, hasHiddenRows || mask ? plainComment : comment)
      if (!mask || mask === 'hide') return [name, filter.type(type), own]
      const note = MASK_NOTES[typeof mask === 'string' ? mask : 'sql']
      const isText = mask === 'hash' || mask === 'partial'
      return [name, isText ? naming.dialect.rewriting.textType : filter.type(type), own ? `${note} ${own}` : note]
    })
  const comment = shown(filter, table.name, table.comment)
  const about = { table: naming.display(table.name), ...(comment && { comment }) }
  return listing(filter, ['column', 'type', 'comment'], rows, about)
}

export function measureListing(views: readonly View[], filter: TextFilter): QueryResult {
  const rows = views.flatMap(({ name: view, table, measures, dimensions, ...about }): Value[][] => {
    const censor = filter.values(table)
    const owner = censor(about.owner)
    const commentOn = ({ comment }: { comment?: string }): Value =>
      comment ? filter.measureComment(table, comment) : null
    return [
      [view, 'view', view, null, [], commentOn(about), owner],
      ...measures.map((it) => [view, 'measure', it.name, censor(it.expr), it.synonyms, commentOn(it), owner]),
      ...dimensions.map((it) => [view, 'dimension', it.name, it.type ?? null, it.synonyms, commentOn(it), owner]),
    ]
  })
  const headings = ['view', 'kind', 'name', 'definition', 'synonyms', 'comment', 'owner']
  return listing(filter, headings, rows, {}, 'Cut short. Ask for one view.')
}

function listing<Extra extends object>(
  { policy }: TextFilter,
  headings: string[],
  rows: Value[][],
  extra: Extra,
  cutHint = CUT_HINT,
): (OkResult & Extra) | Failure {
  const columns = headings.map((name): Column => ({ name, type: name === 'synonyms' ? 'TEXT[]' : 'TEXT' }))
  const result = withinLimit({ columns, rows }, {}, policy.limits, extra)
  return result.status === 'ok' && result.truncated ? { ...result, hint: cutHint } : result
}

/** Shortened, so that one long comment does not push the other rows past the response limit. */
function shown(filter: TextFilter, table: Name, comment: string | undefined): string | null {
  return comment ? shortened(filter.comment(table, comment), LONGEST_COMMENT) : null
}
