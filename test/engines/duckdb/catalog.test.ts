import { rmSync } from 'node:fs'
import { beforeAll, describe, expect, it } from 'vitest'
import { duckdb } from '../../../src/engines/duckdb/index.js'
import { createGuard } from '../../../src/index.js'
import { call, SHOP, workspace } from './helpers.js'

const space = workspace()
let database: string
let shop: Awaited<ReturnType<typeof space.open>>
const named = (...parts: string[]) => [shop.engine.namespace.catalog, ...parts]

beforeAll(async () => {
  database = await space.database(
    'shop.duckdb',
    `${SHOP};
    CREATE TABLE Secrets AS SELECT 'canary' AS word;
    CREATE VIEW "a AS b" ("x AS y") AS SELECT id FROM shop.stores;
    CREATE VIEW shop.mixed AS SELECT 'é' AS e, word FROM stores, secrets;
    CREATE TABLE hr.gone (a INT); CREATE VIEW shop.broken AS FROM hr.gone; DROP TABLE hr.gone;
    CREATE MACRO Lower(x) AS 'mine'; CREATE MACRO shop.in_view(x) AS 1; CREATE MACRO hr.unreachable(x) AS 1;
    CREATE TABLE wide AS SELECT range AS id, range::INT AS small, repeat('x', 100) AS text FROM range(300000);
    COMMENT ON TABLE shop.stores IS 'Shops'; COMMENT ON COLUMN shop.stores.id IS 'Key'`,
  )
  shop = await space.open({ database })
})

describe('the catalog name', () => {
  it('gives way to a schema of the same name', async () => {
    expect(shop.engine.namespace).toEqual({ catalog: 'shop_db', schema: 'main' })
    expect(await shop.rows('SELECT count(*) FROM shop.orders')).toEqual([[3]])
  })

  it.each([
    ['store', 'store'],
    ['system', 'system_db'],
    ['TEMP', 'TEMP_db'],
    ['main', 'main_db'],
    ['memory', 'memory_db'],
  ])('of %s.duckdb is %s', async (stem, catalog) => {
    const { engine, rows } = await space.open({
      database: await space.database(`${stem}.duckdb`, 'CREATE TABLE t AS SELECT 1'),
    })
    expect(engine.namespace.catalog).toBe(catalog)
    expect(await Promise.all([rows('FROM t'), rows(`FROM ${catalog}.t`)])).toEqual([[[1]], [[1]]])
  })
})

describe('definitions', () => {
  it('gives the query alone, of views alone', async () => {
    const found = await shop.engine.definitions([named('main', 'a as b'), named('shop', 'orders')], call())
    expect(found.map(({ view }) => view)).toMatchObject([
      { sql: 'SELECT id FROM shop.stores', namespace: { schema: 'main' } },
      undefined,
    ])
  })

  it("does not pass off a table in main as one of the view's schema", async () => {
    const [{ view }] = await shop.engine.definitions([named('shop', 'mixed')], call())
    expect(view.sql).toMatch(/FROM stores\s*, main\.secrets$/)
    const guard = await createGuard({
      engine: duckdb({ database }),
      policy: { tables: ['shop.*'] },
      audit: { write() {} },
    })
    expect(await guard.query({ sql: 'FROM shop.mixed' })).toMatchObject({ code: 'table_not_allowed' })
    await guard.close()
  })

  it('lists the macros that a bare call can reach', async () => {
    expect((await shop.engine.userFunctions(call())).names).toEqual(new Set(['lower', 'in_view']))
  })

  it('describes a table in any case, with its comments', async () => {
    expect(await shop.engine.describeTable(named('SHOP', 'Stores'), call())).toEqual({
      name: named('shop', 'stores'),
      kind: 'table',
      comment: 'Shops',
      columns: [
        { name: 'id', type: 'INTEGER', comment: 'Key' },
        { name: 'name', type: 'VARCHAR' },
      ],
    })
  })

  it('reports that it cannot write, and can read every table', async () => {
    expect(await shop.engine.privileges([], call())).toMatchObject({
      canWrite: false,
      readableTables: expect.arrayContaining([named('hr', 'salaries')]),
    })
  })
})

