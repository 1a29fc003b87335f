import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, it } from 'vitest'
import { SAFE_TABLE_FUNCTIONS } from '../../../src/sql/dialects/duckdb/safe-functions.js'
import { SHOP, workspace } from './helpers.js'

const space = workspace()
const snapshot = () => readdirSync(space.folder).map((name) => [name, readFileSync(join(space.folder, name), 'base64')])
const filled = (sql: string) => sql.replaceAll('@', `${space.folder}/`)

beforeAll(async () => {
  space.file('secret.csv', 'word\ncanary\n')
  await space.exported('events.parquet', 'SELECT 1 AS id')
  await space.database(
    'shop.duckdb',
    filled(`${SHOP}; CREATE SEQUENCE tickets; CREATE VIEW outside AS FROM '@secret.csv';
      CREATE MACRO firsts(n) AS TABLE FROM range(n); CREATE MACRO read_text(path) AS TABLE SELECT 1`),
  )
})

describe.each([
  ['a database', () => ({ database: filled('@shop.duckdb') })],
  ['files', () => ({ files: [filled('@shop.duckdb'), filled('@events.parquet')] })],
])('with no check before it, the engine over %s', (_, options) => {
  let source: Awaited<ReturnType<typeof space.open>>
  let before: string[][]
  beforeAll(async () => {
    before = snapshot()
    source = await space.open(options())
  })

  async function expectRefused(sql: string, code: string) {
    await expect(source.execute(filled(sql))).rejects.toMatchObject({ code })
    await expect(source.dryRun(filled(sql))).rejects.toMatchObject({ code })
    expect(snapshot()).toEqual(before)
  }

  it.each([
    'DELETE FROM shop.orders',
    'WITH gone AS (DELETE FROM shop.orders RETURNING *) FROM gone',
    "WITH copied AS (COPY shop.orders TO '@events.parquet' (USE_TMP_FILE false)) FROM copied",
    "COPY shop.orders TO '@events.parquet' (USE_TMP_FILE false)",
    'SELECT 1; SELECT 2',
    'SELECT 1; DROP TABLE shop.orders',
    'EXPLAIN SELECT 1; CREATE TEMP TABLE t (a INT)',
    'CREATE TEMP VIEW orders AS SELECT 1',
    'CREATE TEMP MACRO sum(x) AS 0',
    'EXPLAIN ANALYZE CREATE TEMP TABLE t AS SELECT 1',
    'EXPLAIN (ANALYZE) CREATE TEMP TABLE t AS SELECT 1',
    'EXPLAIN /* /* */ SELECT 1 -- */ ANALYZE CREATE TEMP TABLE t (a INT)',
    "SET search_path = 'hr'",
    'SET VARIABLE x = 1',
    'USE hr',
    "ATTACH ':memory:' AS other",
    'PRAGMA version',
    'CALL checkpoint()',
    'BEGIN',
    '-- nothing',
  ])('refuses the statement %s', (sql) => expectRefused(sql, 'not_read_only'))

  it.each([
    "FROM read_blob('@shop.duckdb')",
    "FROM system.main.READ_TEXT('@events.parquet')",
    "SELECT (SELECT count(*) FROM read_parquet('@events.parquet'))",
    "EXPLAIN ANALYZE FROM read_blob('@events.parquet')",
    "FROM '@events.parquet'",
    "DESCRIBE '@events.parquet'",
    "FROM '@secret.csv'",
    "FROM glob('@*')",
    "FROM query('SELECT 1')",
    "FROM histogram('@events.parquet', id)",
    "SELECT json_serialize_plan('SELECT 1')",
    'SELECT setseed(0.5)',
    'FROM outside',
  ])('refuses to reach further with %s', (sql) => expectRefused(sql, 'access_denied'))

  it.each(["SELECT nextval('tickets')", 'SELECT 1\0; DROP TABLE shop.orders'])('fails %j', async (sql) => {
    await expect(source.execute(sql)).rejects.toMatchObject({ code: 'invalid_query' })
  })

  it('stands in the way of no table function that the guard allows', async () => {
    for (const name of SAFE_TABLE_FUNCTIONS) {
      const error = await source.dryRun(`FROM ${name}()`).catch((error) => error)
      expect(error.code, name).not.toBe('access_denied')
    }
  })

  it('has its settings locked, and downloads nothing', async () => {
    const names = ['lock_configuration', 'enable_external_access', 'autoinstall_known_extensions']
    expect(await source.rows(`SELECT ${names.map((name) => `current_setting('${name}')`)}`)).toEqual([
      [true, false, false],
    ])
  })

  it.each([
    'SELECT 1;',
    'FROM firsts(2)',
    '/* é */ EXPLAIN (FORMAT JSON) (SELECT id FROM shop.orders)',
    'EXPLAIN (SELECT 1)',
    'explain analyze FROM shop.orders',
    'DESCRIBE shop.orders',
    'SHOW shop.orders',
    'SUMMARIZE shop.orders',
  ])('runs and dry-runs %s', async (sql) => {
    expect(await source.rows(sql)).not.toEqual([])
    expect((await source.dryRun(sql)).estimate.accuracy).toBe('rough')
  })
})
