import { decideReport, type Explanation } from '../../core/decide.js'
import type { Statement } from '../../core/engine.js'
import { EngineError } from '../../core/errors.js'
import { type Facts, tablesNamed } from '../../core/facts.js'
import { distinctNames, type Name, nameKey } from '../../core/names.js'
import { accessTo, limitsScan } from '../../core/policy.js'
import { type Estimate, UNKNOWN_ESTIMATE } from '../../core/result.js'
import type { Call } from '../call.js'
import { withNearestNames } from '../catalog/suggestions.js'
import type { Step } from '../outcome.js'
import { chargeTime, previewBudgets } from './budgets.js'

export interface Forecast {
  estimate: Estimate
  /** What to reserve: the estimate with the engine's rounding, or the whole cap when it is unknown. */
  scanBytes?: number
}

/** Asks the engine what the statement would do, if anything needs to know, and checks its report against the policy. */
export async function dryRun(
  call: Call,
  statement: Statement,
  facts: Facts,
  { tablesBehind, isRequired }: { tablesBehind: readonly Name[]; isRequired: boolean },
): Promise<Step<Forecast>> {
  const { engine, naming } = call.source
  if (!(isRequired || engine.alwaysDryRun || facts.kind === 'plan' || limitsScan(call.policy)))
    return { outcome: 'allowed', estimate: UNKNOWN_ESTIMATE }
  // Planning a statement can be made as slow as running one, so it needs a budget that is not spent, and is charged.
  const budgets = await previewBudgets(call, {})
  if (budgets.outcome !== 'allowed') return budgets

  const startedAt = performance.now()
  const answer = await engine.dryRun(statement, call).catch((error: unknown) => ({ error, engineMs: undefined }))
  await chargeTime(call, answer.engineMs ?? performance.now() - startedAt)
  if ('error' in answer) return { outcome: 'failed', error: await withNearestNames(call, facts, answer.error) }

  const { estimate, billableBytes, routines = [] } = answer
  const report = { ...answer, routines, tables: answer.tables.map((name) => naming.resolve(name)) }
  let verdict = decideReport(call.policy, report, [], naming.namespace)
  const mayBeBehindView = verdict.outcome === 'refused' && /^reported (table|routine)$/.test(verdict.kind)
  if (mayBeBehindView && facts.kind !== 'plan') {
    const explained = await reportsOfTrustedViews(call, [...tablesNamed(facts), ...tablesBehind])
    verdict = decideReport(call.policy, report, explained, naming.namespace)
  }

  const named = new Set(tablesNamed(facts).map(nameKey))
  const tablesReported = report.tables.map(({ parts }) => parts).filter((table) => !named.has(nameKey(table)))
  const notes = { estimatedBytes: estimate.bytes ?? undefined, tablesReported }
  if (verdict.outcome === 'refused') return { ...verdict, notes }
  const cap = call.policy.limits.scanBytes
  const scanBytes = estimate.bytes === null ? cap : Math.min(billableBytes ?? estimate.bytes, cap ?? Infinity)
  return { ...verdict, estimate, scanBytes, notes }
}

/** What the engine reports for each exactly named table or view alone. A plain table explains only itself. */
async function reportsOfTrustedViews(call: Call, tables: readonly Name[]): Promise<Explanation[]> {
  const { engine, naming } = call.source
  const trusted = distinctNames(tables).filter((name) => accessTo(call.policy, naming.resolve(name)) === 'exact')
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
