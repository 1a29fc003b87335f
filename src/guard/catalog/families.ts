import type { TableDefinition } from '../../core/engine.js'
import type { Name } from '../../core/names.js'
import {
  type CallerPolicy,
  type Denial,
  denialsOn,
  deniesColumn,
  localKey,
  namesTable,
  type Policy,
} from '../../core/policy.js'
import type { CatalogCache } from './cache.js'

interface Member {
  name: Name
  /** By their `localKey`. */
  relatives: Map<string, Name>
  ancestorsKey: Set<string>
}

/**
 * Extends each denial to the partitions, children and parents of its table, which show the same rows under other names.
 * Nothing is forgotten before a restart, because a partition that is detached keeps the rows that it had.
 */
export class Families {
  readonly #members = new Map<string, Member>()
  #extended = new WeakMap<CallerPolicy, CallerPolicy>()

  constructor(
    private readonly policy: Policy,
    cache: CatalogCache,
  ) {
    if (policy.denials.length > 0) cache.onRead(({ definition }) => definition && this.#learn(definition))
  }

  /** The caller's policy, as far as the families are known by now. */
  policyFor(groups?: readonly string[]): CallerPolicy {
    const written = this.policy.forGroups(groups)
    if (this.#members.size === 0) return written
    const extended = this.#extended.get(written) ?? this.#extend(written)
    this.#extended.set(written, extended)
    return extended
  }

  /** Whether one of these columns decides which rows are in a table, so that its very name may tell their value. */
  isChosenBy(denials: CallerPolicy['denyColumns'], table: Name): boolean {
    const key = this.#members.get(localKey(table))?.ancestorsKey ?? []
    return [...key].some((column) => deniesColumn(denialsOn(denials, table), column))
  }

  #learn({ name, relatives = [], ancestorsKey = [] }: TableDefinition): void {
    if (relatives.length === 0) return
    const member = this.#members.get(localKey(name)) ?? { name, relatives: new Map(), ancestorsKey: new Set() }
    const known = member.relatives.size + member.ancestorsKey.size
    for (const relative of relatives) member.relatives.set(localKey(relative), relative)
    for (const column of ancestorsKey) member.ancestorsKey.add(column)
    this.#members.set(localKey(name), member)
    if (member.relatives.size + member.ancestorsKey.size > known) this.#extended = new WeakMap()
  }

  #extend(written: CallerPolicy): CallerPolicy {
    const inherited = <D extends Denial>(denial: D): D => ({ ...denial, inheritedBy: this.#heirsOf(denial) })
    const denyColumns = written.denyColumns.map(inherited)
    // Every row of `visits_flu` has the diagnosis flu, so where that column is denied the partition is denied whole.
    const telling = [...this.#members.values()].flatMap(({ name }) => {
      const denial = denyColumns.find((one) => this.isChosenBy([one], name))
      return denial ? [{ table: name, inAnyCatalog: true, origin: denial.origin }] : []
    })
    return {
      ...written,
      denyTables: [...written.denyTables.map(inherited), ...telling],
      denyColumns,
      denyValues: written.denyValues.map(inherited),
    }
  }

  #heirsOf(denial: Denial): Set<string> {
    const heirs = new Set<string>()
    for (const [key, { name, relatives }] of this.#members) {
      if (namesTable(denial, name)) for (const relative of relatives.keys()) heirs.add(relative)
      else if ([...relatives.values()].some((relative) => namesTable(denial, relative))) heirs.add(key)
    }
    return heirs
  }
}
