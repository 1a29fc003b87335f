import type { Facts } from '../../core/facts.js'
import { type Name, sameName } from '../../core/names.js'
import { denialsOn } from '../../core/policy.js'
import { type CheckResult, type Failure, failure } from '../../core/result.js'
import type { Call } from '../../guard/call.js'
import { clearTable } from '../../guard/listings.js'
import type { Pipeline } from '../../guard/pipeline.js'
import { refuse } from '../../guard/refusals.js'
import type { ForeignArguments } from './foreign-arguments.js'

export async function checkStatement(
  pipeline: Pipeline,
  call: Call,
  args: ForeignArguments,
  { argument, isAboutToRun }: { argument?: string; isAboutToRun: boolean },
): Promise<CheckResult> {
  const [sql, other] = args.statements(argument)
  if (typeof sql !== 'string' || other !== undefined) {
    const error = other === undefined ? 'This call holds no SQL text to check.' : 'This call holds two statements.'
    return failure('unsupported_sql', error, `Send one SELECT, as text, in ${argument ?? 'sql or query'}.`)
  }
  call.sql = sql
  const misdirected = await scopeRefusal(call, sql, args)
  if (misdirected) return misdirected
  return isAboutToRun ? pipeline.admit(call, { sql }) : pipeline.check(call, { sql })
}

/** Refuses an argument, such as `project_id`, under which the statement would mean other tables or functions. */
async function scopeRefusal(call: Call, sql: string, args: ForeignArguments): Promise<Failure | undefined> {
  const { reader, naming } = call.source
  const { namespace, databaseIs } = naming
  for (const { argument, part, value } of args.scopes(databaseIs)) {
    if (value === namespace[part]) continue
    const here = await reader.inspect(sql, namespace)
    if (here.rejection) return undefined
    const there = namesIn(await reader.inspect(sql, { ...namespace, [part]: value }))
    const callsOwnFunction = here.functions.some(({ kind, name }) => kind === 'other' && name.length < 3)
    if (!callsOwnFunction && namesIn(here).every((name, at) => sameName(name, there[at] ?? []))) continue
    const advice = namespace[part] === undefined ? `Leave out ${argument}` : `Set ${argument} to ${namespace[part]}`
    const error = `${argument} would change what the names in this statement mean.`
    return failure('table_not_allowed', error, `${advice}, or write each name in full.`)
  }
  return undefined
}

function namesIn({ tables, listings }: Facts): Name[] {
  return [...tables.map(({ name }) => name), ...listings].map(({ parts }) => parts)
}

export async function checkTableInfo(call: Call, args: ForeignArguments): Promise<CheckResult> {
  const name = await clearTable(call, tableIn(args))
  if ('status' in name) return name
  // The tool would list the denied columns too, and its answer does not pass through the guard.
  const [denial] = denialsOn(call.policy.denyColumns, name.parts)
  if (!denial) return allowed(call)
  return refuse(call, { kind: 'wide use', table: name.parts, construct: call.tool, rule: denial.origin.rule })
}

/** The empty text, which is no name, unless the arguments name one table beyond doubt. */
function tableIn(args: ForeignArguments): string | Name {
  const [project, dataset, table] = ['project_id', 'dataset_id', 'table_id'].map((name) => args.get(name))
  const parts = project === undefined ? [dataset, table] : [project, dataset, table]
  // The tool may put them into a URL as they are.
  const isPlain = (part: unknown): part is string => typeof part === 'string' && /^[^/\\?#%]{1,1024}$/.test(part)
  return parts.every(isPlain) ? parts : ''
}

export function allowed(call: Call): CheckResult {
  return { status: 'allowed', tables: call.tableNames(), estimate: { bytes: null, accuracy: 'unknown' } }
}
