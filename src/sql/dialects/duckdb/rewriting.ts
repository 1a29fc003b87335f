import { type Rewriting, selectOf } from '../../rewrite/rewriting.js'

export const REWRITING: Rewriting = {
  // DuckDB moves conditions into a subquery and into a materialized CTE, but not past an OFFSET.
  barrier: (rows) => `${selectOf(rows)} OFFSET 0`,
  filtersInScan: false,
  sha256: (text) => `sha256(${text})`,
  textType: 'VARCHAR',
  // WHERE would take a number for true, and so `WHERE tenant_id` would show every row.
  conditionTest: (table, condition) => `SELECT bool_and(${condition}) FROM ${table}`,
  sample: 'after alias',
  // `a = 1 AND doc -> 'x' = 2` is `(a = 1 AND doc) -> ('x' = 2)`.
  looseOperators: /^(OR$|->)/,
  positions: 'bytes',
  prefersTextParameters: false,
  pseudoColumnTypes: {},
}
