// Tells which table's column a name surely is, given the catalog. The scope analysis answers another question: which
// tables a name might reach.
import { foldWidely, type Name, sameName } from '../../core/names.js'
import type { SqlDialect } from '../dialect.js'
import type { FromTable } from '../tree.js'
import type { PlainType } from './leakproof.js'

export interface KnownColumn {
  name: string
  /** Absent unless its stored value is compared with no step that can fail. So a mask or a view has none. */
  plainType?: PlainType
}

export interface KnownTable {
  node: FromTable
  /** Resolved. */
  name: Name
  /** By the dialect's key for each. */
  columns: ReadonlyMap<string, KnownColumn>
}

/** An entry of FROM. */
export interface Source {
  alias?: string
  /** Absent unless it is a table whose columns are known by their own names. */
  table?: KnownTable
  /** It is the filtering side of a SEMI or ANTI join that has ended. */
  isHidden?: boolean
}

export interface Sources {
  own: readonly Source[]
  /** A USING or NATURAL join has made one column of several. */
  hasMergedColumns?: boolean
  outer?: Sources
}

export interface SureColumn extends KnownColumn {
  source: Source
  node: FromTable
  /** It belongs to a query around the one that names it. */
  isOuter: boolean
}

export function sureColumn({ names }: SqlDialect, start: Sources, name: Name): SureColumn | undefined {
  const keys = name.map(names.key)
  const [key = '', qualifier] = keys.toReversed()
  // In `shop.orders.id` the table has no alias. Otherwise three parts are a struct's field.
  const isMeant = ({ alias = '', table }: Source): boolean =>
    keys.length > 2
      ? table?.node.alias?.name === undefined && sameName(table?.name.slice(1 - keys.length) ?? [], keys.slice(0, -1))
      : qualifier === undefined || names.key(alias) === qualifier
  for (let sources: Sources | undefined = start; sources; sources = sources.outer) {
    const visible = sources.own.filter(({ isHidden }) => !isHidden)
    const named = visible.filter(({ alias = '' }) => foldWidely(alias) === foldWidely(qualifier ?? key))
    // A bare name that is also an alias may be a whole row.
    if (qualifier === undefined && named.length > 0) return undefined
    const candidates = qualifier === undefined ? visible : named
    const owners = candidates.filter(({ table }) => table?.columns.has(key))
    const hasUnknown = candidates.some((source) => !source.table || !isMeant(source))
    const [source] = owners
    const column = source?.table?.columns.get(key)
    // If an unknown entry has a column of the same name, the engine refuses the bare name as ambiguous.
    const isSure = owners.length === 1 && !(hasUnknown && (qualifier !== undefined || sources.hasMergedColumns))
    if (source?.table && column && isSure)
      return { ...column, source, node: source.table.node, isOuter: sources !== start }
    if (owners.length > 0 || hasUnknown || named.length > 0) return undefined
    // `x.y` may be the field of a column `x`.
    if (qualifier !== undefined && visible.some(({ table }) => table?.columns.has(keys[0] ?? ''))) return undefined
  }
  return undefined
}
