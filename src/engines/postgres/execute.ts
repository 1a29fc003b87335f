import type { EngineCall, Execution, ResultLimits, Statement } from '../../core/engine.js'
import { EngineError, NOT_RUN } from '../../core/errors.js'
import { RowCollector } from '../../core/row-collector.js'
import type { Database } from './database.js'
import type { StepResult } from './reply.js'
import { bind, classify } from './statement.js'
import type { Types } from './types.js'
import { asText, decodeCell } from './values.js'

const MAX_PORTAL_ROWS = 2 ** 31 - 1
/** A row takes at most three times as many bytes on the wire as in JSON, so rows beyond this cannot have fitted. */
const WIRE_BYTES_PER_JSON_BYTE = 4
const WIRE_SLACK_BYTES = 64 * 1024

export async function execute(
  { database, types }: { database: Database; types: Types },
  statement: Statement,
  limits: ResultLimits,
  call: EngineCall,
): Promise<Execution> {
  const step = { ...bind(statement), maxRows: Math.min(limits.rows + 1, MAX_PORTAL_ROWS) }
  const reading = classify(statement.sql)
  if (reading.kind === 'other') throw new EngineError('not_read_only', `${reading.word} is not a query.`, NOT_RUN)

  const maxRowBytes = limits.responseBytes * WIRE_BYTES_PER_JSON_BYTE + WIRE_SLACK_BYTES
  const transaction = { steps: [step], maxRowBytes, callerSql: statement.sql, scope: statement.scope }
  const { results, engineMs } = await database.transact(transaction, call)
  const { fields, rows, overflowed } = results[0] as StepResult
  const oids = fields.map(({ typeOid }) => typeOid)
  const columnTypes = await types.resolve(oids, call).catch((error: EngineError) => {
    // Whatever became of the look-up, the query itself has run, and is to be charged.
    throw new EngineError(error.code, error.message, { outcome: 'stopped' })
  })

  const collector = new RowCollector(limits)
  for (const row of rows)
    if (!collector.add(row.map((text, index) => decodeCell(columnTypes[index]?.decode ?? asText, text)))) break
  if (overflowed) collector.addOversized()
  const columns = fields.map(({ name }, index) => ({ name, type: columnTypes[index]?.name ?? 'unknown' }))
  return { columns, rows: collector.rows, truncatedBy: collector.truncatedBy, engineMs }
}
