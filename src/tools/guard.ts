import { ConfigError } from '../core/errors.js'
import type { Caller, QueryRequest } from '../core/request.js'
import { type CheckResult, type Failure, failure, type QueryResult } from '../core/result.js'
import type { CallOrigin } from '../guard/calls.js'
import { getTableInfo, listTables, type TableInfoResult } from '../guard/listings.js'
import type { Pipeline } from '../guard/pipeline.js'
import type { MeasureQuestion } from '../measures/question.js'
import type { MeasureResult } from './measure-tools.js'
import type { SemanticTools } from './semantic-tools.js'

/** A guarded source. Its methods never reject: a refusal or an error is a result, and each call is audited. */
export interface Guard {
  /** Runs one read, if the policy, the dry run and the budgets allow it. */
  query(request: QueryRequest, caller?: Caller): Promise<QueryResult>
  /** Decides and dry-runs. Runs and charges nothing. */
  check(request: QueryRequest, caller?: Caller): Promise<CheckResult>
  /** One row for each allowed table: its name, kind and comment. */
  listTables(request?: { signal?: AbortSignal }, caller?: Caller): Promise<QueryResult>
  /** One row for each allowed column: its name, type and comment. */
  getTableInfo(request: { table: string; signal?: AbortSignal }, caller?: Caller): Promise<TableInfoResult>
  /** One row for each view, measure and dimension that the caller may use. It does not ask the engine. */
  listMeasures(request?: { view?: string; signal?: AbortSignal }, caller?: Caller): Promise<QueryResult>
  /** Compiles a question over measures, and runs it as `query` does. */
  queryMeasures(request: MeasureQuestion & { signal?: AbortSignal }, caller?: Caller): Promise<MeasureResult>
  /** Cancels what is running, waits for its audit lines, and disconnects. */
  close(): Promise<void>
}

/** What is behind a guard, for the tools and adapters. A user's code cannot reach it. */
export interface Workings {
  pipeline: Pipeline
  semantic?: SemanticTools
}

const workingsByGuard = new WeakMap<Guard, Workings>()

export function guardOver(workings: Workings): Guard {
  const { pipeline } = workings
  const { calls } = pipeline
  const guard: Guard = {
    query: (request, caller) =>
      calls.run(origin('execute_sql', request, caller), (call) => pipeline.query(call, request)),
    // A dry run tells whether a column exists and what a table holds in bytes, so it counts as SQL.
    check: (request, caller) =>
      calls.run({ ...origin('execute_sql', request, caller), tool: 'check' }, (call) => pipeline.check(call, request)),
    listTables: (request, caller) => calls.run(origin('list_tables', request, caller), listTables),
    getTableInfo: (request, caller) =>
      calls.run(origin('get_table_info', request, caller), (call) => getTableInfo(call, String(request?.table ?? ''))),
    listMeasures: (request, caller) => runSemantic(workings, 'list_measures', request, caller),
    queryMeasures: (request, caller) => runSemantic(workings, 'query_measures', request, caller),
    close: () => calls.close(),
  }
  workingsByGuard.set(guard, workings)
  return guard
}

function origin(tool: string, request: { signal?: AbortSignal } | undefined, caller: Caller | undefined): CallOrigin {
  return { tool, needs: tool, caller, signal: request?.signal }
}

function runSemantic<R>(
  { pipeline, semantic }: Workings,
  tool: 'list_measures' | 'query_measures',
  request: { signal?: AbortSignal } | undefined,
  caller: Caller = {},
): Promise<R | Failure> {
  const { signal, ...args } = request ?? {}
  if (semantic) return semantic[tool].run(args, { caller, signal }) as Promise<R>
  const hint = 'Set `measures` to the path of a semantic file.'
  return pipeline.calls.run({ tool, caller }, async () =>
    failure('invalid_query', 'This source has no measures.', hint),
  )
}

export function workingsOf(guard: Guard): Workings {
  const workings = workingsByGuard.get(guard)
  if (!workings) throw new ConfigError('Expected a guard from `await createGuard(…)` or `await loadGuard(…)`.')
  return workings
}
