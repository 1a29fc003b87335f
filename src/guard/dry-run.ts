import { decideReport, type Explanation, type Reason, type Report } from '../core/decide.js'
import type { Statement } from '../core/engine.js'
import { EngineError } from '../core/errors.js'
import type { Facts } from '../core/facts.js'
import { distinctNames, type Name, nameKey } from '../core/names.js'
import { accessTo } from '../core/policy.js'
import type { Estimate } from '../core/result.js'
import type { Call } from './call.js'

export interface Forecast {
  estimate: Estimate
  /** What to reserve: the estimate with the engine's rounding, or the whole cap when it is unknown. */
  scanBytes: number | undefined
}

export function needsDryRun({ source, policy }: Call, facts: Facts): boolean {
  return (
    source.engine.alwaysDryRun === true ||
    facts.kind === 'plan' ||
    policy.limits.scanBytes !== undefined ||
    policy.budgets.some(({ limit }) => limit.scanBytes !== undefined)
  )
}

/** Asks the engine what the statement would do, and decides again on its word. */
export async function dryRun(call: Call, statement: Statement, facts: Facts): Promise<Forecast | Reason> {
  const { namespace } = call.source.naming
  const { report, billableBytes } = await ask(call, statement)
  const { estimate } = report
  call.estimatedBytes = estimate.bytes ?? undefined

  const named = new Set(call.tables.map(nameKey))
  const unnamed = report.tables.map(({ parts }) => parts).filter((table) => !named.has(nameKey(table)))
  call.tablesBehindTrusted = [...call.tablesBehindTrusted, ...unnamed]

  let reason = decideReport(call.policy, report, [], namespace)
  if ((reason?.kind === 'reported table' || reason?.kind === 'reported routine') && facts.kind !== 'plan') {
    reason = decideReport(call.policy, report, await reportsOfTrustedViews(call), namespace)
  }
  if (reason) return reason

  const cap = call.policy.limits.scanBytes
  if (estimate.bytes === null) return { estimate, scanBytes: cap }
  return { estimate, scanBytes: Math.min(billableBytes ?? estimate.bytes, cap ?? Number.POSITIVE_INFINITY) }
}

async function ask(call: Call, statement: Statement): Promise<{ report: Report; billableBytes?: number }> {
  const { engine, naming } = call.source
  const { tables, routines = [], billableBytes, ...rest } = await engine.dryRun(statement, call)
  return { report: { ...rest, routines, tables: tables.map((name) => naming.resolve(name)) }, billableBytes }
}

/** What the engine reports for each exactly named relation alone. A plain table explains only itself. */
async function reportsOfTrustedViews(call: Call): Promise<Explanation[]> {
  const { engine, naming } = call.source
  const named = distinctNames([...call.tables, ...call.tablesBehind])
  const trusted = named.filter((name) => accessTo(call.policy, naming.resolve(name)) === 'exact')
  const reportOf = async (name: Name): Promise<Explanation[]> => {
    try {
      const everything = { sql: `SELECT * FROM ${naming.quote(name)}`, params: {} }
      const { tables, routines = [] } = await (engine.readsOf?.(name, call) ?? engine.dryRun(everything, call))
      return [{ tables: tables.map((table) => naming.resolve(table)), routines }]
    } catch (error) {
      // A table may refuse a bare SELECT *, for its column grants. Then it explains nothing.
      if (error instanceof EngineError && ['invalid_query', 'access_denied'].includes(error.code)) return []
      throw error
    }
  }
  return (await Promise.all(trusted.map(reportOf))).flat()
}
