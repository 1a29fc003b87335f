import type { Node, SelectStmt } from 'libpg-query'
import type { Name } from '../../../core/names.js'
import type { Evaluation } from '../../tree.js'
import { strings } from './expressions.js'

const PLAIN_AGGREGATE = /^(count|sum|min|max|avg)$/

export function computesNothing(select: SelectStmt): boolean {
  const { targetList, sortClause, groupClause, distinctClause, windowClause, valuesLists } = select
  const lists = [targetList, sortClause, groupClause, distinctClause]
  return !windowClause && !valuesLists && lists.every((nodes = []) => nodes.every(isBare))
}

/** A plain DISTINCT is a list of one empty node. */
function isBare(node: Node | undefined): boolean {
  if (!node || Object.keys(node).length === 0) return true
  if ('ResTarget' in node) return isBare(node.ResTarget.val)
  if ('SortBy' in node) return !node.SortBy.useOp && isBare(node.SortBy.node)
  if ('SubLink' in node) return !node.SubLink.testexpr
  if (!('FuncCall' in node)) return 'ColumnRef' in node || 'A_Const' in node
  const { funcname, args = [], agg_filter, agg_order, over } = node.FuncCall
  const isPlain = PLAIN_AGGREGATE.test(strings(funcname).join('.')) && !agg_filter && !agg_order && !over
  return isPlain && args.every((argument) => 'ColumnRef' in argument || 'A_Const' in argument)
}

/** A key is a column, or else the alias or position of an item. */
export function groupKeysOf({ groupClause = [], targetList = [] }: SelectStmt): Evaluation['groupKeys'] {
  if (groupClause.some((key) => 'GroupingSet' in key)) return []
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
