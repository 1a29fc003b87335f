// PostgreSQL lets `SELECT c.id, c.name … GROUP BY c.id` stand if `id` is the primary key. A caller's version of the table
// has no key, so its other columns are added to the GROUP BY, which changes no group.

import type { Name } from '../../core/names.js'
import type { FromTable } from '../tree.js'
import { type SureColumn, sureColumn } from './sources.js'
import type { Edit, Text } from './text.js'
import type { Walk } from './walk.js'
import type { Wrapper } from './wrapper.js'

const HAS_NO_EQUALITY = /^(json|jsonpath|xml|point|line|lseg|box|path|polygon|circle)(\[\])?$/

export function groupingEdits(text: Text, { groupings }: Walk, wrappers: ReadonlyMap<FromTable, Wrapper>): Edit[] {
  const { dialect } = text
  const { quote } = dialect.names
  return groupings.flatMap(({ sources, grouping: { keys, inSets } }) => {
    const resolved = (names: readonly Name[]): SureColumn[] =>
      names.flatMap((name) => sureColumn(dialect, sources, name) ?? [])
    const grouped = keys.flatMap(({ names }) => resolved(names).slice(0, 1))
    // A column of a ROLLUP must stay NULL in the rows that sum over it.
    const rolledUp = resolved(inSets.flatMap((term) => (term.kind === 'column' ? [term.name] : [])))
    const added = sources.own.flatMap((source) => {
      const wrapper = source.table && wrappers.get(source.table.node)
      const isIn = (columns: readonly SureColumn[], name: string): boolean =>
        columns.some((column) => column.source === source && column.name === name)
      if (!wrapper?.primaryKey.length || !wrapper.primaryKey.every((name) => isIn(grouped, name))) return []
      const used = wrapper.columns.filter(({ name }) => wrapper.isWhole || wrapper.use.columns.has(name))
      const groupable = used.filter(({ type, baseType = type }) => !HAS_NO_EQUALITY.test(baseType))
      const names = groupable
        .filter(({ name }) => !isIn([...grouped, ...rolledUp], name))
        .map(({ name }) => quote(name))
      if (wrapper.isWhole && groupable.length === used.length) names.push('*')
      return names.map((name) => `, ${quote(source.alias ?? '')}.${name}`)
    })
    const last = added.length > 0 ? text.indexAt(keys.at(-1)?.at) : undefined
    return last === undefined ? [] : [text.insertAfter(text.endOfPath(last), added.join(''))]
  })
}
