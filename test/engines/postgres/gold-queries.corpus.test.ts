import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import pg from 'pg'
import { describe, expect, it, onTestFinished } from 'vitest'
import { parseLines } from '../../support/command.js'
import { useServer } from './harness.js'

const corpus = process.env.QUERYWARD_GOLD_QUERIES
if (!corpus) throw new Error('Set QUERYWARD_GOLD_QUERIES to a folder of gold queries, as CONTRIBUTING.md describes.')
const read = (file: string) => readFileSync(join(corpus, file), 'utf8')
const gold = parseLines(read('queries.jsonl'))

const { INT8, DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL, JSON: JSON_TYPE, JSONB } = pg.types.builtins
/** The driver's own values, but for the types that it gives in another form than ours. */
const PARSERS = {
  [INT8]: Number,
  [DATE]: String,
  [INTERVAL]: String,
  [JSON_TYPE]: String,
  [JSONB]: String,
  [TIMESTAMP]: (text) => text.replace(' ', 'T'),
  [TIMESTAMPTZ]: (text) => text.replace(' ', 'T').replace('+00', 'Z'),
}
const types = { getTypeParser: (oid) => PARSERS[oid] ?? pg.types.getTypeParser(oid) }

describe('gold queries', () => {
  const server = useServer('SELECT', { isOwn: true, TimeZone: 'UTC', IntervalStyle: 'iso_8601', autovacuum: 'off' })

  it.each([...new Set(gold.map(({ database }) => database))])('on %s give the rows of bare pg', async (database) => {
    await server.run(`CREATE DATABASE ${database}`)
    await server.run(read(`${database}.sql`), database)
    const url = server.urlOf(database)
    const guard = await server.guard(
      { tables: ['*'], limits: { rows: 10_000, response: '10MB', scan: '1GB' } },
      { url },
    )
    const bare = new pg.Client({ connectionString: url, types })
    await bare.connect()
    onTestFinished(() => bare.end())
    const bareRows = async (text) => (await bare.query({ text, rowMode: 'array' })).rows

    for (const { sql } of gold.filter((query) => query.database === database)) {
      const before = await bareRows(sql)
      const result = await guard.query({ sql })
      const after = await bareRows(sql)
      // A cell that follows the clock lies between its two bare readings.
      const between = (low, high) =>
        expect.toSatisfy((cell) => (low <= cell && cell <= high) || (high <= cell && cell <= low))
      const rows = before.map((row, y) =>
        row.map((cell, x) => (String(cell) === String(after[y]?.[x]) ? cell : between(cell, after[y]?.[x]))),
      )
      expect.soft(result, sql).toMatchObject({ status: 'ok', truncated: false, rows })
    }
  })
})
