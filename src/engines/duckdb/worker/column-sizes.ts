import { type DuckDBType, DuckDBTypeId as Id } from '@duckdb/node-api'
import { type Name, nameKey } from '../../../core/names.js'
import { DUCKDB } from '../../../sql/dialects/duckdb/index.js'
import { quoteName } from '../../../sql/names.js'
import type { Database } from './database.js'
import type { Job } from './job.js'
import { identifier, pathLiteral, type Session } from './session.js'

const SAMPLE_ROWS = 100_000

const WIDTHS: [bytes: number, types: Id[]][] = [
  [1, [Id.BOOLEAN, Id.TINYINT, Id.UTINYINT, Id.ENUM]],
  [2, [Id.SMALLINT, Id.USMALLINT]],
  [4, [Id.INTEGER, Id.UINTEGER, Id.FLOAT, Id.DATE]],
  [8, [Id.BIGINT, Id.UBIGINT, Id.DOUBLE, Id.TIME, Id.TIME_NS, Id.TIME_TZ, Id.TIMESTAMP, Id.TIMESTAMP_TZ]],
  [8, [Id.TIMESTAMP_S, Id.TIMESTAMP_MS, Id.TIMESTAMP_NS, Id.TIMESTAMP_TZ_NS]],
  [16, [Id.HUGEINT, Id.UHUGEINT, Id.UUID, Id.INTERVAL]],
]

/** The uncompressed size of columns over their whole table, measured once each. */
export class ColumnSizes {
  readonly #known = new Map<string, number>()

  constructor(private readonly database: Database) {}

  async total(table: Name, columns: readonly string[], job: Job): Promise<number> {
    const keyOf = (column: string): string => nameKey([...table, column])
    const unknown = columns.filter((column) => !this.#known.has(keyOf(column)))
    if (unknown.length > 0) {
      const sizes = await this.database.use(job, (session) => this.#measure(session, table, unknown))
      for (const [index, column] of unknown.entries()) this.#known.set(keyOf(column), sizes[index] as number)
    }
    return columns.reduce((sum, column) => sum + (this.#known.get(keyOf(column)) as number), 0)
  }

  async #measure(session: Session, table: Name, columns: string[]): Promise<number[]> {
    const from = `FROM ${quoteName(DUCKDB, table)}`
    const file = table[1] === 'main' ? this.database.stored.parquet.find((file) => file.table === table[2]) : undefined
    const counted = await session.row<{ count: bigint }>(`SELECT system.main.count(*) AS count ${from}`)
    const count = Number(counted.count)
    const empty = await session.connection.run(`SELECT ${columns.map(identifier).join()} ${from} LIMIT 0`)
    const widths = empty.columnTypes().map(fixedWidth)

    const varying = columns.filter((_, index) => widths[index] === undefined)
    // DuckDB skips the unsampled parts of its own tables, but would read the whole of a Parquet file.
    const share = Math.min(100, (100 * SAMPLE_ROWS) / count).toFixed(6)
    const sample = file ? `LIMIT ${SAMPLE_ROWS}` : `USING SAMPLE ${share} PERCENT (system, 1)`
    const lengths = await meanLengths(session, varying, `${from} ${sample}`)
    const stored = file ? await storedSizes(session, file.path) : new Map<string, number>()

    // Long values late in a Parquet file escape the sample, but show in its footer.
    return columns.map((column, index) => {
      const width = widths[index]
      if (width !== undefined) return width * count
      return Math.ceil(Math.max((lengths[varying.indexOf(column)] ?? 0) * count, stored.get(column) ?? 0))
    })
  }
}

function fixedWidth(type: DuckDBType): number | undefined {
  if (type.typeId === Id.DECIMAL) return type.width > 18 ? 16 : 8
  return WIDTHS.find(([, types]) => types.includes(type.typeId))?.[0]
}

async function meanLengths(session: Session, columns: string[], from: string): Promise<(number | null)[]> {
  if (columns.length === 0) return []
  const names = columns.map(identifier)
  const means = names.map((name) => `system.main.avg(coalesce(system.main.strlen(${name}::VARCHAR), 0))`)
  const result = await session.connection.runAndReadAll(`SELECT ${means.join()} FROM (SELECT ${names.join()} ${from})`)
  return result.getRows()[0] as (number | null)[]
}

async function storedSizes(session: Session, path: string): Promise<Map<string, number>> {
  const rows = await session.rows<{ name: string; bytes: bigint }>(
    `SELECT split_part(path_in_schema, ', ', 1) AS name, sum(total_uncompressed_size) AS bytes
    FROM parquet_metadata(${pathLiteral(path)}) GROUP BY 1`,
  )
  return new Map(rows.map(({ name, bytes }) => [name, Number(bytes)]))
}
