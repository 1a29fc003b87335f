// The decision on a statement, first from its text and then with what only the engine knows.
import { type Circumstances, decide, type Reason } from '../core/decide.js'
import type { Facts } from '../core/facts.js'
import type { ResolvedName } from '../core/names.js'
import { grantOf } from '../core/policy.js'
import type { Call } from './call.js'
import { Examination, type Wanted } from './catalog/examine.js'
import { queryable } from './catalog/tables.js'

export async function judgeStatement(
  call: Call,
  facts: Facts,
  filtered?: Circumstances['filtered'],
): Promise<Reason | undefined> {
  const { engine } = call.source
  const known: Circumstances = { namespace: engine.namespace, filtered, catalog: 'pending', listed: [] }
  // The text alone decides first, so the engine hears of no statement that names something hidden.
  const byText = decide(call.policy, facts, known)
  if (byText) return byText

  if (facts.functions.length > 0) known.userFunctions = await engine.userFunctions?.(call)
  if (facts.listings.length > 0) {
    known.listed = await listedBy(call, facts)
    const tables = known.listed.map(({ parts }) => ({ name: parts, kind: 'view' as const }))
    const refused = decide(call.policy, facts, known)
    if (refused) return refused
    if ((await queryable(call, tables)).length < tables.length) return { kind: 'listing' }
  }
  return judgeTables(call, facts.tables, {
    isPlan: facts.kind === 'plan',
    decideWith: (catalog) => decide(call.policy, facts, { ...known, catalog }),
  })
}

interface Options {
  isPlan?: boolean
  decideWith?(catalog: Circumstances['catalog']): Reason | undefined
}

/** For tables that the policy admits by name. It notes on the call what lies behind them, and which rule admits them. */
export async function judgeTables(
  call: Call,
  tables: readonly Wanted[],
  options: Options = {},
): Promise<Reason | undefined> {
  const { denialCheck, watch } = call.source
  const found = await Examination.of(call, tables, options)
  const { reads, behind } = found
  call.tablesBehind = behind.checked
  call.tablesBehindTrusted = behind.trusted
  watch?.noteUse(reads.flatMap(({ name, definition }) => (definition ? [name] : [])))

  const reason =
    tables.map(({ name }) => found.reasonAgainst(name)).find((one) => one !== undefined) ??
    options.decideWith?.(found.knownTable)
  // A refusal may list a table's allowed columns, and a renamed column would pass for one of them.
  const unfit =
    reason?.kind === 'view' || reason?.kind === 'table' ? undefined : await denialCheck.reasonToStop(call, reads)
  if (unfit || reason) return unfit ?? reason

  // The base's grant is named only where no table needed another.
  const origins = tables.flatMap(({ name }) => grantOf(call.policy, name)?.origin ?? [])
  call.rule = (origins.find(({ path }) => path[0] !== 'tables') ?? origins[0])?.rule
  return undefined
}

/**
 * The tables that SHOW TABLES would name. An empty schema counts as its pattern, and so is refused like a hidden one,
 * or the answer would reveal which of the two it is.
 */
async function listedBy(call: Call, { listings }: Facts): Promise<ResolvedName[]> {
  const { engine, naming } = call.source
  const schemas = listings.map(({ parts }) => parts.slice(0, -1))
  const tables = (await engine.listTables(schemas, call)).map(({ name }) => naming.resolve(name))
  return listings.flatMap((listing) => {
    const inSchema = tables.filter(({ parts }) => listing.parts.slice(0, -1).every((part, at) => part === parts[at]))
    return inSchema.length > 0 ? inSchema : [listing]
  })
}
