import { foldWidely, type Namespace } from '../../core/names.js'
import type { SqlDialect } from '../dialect.js'
import { tablesUsedBesides } from '../scope/analyze.js'
import type { FromTable, Statement } from '../tree.js'
import type { Conditions } from './conditions.js'
import type { SureColumn } from './sources.js'

/** Gives a test for the columns whose values may reach a condition that can fail. It errs toward yes. */
export function exposureTest(
  tree: Statement,
  conditions: Conditions,
  dialect: SqlDialect,
  namespace: Namespace,
): (table: FromTable, column: string) => boolean {
  if (!conditions.canFail) return () => false
  const uses = tablesUsedBesides(tree, dialect, namespace, conditions.harmless)
  const named = new Map(Array.from(uses, ([node, { columns }]) => [node, new Set(Array.from(columns, foldWidely))]))
  const isExposed = (node: FromTable, column: string): boolean =>
    uses.get(node)?.wideUses.length !== 0 || named.get(node)?.has(foldWidely(column)) === true
  const expose = ({ node, name }: SureColumn): unknown => named.get(node)?.add(foldWidely(name))

  // From `a.id = b.id AND b.id = f(x)` the planner derives `a.id = f(x)`, and tries that while it scans `a`.
  const isHalfExposed = ([left, right]: readonly [SureColumn, SureColumn]): boolean =>
    isExposed(left.node, left.name) !== isExposed(right.node, right.name)
  for (let pairs = conditions.equalities.filter(isHalfExposed); pairs.length > 0; ) {
    for (const pair of pairs) pair.forEach(expose)
    pairs = conditions.equalities.filter(isHalfExposed)
  }
  conditions.correlated.forEach(expose)
  return isExposed
}
