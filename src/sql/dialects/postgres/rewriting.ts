import { type Rewriting, selectOf, type VisibleRows, whereTest } from '../../rewrite/rewriting.js'

export const REWRITING: Rewriting = {
  barrier,
  filtersInScan: true,
  sha256: (text) => `encode(sha256(convert_to(${text}, 'UTF8')), 'hex')`,
  textType: 'text',
  conditionTest: whereTest,
  sample: 'inside',
  looseOperators: /^OR$/,
  positions: 'bytes',
  prefersTextParameters: true,
  pseudoColumnTypes: {},
}

/**
 * The filter is applied while the table is scanned, so only conditions in that same scan can meet a hidden row.
 * Each column that a failing condition could use therefore goes through a lateral subquery, which runs after the scan.
 * The other columns stay as they are, and so their indexes still serve joins, ranges and sorts.
 *
 * OFFSET 0 around the whole table would not do even that. The planner looks through it and tries the caller's
 * operator on the table's statistics, so `note LIKE 'A%\'` fails exactly if a hidden note starts with A.
 */
function barrier(rows: VisibleRows): string {
  const { columns, exposed, isView } = rows
  const visible = `${selectOf(rows)}${isView ? ' OFFSET 0' : ''}`
  // Even with no such column the subquery is needed, to keep a condition such as `1 / random()::int > 0` out of the scan.
  if (!exposed) return visible
  const items = columns.map((column) => `${exposed.includes(column) ? 'fenced' : 'visible'}.${column}`)
  const fenced = exposed.map((column) => `visible.${column}`)
  return `SELECT ${items.join(', ')} FROM (${visible}) visible, LATERAL (SELECT ${fenced.join(', ')} OFFSET 0) fenced`
}
