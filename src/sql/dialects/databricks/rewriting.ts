import { type Rewriting, selectOf, type VisibleRows, whereTest } from '../../rewrite/rewriting.js'

export const REWRITING: Rewriting = {
  barrier,
  filtersInScan: false,
  sha256: (text) => `sha2(${text}, 256)`,
  textType: 'string',
  conditionTest: whereTest,
  sample: 'before alias',
  looseOperators: /^OR$/,
  positions: 'characters',
  prefersTextParameters: false,
  pseudoColumnTypes: {},
}

const LARGEST_LIMIT = 2 ** 31 - 1

/**
 * Spark ignores OFFSET 0, but it moves no condition past one whose value depends on the order of the rows. In a
 * subquery it allows that only under WHERE, so in any other a LIMIT stands in, which sends all rows through one task.
 */
function barrier(rows: VisibleRows): string {
  if (rows.isInExpression) return `${selectOf(rows)} LIMIT ${LARGEST_LIMIT}`
  return `SELECT * FROM (${selectOf(rows)}) WHERE monotonically_increasing_id() >= 0`
}
