import { hiddenTable } from '../core/decide.js'
import { EngineError } from '../core/errors.js'
import { type Name, type ResolvedName, sameName } from '../core/names.js'
import { accessTo, denialsOn, deniesColumn } from '../core/policy.js'
import { type Failure, failure, type OkResult, type QueryResult } from '../core/result.js'
import type { Call } from './call.js'
import { columnMisfit } from './catalog/misfits.js'
import { allowedTables, nearestTables } from './catalog/tables.js'
import { identify } from './identify.js'
import { judgeTables } from './judge.js'
import { censorType, maskComment } from './masking.js'
import { refuse, tablesHint } from './refusals.js'
import { respond } from './response.js'

const LONGEST_NAME = 1200
const LONGEST_COMMENT = 1000
/** Shorter than the hint that it replaces, so that the result still fits. */
const CUT_HINT = 'Cut at the response limit. What is left out can still be queried.'

/** One row for each allowed column: its name, type and comment. */
export type TableInfoResult = (OkResult & { table: string; comment?: string }) | Failure

export async function listTables(call: Call): Promise<QueryResult> {
  const stranger = await identify(call)
  if (stranger) return stranger
  const { naming } = call.source
  const rows = (await allowedTables(call))
    .map(({ name, kind, comment }) => [naming.display(name), kind, shown(call, name, comment)] as const)
    .sort(([left], [right]) => (left < right ? -1 : 1))
  return listing(call, ['table', 'kind', 'comment'], rows, {})
}

/** Identifies the caller and applies the allow-list and the view rule to one table, named in text or by its parts. */
export async function clearTable(call: Call, table: string | Name): Promise<ResolvedName | Failure> {
  const { naming } = call.source
  const wording = { policy: call.policy, naming }
  const parts = typeof table === 'string' ? table.length <= LONGEST_NAME && naming.parse(table) : table
  const name = Array.isArray(parts) ? naming.resolve(parts) : undefined
  call.tables = name ? [name.parts] : []
  const stranger = await identify(call)
  if (stranger) return stranger
  if (!name) return failure('table_not_allowed', 'That is not the name of a table.', tablesHint(wording))
  const reason = accessTo(call.policy, name) ? await judgeTables(call, [{ name }]) : hiddenTable(call.policy, name)
  return reason ? refuse(call, reason) : name
}

export async function getTableInfo(call: Call, table: string): Promise<TableInfoResult> {
  const name = await clearTable(call, table)
  if ('status' in name) return name
  const { engine, naming } = call.source
  const title = naming.display(name.parts)
  const info = await engine.describeTable(name.parts, call)
  if (!info) {
    const suggestedTables = await call.aside((aside) => nearestTables(aside, name.parts))
    const hint = tablesHint({ policy: call.policy, naming }, title)
    throw new EngineError('invalid_query', `There is no table ${title}.`, { hint, suggestedTables })
  }

  const denials = denialsOn(call.policy.denyColumns, name.parts)
  // These columns are newer than those that the table was judged by, and a denied one may have been renamed since.
  const unfit = denials.find((denial) => sameName(denial.table, name.parts) && columnMisfit(denial, info, naming))
  if (unfit) return refuse(call, { kind: 'unfit denial', rule: unfit.origin.rule })
  const hasHiddenRows = denialsOn(call.policy.denyValues, name.parts).length > 0
  const rows = info.columns
    .filter((column) => !deniesColumn(denials, column.name))
    .map(({ name: column, type, comment, plainComment = comment }) => [
      column,
      censorType(call, type),
      shown(call, name.parts, hasHiddenRows ? plainComment : comment),
    ])
  const comment = shown(call, name.parts, info.comment)
  return listing(call, ['column', 'type', 'comment'], rows, { table: title, ...(comment && { comment }) })
}

function listing<Extra extends object>(
  { policy }: Call,
  headings: string[],
  rows: readonly (readonly (string | null)[])[],
  extra: Extra,
): (OkResult & Extra) | Failure {
  const columns = headings.map((name) => ({ name, type: 'TEXT' }))
  const result = respond({ columns, rows: rows.map((row) => [...row]) }, {}, policy.limits, extra)
  return result.status === 'ok' && result.truncated ? { ...result, hint: CUT_HINT } : result
}

/** Shortened, so that one long comment does not push the other rows past the response limit. */
function shown(call: Call, table: Name, comment: string | undefined): string | null {
  if (!comment) return null
  const masked = maskComment(call, table, comment)
  return masked.length > LONGEST_COMMENT ? `${masked.slice(0, LONGEST_COMMENT)}…` : masked
}
