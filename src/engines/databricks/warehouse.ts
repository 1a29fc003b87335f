import { setTimeout as sleep } from 'node:timers/promises'
import type { EngineCall, Statement } from '../../core/engine.js'
import { EngineError } from '../../core/errors.js'
import type { Namespace } from '../../core/names.js'
import type { Column } from '../../core/result.js'
import { type Row, StatementApi, type StatementReply, type Submission } from './api.js'
import { type Credentials, credentialsOf } from './credentials.js'
import { failedStatement } from './errors.js'
import type { DatabricksSettings } from './options.js'
import { toParameters } from './parameters.js'
import { StatementRun } from './statement-run.js'

export interface ResultSet {
  columns: Column[]
  /** Fetches each chunk only when its first row is asked for. */
  rows: AsyncIterable<Row>
  /** The server left rows out. */
  isTruncated: boolean
}

/** An inline result above 25 MiB fails, where one above its byte limit is only cut short. */
const MAX_INLINE_BYTES = 24 * 2 ** 20
const MAX_TAG_LENGTH = 128
const SERVER_WAIT_MS = 5000
const CLOSE_PATIENCE_MS = 3000

/** Runs statements on the configured warehouse. It keeps no user's token from one call for the next. */
export class Warehouse {
  readonly namespace: Namespace
  readonly #credentialsFor: (call: EngineCall) => Credentials
  readonly #stopping = new Set<Promise<unknown>>()

  constructor(private readonly settings: DatabricksSettings) {
    this.namespace = { catalog: settings.catalog, schema: settings.schema }
    this.#credentialsFor = credentialsOf(settings)
  }

  /** The submit does not wait for the result: until its reply brings the statement's id, nothing can cancel it. */
  query(statement: Statement, limits: { rows: number; bytes: number }, call: EngineCall): Promise<ResultSet> {
    const byte_limit = Math.min(limits.bytes, MAX_INLINE_BYTES)
    return this.#run(statement, { row_limit: limits.rows, byte_limit, wait_timeout: '0s' }, call)
  }

  /** All the rows of a statement of our own. It scans no data, so the submit waits for the result: one request. */
  async lookUp(sql: string, call: EngineCall, params: Statement['params'] = {}): Promise<Row[]> {
    const wait_timeout = call.deadline - Date.now() > SERVER_WAIT_MS ? '5s' : '0s'
    const result = await this.#run({ sql, params }, { byte_limit: MAX_INLINE_BYTES, wait_timeout }, call)
    if (result.isTruncated) throw new EngineError('resource_limit', 'Databricks cut a plan or a catalog listing short.')
    const rows: Row[] = []
    for await (const row of result.rows) rows.push(row)
    return rows
  }

  /** Gives the cancels that are under way a moment to leave. */
  async close(): Promise<void> {
    await Promise.race([Promise.all(this.#stopping), sleep(CLOSE_PATIENCE_MS, undefined, { ref: false })])
  }

  async #run(
    statement: Statement,
    limits: Pick<Submission, 'row_limit' | 'byte_limit' | 'wait_timeout'>,
    call: EngineCall,
  ): Promise<ResultSet> {
    const api = new StatementApi(this.settings, this.#credentialsFor(call))
    const run = new StatementRun(api, call)
    const reply = await run
      .toEnd({
        statement: statement.sql,
        parameters: toParameters(statement.params),
        warehouse_id: this.settings.warehouse,
        ...this.namespace,
        ...limits,
        query_tags: tagsOf(call),
        on_wait_timeout: 'CONTINUE',
        disposition: 'INLINE',
        format: 'JSON_ARRAY',
      })
      .finally(() => this.#remember(run.stopping))
    if (reply.status.state !== 'SUCCEEDED') throw failedStatement(reply.status, statement.sql, this.namespace)
    if (!reply.manifest) throw incompleteResult()
    const columns = (reply.manifest.schema?.columns ?? []).map(({ name = '', type_text, type_name }) => ({
      name,
      type: type_text ?? type_name ?? 'STRING',
    }))
    return { columns, rows: readRows(api, reply, call), isTruncated: reply.manifest.truncated === true }
  }

  #remember(stopping: Promise<unknown> | undefined): void {
    if (!stopping) return
    this.#stopping.add(stopping)
    void stopping.then(() => this.#stopping.delete(stopping))
  }
}

/** Like `Promise.all`, but a failure waits for the others: no statement may outlive its call, which would not stop it. */
export async function sideBySide<Work extends readonly unknown[] | []>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  await Promise.allSettled(work)
  return Promise.all(work)
}

/** For the query history. Tags are not for personal data, so the user is found through the audit line with this id. */
function tagsOf({ id, agent }: EngineCall): Submission['query_tags'] {
  return Object.entries({ queryward: id, queryward_agent: agent }).flatMap(([key, value]) =>
    value ? [{ key, value: [...value].slice(0, MAX_TAG_LENGTH).join('') }] : [],
  )
}

/** Chunks are asked for by number: a link in a reply is never followed with the token. */
async function* readRows(api: StatementApi, reply: StatementReply, call: EngineCall): AsyncGenerator<Row> {
  const { total_row_count, total_chunk_count = 0, truncated } = reply.manifest ?? {}
  let chunk = reply.result ?? ((total_row_count ?? total_chunk_count) > 0 ? undefined : {})
  let rowCount = 0
  for (let index = 0; ; chunk = undefined) {
    chunk ??= await api.chunk(reply.statement_id, index, call).catch(afterTheRun)
    yield* chunk.data_array ?? []
    rowCount += chunk.data_array?.length ?? 0
    const hasMore: boolean = !!chunk.next_chunk_internal_link || index + 1 < total_chunk_count
    const next: number | undefined = chunk.next_chunk_index ?? (hasMore ? index + 1 : undefined)
    if (next === undefined) break
    if (!(next > index)) throw incompleteResult()
    index = next
  }
  if (rowCount < (total_row_count ?? 0) && !truncated) throw incompleteResult()
}

function afterTheRun({ code, message, detail }: EngineError): never {
  throw new EngineError(code, message, { ...detail, outcome: 'stopped' })
}

function incompleteResult(): EngineError {
  return new EngineError('unavailable', 'Databricks sent an incomplete result.', { outcome: 'stopped' })
}
