import type { Demand, Reservation, Spender } from '../core/budget.js'
import type { Circumstances } from '../core/decide.js'
import type { Execution, Statement } from '../core/engine.js'
import { EngineError, NOT_RUN } from '../core/errors.js'
import type { Facts } from '../core/facts.js'
import { ruleFor } from '../core/policy.js'
import type { QueryRequest } from '../core/request.js'
import { type CheckResult, type Failure, isFailure, type OkResult, type Usage } from '../core/result.js'
import type { Call } from './call.js'
import { Calls } from './calls.js'
import { dryRun, type Forecast, needsDryRun } from './dry-run.js'
import { identify, missingSpender } from './identify.js'
import { judgeStatement } from './judge.js'
import { censorDescription, maskerFor } from './masking.js'
import { refuse } from './refusals.js'
import { respond } from './response.js'
import type { Source } from './source.js'
import { readStatement } from './statement.js'
import { withNearestNames } from './suggestions.js'

interface Cleared {
  status: 'cleared'
  statement: Statement
  facts: Facts
  forecast: Forecast
}

export interface QueryOptions<Extra> {
  filtered?: Circumstances['filtered']
  /** More fields for an ok result. */
  extra?: Extra
}

const NO_FORECAST: Forecast = { estimate: { bytes: null, accuracy: 'unknown' }, scanBytes: undefined }

/**
 * The request pipeline: inspect, identify, decide, dry run, reserve, execute, settle.
 * Each method is the work of `calls.run`, which supplies the `Call`, catches what is thrown and writes the audit line.
 */
export class Pipeline {
  readonly calls: Calls

  constructor(readonly source: Source) {
    this.calls = new Calls(source)
  }

  async query<Extra extends object>(
    call: Call,
    request: QueryRequest,
    { filtered, extra = {} as Extra }: QueryOptions<Extra> = {},
  ): Promise<(OkResult & Extra) | Failure> {
    const cleared = await this.#clear(call, request, 'if needed', filtered)
    if (isFailure(cleared)) return cleared
    const reservation = await this.#reserve(call, cleared.forecast)
    if (reservation && isFailure(reservation)) return reservation

    const { execution, usage } = await this.#executeAndSettle(call, cleared, reservation)
    if (cleared.facts.kind !== 'query') {
      const mask = cleared.facts.kind === 'plan' ? maskerFor(call) : censorDescription(call)
      execution.rows = execution.rows.map((row) => row.map((cell) => (typeof cell === 'string' ? mask(cell) : cell)))
    }
    return respond(execution, usage, call.policy.limits, extra)
  }

  /** Decides and dry-runs. Runs and charges nothing. */
  async check(call: Call, request: QueryRequest): Promise<CheckResult> {
    const cleared = await this.#clear(call, request, 'always')
    if (isFailure(cleared)) return cleared
    const { budgets } = call.policy
    const demand = demandOf(call, cleared.forecast)
    const exhausted =
      budgets.length > 0 ? await this.source.ledger.preview(budgets, spenderOf(call), demand) : undefined
    if (exhausted) call.rule = ruleFor(call.policy, 'budgets')
    return exhausted ?? { status: 'allowed', tables: call.tableNames(), estimate: cleared.forecast.estimate }
  }

  /** For a statement that another tool will run: decides, dry-runs and charges the estimate. Its time is not known. */
  async admit(call: Call, request: QueryRequest): Promise<CheckResult> {
    const cleared = await this.#clear(call, request, 'always')
    if (isFailure(cleared)) return cleared
    const reservation = await this.#reserve(call, cleared.forecast)
    if (reservation && isFailure(reservation)) return reservation
    call.chargedBytes = reservation?.granted.scanBytes ?? cleared.forecast.scanBytes ?? 0
    await reservation?.settle({ timeMs: 0 })
    return { status: 'allowed', tables: call.tableNames(), estimate: cleared.forecast.estimate }
  }