describe('the dry run', () => {
  it.each([
    ['SELECT * FROM wide', 112],
    ['SELECT * FROM wide LIMIT 1', 112],
    ['SELECT small FROM wide WHERE id = 7', 12],
    ['SELECT max(id) FROM wide WHERE false', 8],
    ['WITH w AS (SELECT * FROM wide) SELECT a.small FROM w a JOIN w b USING (small)', 4],
    ['SELECT count(*) FROM wide', 0],
    [
      'WITH RECURSIVE r(k, v) USING KEY (k) AS (SELECT id, 0 FROM wide UNION SELECT k, v + 1 FROM r WHERE v < 1) FROM r',
      112,
    ],
    ['EXPLAIN FROM wide', 0],
    ['EXPLAIN ANALYZE SELECT id FROM wide', 8],
    ["SELECT error('ran'), levenshtein(repeat('a', 900000), repeat('b', 900000)) FROM wide", 0],
  ])('of %s counts %i bytes a row', async (sql, bytes) => {
    expect(await shop.dryRun(sql)).toEqual({
      tables: [named('main', 'wide')],
      estimate: { bytes: bytes * 300_000, accuracy: 'rough' },
      engineMs: expect.any(Number),
    })
  })

  it('sees the tables behind a view', async () => {
    expect((await shop.dryRun('FROM shop.pay_bands')).tables).toEqual([named('hr', 'salaries')])
  })

  it('takes a Parquet file for a table, and sees long text late in it', async () => {
    const path = await space.exported(
      'late.parquet',
      "SELECT range AS id, if(range < 150000, '', repeat('x', 1000) || range) AS text FROM range(151000)",
    )
    const { engine, dryRun } = await space.open({ files: [path] })
    const name = ['files', 'main', 'late']
    expect(await dryRun('SELECT id FROM late')).toMatchObject({ tables: [name], estimate: { bytes: 8 * 151_000 } })
    expect((await dryRun('SELECT text FROM late')).estimate.bytes).toBeGreaterThan(1e6)
    expect((await engine.definitions([name], call()))[0]).not.toHaveProperty('view')
    expect(await engine.listTables(undefined, call())).toEqual([{ name, kind: 'table' }])
  })
})

describe('errors', () => {
  it.each([
    ['SELECT emial FROM shop.customers', { suggestedColumns: ['email'] }, /email/],
    ['SELECT c.emial FROM shop.customers c', { suggestedColumns: expect.arrayContaining(['email']) }, /email/],
    ['SELECT * EXCLUDE (emial) FROM shop.customers', {}, /email/],
    ["SELECT COLUMNS('emial') FROM shop.customers", {}, /email/],
    ['SELECT c[$$emial$$] FROM shop.customers c', {}, /email/],
    ['SELECT 1 FROM shop.customers JOIN shop.stores USING (emial)', {}, /email/],
    ['FROM salaries', { suggestedTables: [['hr', 'salaries']], mentionedTables: [['salaries']] }, /hr/],
    ['FROM shop.broken', { mentionedTables: [['gone']] }, /salaries/],
  ])('keeps suggestions out of the message for %s', async (sql, detail, hidden) => {
    for (const attempt of [shop.execute, shop.dryRun]) {
      const error = await attempt(sql).catch((error) => error)
      expect(error).toMatchObject({ code: 'invalid_query', detail: { outcome: 'not_run', ...detail } })
      expect(error.message).not.toMatch(hidden)
    }
  })

  it('names no local path', async () => {
    const path = await space.exported('lost.parquet', 'SELECT 1 AS id')
    const { execute } = await space.open({ files: [path] })
    rmSync(path)
    const error = await execute('FROM lost').catch((error) => error)
    expect(error.code).toBe('unavailable')
    expect(error.message).not.toContain(space.folder)
  })
})
