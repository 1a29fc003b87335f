import type { TableDefinition } from '../../core/engine.js'
import { type Name, nameKey } from '../../core/names.js'
import { type Denial, deniesColumn, isOnColumn, namesTable, type Origin } from '../../core/policy.js'
import type { Entry } from './cache.js'

/** A table as it was when a denial was first seen to fit it. */
export interface Anchor {
  table: TableDefinition
  columnId?: number
}

interface Sighting {
  /** The table's id, or else its columns. When that changes, another table may have taken the name. */
  shape: string
  firstSeenAt: number
  lastSeenAt: number
  hasBeenTable: boolean
}

/** What the catalog has shown since the guard started. A rename can only be told by comparing with it. */
export class History {
  readonly #sightings = new Map<string, Sighting>()
  readonly #byName = new Map<Origin, Map<string, Anchor>>()
  readonly #byId = new Map<Origin, Map<string, Anchor>>()

  constructor(private readonly denials: readonly Denial[]) {
    for (const anchors of [this.#byName, this.#byId]) for (const { origin } of denials) anchors.set(origin, new Map())
  }

  /** For a name that the catalog knows, whether or not it gave the definition. */
  record({ name, definition, readAt }: Entry): void {
    const earlier = this.#sightings.get(nameKey(name))
    const shape = definition ? (definition.id ?? columnList(definition)) : (earlier?.shape ?? '')
    // A table is often renamed with a view left under its old name. That view does not show that the table is still there.
    const isStandIn = earlier?.hasBeenTable && definition?.view
    this.#sightings.set(nameKey(name), {
      shape,
      firstSeenAt: earlier?.shape === shape ? earlier.firstSeenAt : readAt,
      lastSeenAt: isStandIn ? earlier.lastSeenAt : Math.max(readAt, earlier?.lastSeenAt ?? 0),
      hasBeenTable: earlier?.hasBeenTable || (definition !== undefined && !definition.view),
    })
  }

  /** Remembers which denials fit this table. */
  anchor(table: TableDefinition): void {
    for (const denial of this.denials.filter((one) => namesTable(one, table.name))) {
      const column = isOnColumn(denial) ? table.columns.find(({ name }) => deniesColumn([denial], name)) : undefined
      if (isOnColumn(denial) && !column) continue
      const anchor = { table, columnId: column?.id }
      this.#byName.get(denial.origin)?.set(nameKey(table.name), anchor)
      const byId = this.#byId.get(denial.origin)
      if (table.id !== undefined && !byId?.has(table.id)) byId?.set(table.id, anchor)
    }
  }

  anchorsOf({ origin }: Denial): Anchor[] {
    return [...(this.#byName.get(origin)?.values() ?? [])]
  }

  anchorNamed({ origin }: Denial, name: Name): Anchor | undefined {
    return this.#byName.get(origin)?.get(nameKey(name))
  }

  anchorWithId({ origin }: Denial, id: string | undefined): Anchor | undefined {
    return id === undefined ? undefined : this.#byId.get(origin)?.get(id)
  }

  /** 0 for a table that has never been looked up, as if it had been there from the start. */
  firstSeenAt(name: Name): number {
    return this.#sightings.get(nameKey(name))?.firstSeenAt ?? 0
  }

  /** -1 for a table that has never been seen. */
  lastSeenAt(name: Name): number {
    return this.#sightings.get(nameKey(name))?.lastSeenAt ?? -1
  }
}

export function columnList({ columns }: TableDefinition): string {
  return nameKey(columns.map(({ name }) => name))
}
