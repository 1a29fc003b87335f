// PostgreSQL lets `SELECT c.id, c.name … GROUP BY c.id` stand if `id` is the primary key. A caller's version of the table
// has no key, so its other columns are added to the GROUP BY, which changes no group.
import type { FromTable } from '../tree.js'
import type { Conditions } from './conditions.js'
import { sureColumn } from './sources.js'
import type { Edit, Text } from './text.js'
import type { Wrapper } from './wrapper.js'

const HAS_NO_EQUALITY = /^(json|jsonpath|xml|point|line|lseg|box|path|polygon|circle)(\[\])?$/

export function groupingEdits(
  text: Text,
  { groupings }: Conditions,
  wrappers: ReadonlyMap<FromTable, Wrapper>,
): Edit[] {
  const { quote } = text.dialect.names
  return groupings.flatMap(({ sources, keys }) => {
    const grouped = keys.flatMap(({ names }) =>
      names.flatMap((name) => sureColumn(text.dialect, sources, name) ?? []).slice(0, 1),
    )
    const added = sources.own.flatMap((source) => {
      const { primaryKey = [], columns = [], isWhole = false } = (source.table && wrappers.get(source.table.node)) ?? {}
      const isGrouped = (name: string): boolean => grouped.some((key) => key.source === source && key.name === name)
      if (primaryKey.length === 0 || !primaryKey.every(isGrouped)) return []
      const groupable = columns.filter(({ type }) => !HAS_NO_EQUALITY.test(type))
      const names = groupable.filter(({ name }) => !isGrouped(name)).map(({ name }) => quote(name))
      if (isWhole && groupable.length === columns.length) names.push('*')
      return names.map((name) => `, ${quote(source.alias ?? '')}.${name}`)
    })
    const last = added.length > 0 ? text.indexAt(keys.at(-1)?.at) : undefined
    return last === undefined ? [] : [text.insertAfter(text.endOfPath(last), added.join(''))]
  })
}
