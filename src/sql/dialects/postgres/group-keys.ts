import type { Node, SelectStmt } from 'libpg-query'
import type { Name } from '../../../core/names.js'
import type { Grouping } from '../../tree.js'
import { strings } from './expressions.js'

/** A key is a column, or else the alias or position of an item. */
export function groupKeysOf({ groupClause = [], targetList = [] }: SelectStmt): Grouping['keys'] {
  const items = targetList.flatMap((item) => ('ResTarget' in item ? [item.ResTarget] : []))
  const keys = groupClause.flatMap((key) =>
    'RowExpr' in key && key.RowExpr.row_format === 'COERCE_IMPLICIT_CAST' ? (key.RowExpr.args ?? []) : [key],
  )
  return keys.flatMap((key) => {
    if ('A_Const' in key) {
      const before = items.slice(0, key.A_Const.ival?.ival ?? 0).map(({ val }) => val)
      // A star before it stands for any number of positions.
      return before.some(isStar) ? [] : [{ at: key.A_Const.location ?? 0, names: columnIn(before.at(-1)) }]
    }
    if (!('ColumnRef' in key)) return []
    const name = strings(key.ColumnRef.fields)
    const aliased = items.find((item) => item.name === name.join('.'))
    return [{ at: key.ColumnRef.location ?? 0, names: [name, ...columnIn(aliased?.val)] }]
  })
}

function isStar(node: Node | undefined): boolean {
  return Boolean(node && 'ColumnRef' in node && node.ColumnRef.fields?.some((field) => 'A_Star' in field))
}

function columnIn(node: Node | undefined): Name[] {
  return node && 'ColumnRef' in node ? [strings(node.ColumnRef.fields)] : []
}