  async #clear(
    call: Call,
    request: QueryRequest,
    dryRunning: 'always' | 'if needed',
    filtered?: Circumstances['filtered'],
  ): Promise<Cleared | Failure> {
    const { reader, engine } = this.source
    const statement = readStatement(request)
    if ('status' in statement) return statement
    call.sql = statement.sql

    // Inspected first, because `too_large` wins over `not_authorized` and the audit line wants the tables.
    const facts = await reader.inspect(statement.sql, engine.namespace)
    call.facts = facts
    call.tables = facts.tables.filter(({ name }) => name.kind !== 'dynamic').map(({ name }) => name.parts)
    const stranger =
      facts.rejection?.code === 'too_large' ? undefined : (missingSpender(call) ?? (await identify(call)))
    if (stranger) return stranger

    const reason = await judgeStatement(call, facts, filtered)
    if (reason) return refuse(call, reason)

    if (dryRunning === 'if needed' && !needsDryRun(call, facts))
      return { status: 'cleared', statement, facts, forecast: NO_FORECAST }
    const forecast = await dryRun(call, statement, facts).catch(async (error: unknown) => {
      throw await withNearestNames(call, facts, error)
    })
    return 'kind' in forecast ? refuse(call, forecast) : { status: 'cleared', statement, facts, forecast }
  }

  async #reserve(call: Call, forecast: Forecast): Promise<Reservation | Failure | undefined> {
    const { budgets } = call.policy
    if (budgets.length === 0) return undefined
    const demand = demandOf(call, forecast)
    const reservation = await this.source.ledger.reserve(budgets, spenderOf(call), demand, call.signal)
    if (isFailure(reservation)) {
      call.rule = ruleFor(call.policy, 'budgets')
      return call.stoppedWith ?? reservation
    }
    if (reservation.granted.timeMs < demand.timeMs)
      call.limitTime(reservation.granted.timeMs, 'what the time budget had left')
    return reservation
  }

  async #executeAndSettle(
    call: Call,
    { statement, facts, forecast }: Cleared,
    reservation: Reservation | undefined,
  ): Promise<{ execution: Execution; usage: Usage }> {
    const { rows, responseBytes, scanBytes: cap } = call.policy.limits
    const scanBytes = Math.min(reservation?.granted.scanBytes ?? Infinity, cap ?? Infinity)
    const limits = { rows, responseBytes, scanBytes: Number.isFinite(scanBytes) ? scanBytes : undefined }
    const startedAt = performance.now()
    const charge = (billedBytes: number | undefined): void => {
      call.billedBytes = billedBytes
      call.chargedBytes = billedBytes ?? reservation?.granted.scanBytes ?? forecast.scanBytes ?? 0
    }
    try {
      if (call.signal.aborted) throw new EngineError('cancelled', 'The call was stopped.', NOT_RUN)
      charge(undefined)
      const running = this.source.engine.execute(statement, limits, call)
      call.prepareAudit()
      const execution = await running
      const { billedBytes, engineMs = performance.now() - startedAt } = execution
      charge(billedBytes)
      const budgets = await reservation?.settle({ scanBytes: billedBytes, timeMs: engineMs })
      return { execution, usage: withoutUndefined({ estimatedBytes: call.estimatedBytes, billedBytes, budgets }) }
    } catch (error) {
      const { outcome = 'unknown', billedBytes } = error instanceof EngineError ? error.detail : {}
      const timeMs = outcome === 'unknown' ? undefined : performance.now() - startedAt
      if (outcome === 'not_run') call.chargedBytes = 0
      else charge(billedBytes)
      await reservation?.settle(
        outcome === 'not_run' ? { scanBytes: 0, timeMs: 0, queries: 0 } : { scanBytes: billedBytes, timeMs },
      )
      throw await withNearestNames(call, facts, error)
    }
  }
}

function spenderOf({ source, caller }: Call): Spender {
  return { source: source.name, user: caller.user, session: caller.session }
}

function demandOf(call: Call, { scanBytes }: Forecast): Demand {
  return { scanBytes, timeMs: Math.max(1, call.deadline - Date.now()) }
}

function withoutUndefined(usage: Usage): Usage {
  return Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== undefined))
}
