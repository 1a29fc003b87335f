import type { Reason } from '../../core/decide.js'
import type { Engine, TableDefinition } from '../../core/engine.js'
import { type Name, sameName } from '../../core/names.js'
import { type Denial, denialsOf, denialsOn, isOnColumn, isPattern, type Policy } from '../../core/policy.js'
import type { Naming } from '../../sql/naming.js'
import { complain } from '../../text/operator.js'
import type { Call } from '../call.js'
import type { CatalogCache, Entry } from './cache.js'
import { History } from './history.js'
import { columnMisfit, driftOf, looksLike, subjectOf } from './misfits.js'

const REMIND_AFTER_MS = 600_000
const CONSEQUENCE =
  'Queries that this may concern are stopped until it fits again, or a restart loads a policy that does.'

interface Misfit {
  denial: Denial
  /** For the operator. It names what is hidden, so no model is shown it. */
  sentence: string
}

/** A table that a call reads. It has no definition if it was not looked up, or does not exist. */
export type Read = Pick<Entry, 'name' | 'definition'>

/** Makes sure that each denial still takes effect, because a typo or a rename would expose what it was to hide. */
export class DenialCheck {
  /** Off until the guard has started, since before that a misfit is a config error or a line from `doctor`. */
  isReporting = false
  readonly history: History
  readonly #toldAt = new Map<string, number>()
  readonly #judged = new WeakSet<TableDefinition>()

  constructor(
    private readonly source: { engine: Engine; naming: Naming; policy: Policy },
    private readonly cache: CatalogCache,
  ) {
    this.history = new History(source.policy.denials)
    if (source.policy.denials.length > 0) cache.onRead((entry) => this.#observe(entry))
  }

  /** The reason to stop a call that reads these tables. Only the caller's own denials can give one. */
  async reasonToStop(call: Call, reads: readonly Read[]): Promise<Reason | undefined> {
    const written = denialsOf(this.source.policy.forGroups(call.caller.groups))
    if (written.length === 0) return undefined
    // A denial on a parent or on one partition is checked where it is written.
    const holding = new Set(
      reads.flatMap(({ name }) => denialsOn(denialsOf(call.policy), name).map(({ origin }) => origin)),
    )
    const named = written
      .filter(({ table, origin }) => holding.has(origin) && !isPattern(table))
      .map(({ table }) => table)
    const unread = named.filter((table) => !reads.some(({ name, definition }) => definition && sameName(name, table)))
    const entries = [...reads.filter(({ definition }) => definition), ...(await this.cache.recent(unread, call))]

    let [misfit] = entries.flatMap((entry) => this.misfitsOf(entry, written))
    for (const read of reads) misfit ??= await this.#mayBeRenamed(call, read, written)
    if (!misfit) return undefined
    this.#tell(misfit)
    return { kind: 'unfit denial', rule: misfit.denial.origin.rule }
  }

  misfitsOf({ name, definition, isUngranted }: Omit<Entry, 'readAt'>, denials: readonly Denial[]): Misfit[] {
    const { engine, naming } = this.source
    const sentenceFor = (denial: Denial): string | undefined => {
      const isNamed = sameName(denial.table, name)
      if (definition) {
        const drift = driftOf(denial, definition, this.history, naming)
        return drift ?? (isNamed && isOnColumn(denial) ? columnMisfit(denial, definition, naming) : undefined)
      }
      // To one user of a warehouse, a table that they may not see looks missing.
      if (!isNamed || isUngranted || engine.credential === 'token') return undefined
      return `The policy denies ${subjectOf(denial, naming)}, and there is no such table.`
    }
    return denials.flatMap((denial) => {
      const sentence = sentenceFor(denial)
      return sentence === undefined ? [] : [{ denial, sentence }]
    })
  }

  /** A table that was never seen together with a denied one, which is now gone, may be that table under a new name. */
  async #mayBeRenamed(call: Call, { name, definition }: Read, denials: readonly Denial[]): Promise<Misfit | undefined> {
    const { history } = this
    const { engine, naming } = this.source
    const since = definition ? history.firstSeenAt(name) : 0
    const isUnseenSince = (table: Name): boolean => history.lastSeenAt(table) < since
    const suspects = denials.flatMap((denial) => {
      const tables = isPattern(denial.table) ? history.anchorsOf(denial).map(({ table }) => table.name) : [denial.table]
      return tables.filter(isUnseenSince).flatMap((denied) => {
        if (denialsOn([denial], name).length > 0) return []
        const before = history.anchorNamed(denial, denied)?.table
        // Tables under a pattern come and go, and with a user's own rights a denied table may never be in sight.
        const isLossTelling = !isPattern(denial.table) && (engine.openCatalog && before ? true : !engine.credential)
        return isLossTelling || (definition && looksLike(definition, denial, denied, before))
          ? [{ denial, denied }]
          : []
      })
    })
    if (suspects.length === 0) return undefined

    const entries = await this.cache.recent(
      suspects.map(({ denied }) => denied),
      call,
      since,
    )
    const isUngranted = (table: Name): boolean =>
      entries.some((entry) => entry.isUngranted && sameName(entry.name, table))
    const gone = suspects.find(({ denied }) => isUnseenSince(denied) && !isUngranted(denied))
    if (!gone) return undefined
    const loss = `there is no table ${naming.display(gone.denied)}, and ${naming.display(name)} may be its new name`
    return { denial: gone.denial, sentence: `The policy denies ${subjectOf(gone.denial, naming)}, but ${loss}.` }
  }

  #observe(entry: Entry): void {
    const { definition, isUngranted } = entry
    if (definition || (isUngranted && !this.source.engine.credential)) this.history.record(entry)
    if (definition && this.#judged.has(definition)) return
    if (definition) {
      this.#judged.add(definition)
      this.history.anchor(definition)
    }
    if (this.isReporting) for (const misfit of this.misfitsOf(entry, this.source.policy.denials)) this.#tell(misfit)
  }

  #tell({ sentence }: Misfit): void {
    const now = performance.now()
    if (now - (this.#toldAt.get(sentence) ?? -Infinity) < REMIND_AFTER_MS) return
    this.#toldAt.set(sentence, now)
    complain(`${sentence} ${CONSEQUENCE}`)
  }
}
