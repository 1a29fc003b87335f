import type { Demand, Reservation, Spender } from '../../core/budget.js'
import { ruleFor } from '../../core/policy.js'
import { type Estimate, type Failure, isFailure } from '../../core/result.js'
import { ALLOWED, type Refusal, refuseWith } from '../../core/verdict.js'
import type { Call } from '../call.js'
import type { Step } from '../outcome.js'
import type { Forecast } from './dry-run.js'

export interface Reserved {
  /** Absent where there is nothing to settle. */
  reservation?: Reservation
  /** What the query counts for under a scan budget, unless the engine tells what it billed. */
  scanBytes: number
}

export function chargeTime(call: Call, timeMs: number): Promise<void> {
  return call.source.ledger.chargeTime(call.policy.budgets, spenderOf(call), timeMs)
}

/** Gives the refusal that `reserve` would give now, and charges nothing. */
export async function previewBudgets(call: Call, forecast: Partial<Forecast>): Promise<Step<{ estimate?: Estimate }>> {
  const exhausted = await call.source.ledger.preview(call.policy.budgets, spenderOf(call), demandOf(call, forecast))
  return exhausted ? budgetRefusal(call, exhausted) : { ...ALLOWED, estimate: forecast.estimate }
}

export async function reserve(call: Call, forecast: Forecast): Promise<Step<Reserved>> {
  const { budgets } = call.policy
  const demand = demandOf(call, forecast)
  const reservation =
    budgets.length > 0 ? await call.source.ledger.reserve(budgets, spenderOf(call), demand, call.signal) : undefined
  if (reservation && isFailure(reservation)) return budgetRefusal(call, reservation)
  const granted = reservation?.granted ?? demand
  if (granted.timeMs < demand.timeMs) call.clock.shorten(granted.timeMs, 'what the time budget had left')
  const scanBytes = granted.scanBytes ?? demand.scanBytes ?? 0
  // Noted now, because an engine that never answers leaves the whole reservation charged.
  return { outcome: 'allowed', reservation, scanBytes, notes: { chargedBytes: scanBytes } }
}

function budgetRefusal({ policy, clock }: Call, fromLedger: Failure): Refusal {
  const { code, error, hint } = clock.stoppedWith ?? fromLedger
  return refuseWith(code, error, hint, ruleFor(policy, 'budgets'))
}

function spenderOf({ source, caller }: Call): Spender {
  return { source: source.name, user: caller.user, session: caller.session }
}

function demandOf(call: Call, { scanBytes, takesLess, isSizeSecret }: Partial<Forecast>): Demand {
  return { scanBytes, takesLess, isSizeSecret, timeMs: Math.max(1, call.deadline - Date.now()) }
}
