// A view, a partition or a parent shows a table's rows under another name, and so around its row filter and masks. Such
// a name is refused unless the policy gives it rules of its own. That holds for a view that is named exactly too.
import type { TableDefinition } from '../../core/engine.js'
import { factsAbout, type TableUse } from '../../core/facts.js'
import { type Name, nameKey, type ResolvedName } from '../../core/names.js'
import {
  accessTo,
  type CallerPolicy,
  type Denial,
  denialsOn,
  deniesColumn,
  isPattern,
  type Mask,
  namesTable,
} from '../../core/policy.js'
import { type Refusal, refuse } from '../../core/verdict.js'
import type { Call } from '../call.js'
import { hasDeniedColumn } from './misfits.js'

const WHOLE = [{ construct: 'a view', except: [] }]

/** A table behind a view. */
interface Behind {
  use: TableUse
  definition?: TableDefinition
}

export async function bypassThrough(
  call: Call,
  name: ResolvedName,
  definition: TableDefinition,
): Promise<Refusal | undefined> {
  const table = name.parts
  if (!definition.view) {
    const skipped = skippedByRelative(call.policy, table, definition)
    return skipped && refuse({ kind: 'bypass', table, through: 'relative' }, skipped.origin.rule)
  }
  const behind: Behind[] = []
  const isAllKnown = await follow(call, definition, behind, new Set([nameKey(table)]))
  const { policy } = call
  const own = [...policy.rowFilters, ...policy.masks].filter((denial) => namesTable(denial, table))
  const skipped = behind.map((one) => skippedByView(policy, name, definition, one)).find(Boolean)
  // Where the guard cannot see what a view reads, only the operator's own entry for that view says that it is safe.
  const isVouchedFor = isAllKnown || own.some((denial) => !isPattern(denial.table))
  return skipped || !isVouchedFor
    ? refuse({ kind: 'bypass', table, through: 'view' }, skipped?.origin.rule ?? null)
    : undefined
}

function skippedByRelative(
  { rowFilters, masks }: CallerPolicy,
  table: Name,
  definition: TableDefinition,
): Denial | undefined {
  const isOwn = (denial: Denial): boolean => namesTable(denial, table)
  const isSameMask = (one: Mask, other: Mask): boolean =>
    deniesColumn([one], other.column) && JSON.stringify(one.mask) === JSON.stringify(other.mask)
  return (
    denialsOn(rowFilters, table).find(
      (filter) => !rowFilters.some((own) => isOwn(own) && own.condition === filter.condition),
    ) ??
    denialsOn(masks, table).find(
      (mask) => hasDeniedColumn(definition, mask) && !masks.some((own) => isOwn(own) && isSameMask(own, mask)),
    )
  )
}

/** A view's own entry answers for those that apply to the same callers, which are those of the same rule. */
function skippedByView(
  policy: CallerPolicy,
  name: ResolvedName,
  view: TableDefinition,
  { use, definition }: Behind,
): Denial | undefined {
  const isOwn = (denial: Denial): boolean => namesTable(denial, name.parts)
  const sectionOf = ({ origin }: Denial): string => origin.path.slice(0, -2).join()
  const filter = denialsOn(policy.rowFilters, use.name.parts).find(
    (one) =>
      !policy.rowFilters.some(
        (own) => isOwn(own) && (own.condition === one.condition || sectionOf(own) === sectionOf(one)),
      ),
  )
  if (filter) return filter

  const isRead = (mask: Mask): boolean =>
    (!definition || hasDeniedColumn(definition, mask)) &&
    (use.columns.some((column) => deniesColumn([mask], column)) ||
      use.wideUses.some(({ except }) => !except.some((column) => deniesColumn([mask], column))))
  // A view can show a column under any name, so a pattern is enough only for a view that the operator has listed.
  const isListed = accessTo(policy, name) === 'exact'
  const answersFor = (own: Mask, mask: Mask): boolean =>
    hasDeniedColumn(view, mask)
      ? deniesColumn([own], mask.column) &&
        (isListed || !isPattern(own.table)) &&
        (sectionOf(own) === sectionOf(mask) || own.mask === mask.mask)
      : !isPattern(own.table) && sectionOf(own) === sectionOf(mask)
  return denialsOn(policy.masks, use.name.parts).find(
    (mask) => isRead(mask) && !policy.masks.some((own) => isOwn(own) && answersFor(own, mask)),
  )
}

/** Adds all that a view reads, at any depth, to `behind`. Says whether that is surely all. */
async function follow(call: Call, view: TableDefinition, behind: Behind[], seen: Set<string>): Promise<boolean> {
  const { catalog, engine, naming, reader } = call.source
  // An open catalog is polled without the text of views, and a view can be replaced at any time.
  const fresh = engine.openCatalog ? (await catalog.live([view.name], call))[0]?.definition : view
  const { sql, namespace = {} } = fresh?.view ?? {}
  const facts = sql ? await reader.inspect(sql, namespace) : undefined
  const isUnderstood = facts && !facts.rejection && facts.tables.every(({ name }) => name.kind !== 'dynamic')
  const uses = isUnderstood
    ? facts.tables
    : fresh?.reads?.flatMap((name) => factsAbout(naming.resolve(name), WHOLE).tables)
  if (!uses) return false

  const tables = uses.filter(({ name, isType }) => name.kind === 'table' && !isType)
  const entries = await catalog.recent(
    tables.map(({ name }) => name.parts).filter((name) => !isPattern(name)),
    call,
  )
  let isAllKnown = true
  for (const use of tables) {
    const key = nameKey(use.name.parts)
    const entry = entries.find(({ name }) => nameKey(name) === key)
    behind.push({ use, definition: entry?.definition })
    // What this identity may not describe could be a view over anything.
    if (entry && !entry.definition && !engine.openCatalog) isAllKnown = false
    if (!entry?.definition?.view || seen.has(key)) continue
    isAllKnown = (await follow(call, entry.definition, behind, seen.add(key))) && isAllKnown
  }
  return isAllKnown
}
