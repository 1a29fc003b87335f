// Which tables a caller could query now, for listings, suggestions and `doctor`.
import type { TableSummary } from '../../core/engine.js'
import { isAccessDenied } from '../../core/errors.js'
import { distinctNames, type Name, nameKey, sameName } from '../../core/names.js'
import { likelyMeant } from '../../core/nearest.js'
import { accessTo, allowedNames, denialsOn, isPattern, localKey } from '../../core/policy.js'
import { refuse } from '../../core/verdict.js'
import type { Call } from '../call.js'
import type { Outcome } from '../outcome.js'
import { Examination } from './examine.js'
import { columnMisfit } from './misfits.js'

/** On BigQuery each table's comment costs a request, so only this many are fetched. */
const MOST_SUMMARIZED = 200

/** The tables that the caller could query now, with resolved names. */
export async function allowedTables(call: Call): Promise<TableSummary[]> {
  const { engine, naming } = call.source
  const tables = new Map((await admittedTables(call)).map((table) => [nameKey(table.name), table]))
  const named = allowedNames(call.policy).filter((name) => !isPattern(name) && naming.resolve(name).kind === 'table')
  const listed = Array.from(tables.values(), ({ name }) => name)
  const wanted = distinctNames([...named, ...listed.slice(0, MOST_SUMMARIZED)])
  for (const table of (await engine.summarize?.(wanted, call)) ?? []) tables.set(nameKey(table.name), table)
  return queryable(call, [...tables.values()])
}

export async function describeTable(call: Call, name: Name): Promise<Outcome> {
  const { engine, naming } = call.source
  const info = await engine.describeTable(name, call)
  if (!info) {
    const suggestedTables = await call.bestEffort((brief) => nearestTables(brief, name))
    return { outcome: 'no such table', name, suggestedTables }
  }
  // These columns are newer than those that the table was judged by, and a denied one may have been renamed since.
  const unfit = denialsOn([...call.policy.denyColumns, ...call.policy.masks], name).find(
    (denial) => sameName(denial.table, name) && columnMisfit(denial, info, naming),
  )
  return unfit ? refuse({ kind: 'unfit denial' }, unfit.origin.rule) : { outcome: 'table', table: { ...info, name } }
}

/** The allowed tables that `missing` may have stood for, best first. */
export async function nearestTables(call: Call, missing: Name): Promise<Name[]> {
  const admitted = await admittedTables(call)
  const ownNames = admitted.map(({ name }) => name.at(-1) ?? '')
  const closest = likelyMeant(missing.at(-1) ?? '', ownNames).flatMap((own) =>
    admitted.filter((_, at) => ownNames[at] === own),
  )
  return (await queryable(call, closest)).map(({ name }) => name)
}

/** Of tables that the policy admits by name, those that the catalog does not rule out. */
export async function queryable(call: Call, tables: readonly TableSummary[]): Promise<TableSummary[]> {
  const { engine, naming } = call.source
  // A warehouse needs a request for each table, and has no partitions with names of their own.
  const doubtful = new Set(tables.filter(({ kind }) => kind === 'view' || engine.openCatalog))
  try {
    const found = await Examination.of(
      call,
      Array.from(doubtful, ({ name }) => ({ name: naming.resolve(name) })),
    )
    const isRefused = ({ name }: TableSummary): boolean =>
      found.refusalOf(naming.resolve(name)) !== undefined || call.policy.unlisted?.has(localKey(name)) === true
    return tables.filter((table) => !doubtful.has(table) || !isRefused(table))
  } catch (error) {
    if (!isAccessDenied(error)) throw error
    // A view over something that the caller is not granted must not take the others with it.
    if (doubtful.size === 1) return tables.filter((table) => !doubtful.has(table))
    const half = Math.ceil(tables.length / 2)
    const first = await queryable(call, tables.slice(0, half))
    return [...first, ...(await queryable(call, tables.slice(half)))]
  }
}

/** Those that the engine lists and the policy admits by name. */
async function admittedTables(call: Call): Promise<TableSummary[]> {
  const { engine, naming } = call.source
  const admitted = new Map<string, TableSummary>()
  for (const schemas of schemasToSearch(allowedNames(call.policy))) {
    for (const table of await engine.listTables(schemas, call)) {
      const resolved = naming.resolve(table.name)
      if (accessTo(call.policy, resolved)) admitted.set(nameKey(resolved.parts), { ...table, name: resolved.parts })
    }
  }
  return [...admitted.values()]
}

/** The arguments for `engine.listTables`: `undefined` where a pattern leaves the schema open. */
export function schemasToSearch(patterns: readonly Name[]): (Name[] | undefined)[] {
  const schemas = patterns.map((pattern) => pattern.slice(0, -1))
  const named = schemas.filter((schema) => schema.length > 0 && !isPattern(schema))
  return [...(named.length < schemas.length ? [undefined] : []), ...(named.length > 0 ? [distinctNames(named)] : [])]
}
