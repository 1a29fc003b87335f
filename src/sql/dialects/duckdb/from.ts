import { words } from '../../lexer/words.js'
import { type Alias, type FromItem, type JoinStep, reshaped, type Term } from '../../tree.js'
import { tableFunctionTerms, termsOf, unknownNode } from './expressions.js'
import { toQuery } from './queries.js'
import { toShow } from './show.js'
import type { TableRef } from './syntax.js'

/** The joins that keep the columns of both sides. Not MARK, which `JOIN BY (TYPE …)` can ask for. */
const PLAIN_JOINS = words('INNER LEFT RIGHT FULL SINGLE')

const HIDDEN_SIDES: Record<string, JoinStep['hides']> = {
  SEMI: 'right',
  ANTI: 'right',
  RIGHT_SEMI: 'left',
  RIGHT_ANTI: 'left',
}

export function toFromItems(from: TableRef | undefined): FromItem[] {
  return !from || from.type === 'EMPTY' ? [] : [toFromItem(from)]
}

// DuckDB needs no LATERAL: every FROM item sees those to its left.
function toFromItem(node: TableRef | undefined): FromItem {
  if (!node) throw unknownNode('an empty FROM')
  const alias: Alias = { name: node.alias, columns: node.column_name_alias }
  const { type, subquery, source, ...rest } = node
  switch (type) {
    case 'BASE_TABLE':
      return { kind: 'table', name: node.qualified_name?.path ?? [], alias, terms: termsOf(rest) }
    case 'SUBQUERY':
      return { kind: 'derived', query: toQuery(subquery?.node), alias, lateral: true }
    case 'JOIN':
      return toJoin(node)
    case 'TABLE_FUNCTION':
      return { kind: 'function', terms: tableFunctionTerms(node.function), alias, lateral: true }
    case 'EXPRESSION_LIST':
      return { kind: 'function', terms: termsOf(rest), alias, lateral: true }
    case 'PIVOT':
      return toPivot(node, toFromItem(source), termsOf(rest), alias)
    case 'SHOW_REF':
      return { kind: 'function', terms: toShow(node), alias, lateral: true }
    default:
      throw unknownNode(type)
  }
}

function toJoin(outermost: TableRef): FromItem {
  const steps: JoinStep[] = []
  let join: TableRef | undefined = outermost
  for (; join?.type === 'JOIN'; join = join.left) {
    const { type: _, left: __, right, ...rest } = join
    if (join.alias !== undefined) throw unknownNode('a join with an alias')
    const { join_type: type = '' } = join
    if (!PLAIN_JOINS.has(type) && !HIDDEN_SIDES[type]) throw unknownNode(`a ${type} join`)
    steps.push({
      fromItem: toFromItem(right),
      on: termsOf(rest),
      using: join.using_columns,
      natural: join.ref_type === 'NATURAL',
      hides: HIDDEN_SIDES[type],
    })
  }
  return { kind: 'join', first: toFromItem(join), steps: steps.reverse() }
}

/** With a GROUP BY of its own, a PIVOT reads only the columns that it names. */
function toPivot({ groups, unpivot_names }: TableRef, input: FromItem, terms: Term[], alias: Alias): FromItem {
  if (unpivot_names) return reshaped(input, 'UNPIVOT', terms, alias)
  if (!groups) return reshaped(input, 'PIVOT without GROUP BY', terms, alias)
  const clauses = [...terms, ...groups.map((column): Term => ({ kind: 'column', name: [column] }))]
  return { kind: 'derived', query: { kind: 'select', from: [input], items: [], clauses }, alias, lateral: true }
}
