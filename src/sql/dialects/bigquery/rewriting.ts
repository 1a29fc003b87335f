import { type Rewriting, selectOf, type VisibleRows, whereTest } from '../../rewrite/rewriting.js'

export const REWRITING: Rewriting = {
  barrier,
  filtersInScan: false,
  sha256: (text) => `TO_HEX(SHA256(${text}))`,
  textType: 'STRING',
  conditionTest: whereTest,
  sample: 'inside',
  looseOperators: /^OR$/,
  positions: 'characters',
  prefersTextParameters: false,
  pseudoColumnTypes: { _partitiontime: 'TIMESTAMP', _partitiondate: 'DATE', _table_suffix: 'STRING' },
}

/**
 * BigQuery promises no order among conditions, but it does promise that CASE evaluates only the branch that it chooses.
 * So even if a condition of the caller's is tried on a hidden row, it finds NULL in every column.
 */
function barrier(rows: VisibleRows): string {
  const flag = `${rows.prefix}visible`
  const items = rows.columns.map((column) => `CASE WHEN ${flag} THEN ${column} END AS ${column}`)
  return `SELECT ${items.join(', ')} FROM (${selectOf({ ...rows, items: `${rows.items}, ${rows.filter} AS ${flag}` })})`
}
