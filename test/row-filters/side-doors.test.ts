import { join } from 'node:path'
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { bigquery } from '../../src/engines/bigquery/index.js'
import { databricks } from '../../src/engines/databricks/index.js'
import { DUCKDB } from '../../src/sql/dialects/duckdb/index.js'
import { startBigQuery } from '../stand-ins/bigquery/index.js'
import { duckdbBackEnd } from '../stand-ins/databricks/duckdb.mjs'
import { startDatabricks } from '../stand-ins/databricks/index.mjs'
import { outcome, outcomesOf } from '../support/catalog.js'
import { guardOn, guardOver, scratch, shopDatabase, watchedGuard } from '../support/shop.js'
import { CALLER, FILTERS, hashed, policyWith, setUp } from './tenants.js'

const folder = scratch()
const SETUP = [
  ...setUp(),
  'CREATE SCHEMA v',
  'CREATE VIEW v.orders AS SELECT id, tenant_id FROM app.orders',
  'CREATE VIEW v.nested AS SELECT id FROM v.orders',
  'CREATE VIEW v.names AS SELECT name FROM app.customers',
  'CREATE VIEW v.contacts AS SELECT email, phone AS tel FROM app.customers',
  'CREATE VIEW v.emails AS SELECT email FROM app.customers',
  'CREATE VIEW v.countries AS SELECT name FROM app.countries',
  'CREATE VIEW v.logins AS SELECT email, lower(email) AS login FROM app.customers',
  'CREATE TABLE v.events_1 AS SELECT 1 AS tenant_id',
].join(';')
const database = await shopDatabase(folder(), SETUP)
const bigQuery = await startBigQuery({ setup: SETUP, tables: { 'app.orders': { bytes: 1e9 } } })
const warehouse = await startDatabricks(await duckdbBackEnd({ setup: SETUP }))
afterAll(() => Promise.all([bigQuery.close(), warehouse.close()]))

const ENGINES = {
  DuckDB: (policy) => guardOn(database, policy),
  'the stand-in for BigQuery': (policy) => guardOver(bigquery({ ...bigQuery.engineOptions, identity: 'user' }), policy),
  'the stand-in for Databricks': (policy) => guardOver(databricks({ ...warehouse.options, catalog: 'main' }), policy),
}
const caller = { ...CALLER, token: 'token-a' }
const FILTER = { 'app.orders': FILTERS.equality }
const VIEWS = ['v.orders', 'v.nested', 'v.names', 'v.contacts', 'v.emails', 'v.countries']

describe.each(Object.entries(ENGINES))('a view on %s', (_, open) => {
  async function listed(policy, who = caller) {
    const { guard } = await open(policy)
    const { rows } = await guard.listTables({}, who)
    return rows
      .map(([name]) => name)
      .filter((name) => VIEWS.includes(name))
      .map((name) => name.slice(2))
  }

  test.each([[VIEWS], [['v.*', 'app.*']]])(
    'is refused if it reads a filtered table or a masked column, under %j',
    async (tables) => {
      const { guard, lines } = await open({ tables, rowFilters: FILTER, masks: { 'app.customers.email': 'blank' } })
      const expected = {
        'SELECT * FROM v.orders': 'table_not_allowed',
        'SELECT * FROM v.nested': 'table_not_allowed',
        'SELECT tel FROM v.contacts': 'table_not_allowed',
        'SELECT * FROM v.names': 'ok',
        'SELECT * FROM v.countries': 'ok',
      }
      expect(await outcomesOf(guard, expected, caller)).toEqual(expected)
      expect(lines.slice(0, 3).map(({ rule }) => rule)).toEqual(['rowFilters', 'rowFilters', 'masks'])
    },
  )

  test('needs its own filter for each rule that filters the table', async () => {
    const rules = [{ for: ['small'], rowFilters: { 'app.orders': 'id < 9' } }]
    const policy = { tables: VIEWS, rowFilters: { ...FILTER, 'v.orders': 'tenant_id IN (:tenant)' }, rules }
    expect(await listed(policy)).toEqual(['contacts', 'countries', 'emails', 'names', 'orders'])
    expect(await listed(policy, { ...caller, groups: ['small'] })).not.toContain('orders')
  })

  test('needs its own mask for each masked column that it reads', async () => {
    const onTable = { 'app.customers.email': 'blank', 'app.customers.phone': 'blank' }
    const showing = async (masks, tables = VIEWS) =>
      (await listed({ tables, masks: { ...onTable, ...masks } })).filter((name) => /contacts|emails/.test(name))
    expect(await showing({ 'v.contacts.tel': 'blank' })).toEqual([])
    expect(await showing({ 'v.*.email': 'blank' })).toEqual(['emails'])
    expect(await showing({ 'v.*.email': 'blank' }, ['v.*', 'app.*'])).toEqual([])
    expect(await showing({ 'v.*.email': 'partial' })).toEqual([])
    expect(await showing({ 'v.contacts.email': 'blank' })).toEqual([])
    expect(await showing({ 'v.contacts.email': 'blank', 'v.contacts.tel': 'blank' })).toEqual(['contacts'])
  })

  test('a mask by pattern does not vouch for a view that uses the column twice', async () => {
    const { guard } = await open({ tables: ['v.logins'], masks: { '*.email': 'blank' } })
    expect(await outcome(guard, 'SELECT login FROM v.logins', caller)).toBe('table_not_allowed')
  })

  test('a filter by pattern does not stand in for another filter on the table', async () => {
    const showing = (filter) => listed({ tables: VIEWS, rowFilters: { 'app.orders': filter, 'v.ord*': 'id > 0' } })
    expect(await showing(FILTERS.equality)).not.toContain('orders')
    expect(await showing('id > 0')).toContain('orders')
  })
})

describe('on DuckDB', () => {
  test('a view with its own filter shows the rows of that filter', async () => {
    const { guard } = await guardOn(database, {
      tables: VIEWS,
      rowFilters: { ...FILTER, 'v.orders': FILTERS.equality },
    })
    expect((await guard.query({ sql: 'SELECT DISTINCT tenant_id FROM v.orders' }, CALLER)).rows).toEqual([[1]])
  })

  test('a view that calls a function of the schema is refused, unless the policy trusts the function', async () => {
    const file = await shopDatabase(
      folder(),
      `${SETUP}; CREATE MACRO total() AS (SELECT count(*) FROM app.orders); CREATE VIEW v.total AS SELECT total() AS n`,
    )
    const asked = async (more) =>
      outcome((await guardOn(file, { tables: ['v.total'], rowFilters: FILTER, ...more })).guard, 'FROM v.total', CALLER)
    expect([await asked({}), await asked({ functions: ['total'] })]).toEqual(['table_not_allowed', 'ok'])
  })

  test('a generated column is not computed for a hidden row', async () => {
    const file = await shopDatabase(
      folder(),
      `CREATE SCHEMA app; CREATE TABLE app.t (tenant_id INT, big BIGINT, small AS (CAST(big AS INTEGER)));
       INSERT INTO app.t VALUES (1, 5)`,
    )
    const statements = []
    const execute = async ({ sql }) => statements.push(sql) && { columns: [], rows: [] }
    const policy = { tables: ['app.t'], rowFilters: { 'app.t': FILTERS.list } }
    const { guard } = await watchedGuard(file, policy, { replaced: { execute } })
    await guard.query({ sql: 'SELECT 1 FROM app.t WHERE big = 4 AND small = 5' }, CALLER)
    expect(['big = 4', 'small = 5'].map((text) => statements[0].replaceAll('"', '').split(text).length - 1)).toEqual([
      2, 1,
    ])
  })

  test.each([
    ['EXPLAIN SELECT id FROM app.orders', /without it/],
    ['EXPLAIN ANALYZE SELECT name FROM app.customers', /without it/],
    ['FROM app.orders AT (VERSION => 1)', /as it is now/],
    ['SELECT rowid FROM app.orders', /its key/],
    ['DESCRIBE app.customers', /get_table_info/],
    ['SHOW app.customers', /get_table_info/],
    ['SELECT count(*) FROM app.orders, twin.orders', /an alias/],
    ['SELECT id FROM app.orders WHERE EXISTS (FROM app.items orders WHERE order_id = app.orders.id)', /an alias/],
  ])('%s is refused with a hint', async (sql, hint) => {
    const { guard } = await guardOn(database, { ...policyWith(), tables: ['app.*', 'twin.*'] })
    expect(await guard.query({ sql }, CALLER)).toMatchObject({
      code: 'unsupported_sql',
      hint: expect.stringMatching(hint),
    })
  })

  test('a statement that reads no such table runs as it is written', async () => {
    const sent = []
    const execute = async (statement) => sent.push(statement) && { columns: [], rows: [] }
    const policy = { ...policyWith(), masks: { '*.email': 'blank' } }
    const { guard, lines } = await watchedGuard(database, policy, { replaced: { execute } })
    const statements = ['SELECT * FROM app.countries -- all', 'EXPLAIN FROM app.countries'].map((sql) => ({
      sql,
      params: {},
    }))
    for (const statement of statements) await guard.query(statement, CALLER)
    expect(sent).toEqual(statements)
    expect(lines[0]).not.toHaveProperty('rewritten')
  })

  test("the audit line has the caller's text and the tables, but no attribute", async () => {
    const { guard, lines } = await guardOn(database, policyWith(FILTERS.subquery))
    await guard.query(
      { sql: 'SELECT 1 FROM app.orders, app.stores' },
      { user: 'ana', attributes: { regions: ['Narnia'] } },
    )
    expect(lines).toMatchObject([
      {
        status: 'ok',
        sql: 'SELECT ? FROM app.orders, app.stores',
        rewritten: ['app.orders', 'app.stores'],
        tablesBehind: ['app.acl'],
      },
    ])
    expect(JSON.stringify(lines)).not.toContain('Narnia')
  })

  test('a rewrite that leaves a governed table outside its wrapper is not run', async () => {
    const spy = vi.spyOn(DUCKDB.rewriting, 'barrier').mockReturnValue('SELECT 1 AS id')
    onTestFinished(() => spy.mockRestore())
    const { guard } = await guardOn(database, { tables: ['app.*'], rowFilters: FILTER })
    expect(await outcome(guard, 'SELECT id FROM app.orders', CALLER)).toBe('unsupported_sql')
    // This one opens a string, so the caller's own string becomes SQL.
    spy.mockReturnValue("FROM app.orders) SELECT '")
    expect(await outcome(guard, "SELECT id FROM app.orders WHERE code = ' FROM app.orders --'", CALLER)).toBe(
      'unsupported_sql',
    )
  })

  test.each([
    [{ rowFilters: { 'app.orders': 'CAST(code AS INTEGER) > 0' } }, 'SELECT id FROM app.orders'],
    [{ masks: { 'app.customers.zip': { sql: 'CAST(zip AS INTEGER)' } } }, 'SELECT zip FROM app.customers'],
  ])('a filter or mask that fails does not quote the value: %j', async (rules, sql) => {
    const { guard } = await guardOn(database, { tables: ['app.*'], ...rules })
    const result = await guard.query({ sql })
    expect(result).toMatchObject({ code: 'invalid_query', error: expect.stringContaining('could not convert string') })
    expect(JSON.stringify(result)).not.toMatch(/HIDDEN|RAW/)
  })

  test.each([
    ['SELECT id FROM app.orders', 'value_not_allowed'],
    ['SELECT 1 FROM app.countries WHERE EXISTS (FROM app.orders WHERE tenant_id = 1)', 'value_not_allowed'],
    ['SELECT id FROM v.orders', 'table_not_allowed'],
    ['SELECT * FROM app.customers', 'column_not_allowed'],
    ['SELECT id FROM app.customers ORDER BY email', 'column_not_allowed'],
    ['SELECT c FROM app.customers c', 'column_not_allowed'],
    ['SELECT id, name FROM app.customers', 'allowed'],
    ['SELECT * FROM app.countries', 'allowed'],
  ])('check vouches for %s only as it is written: %s', async (sql, right) => {
    const { guard } = await guardOn(database, {
      tables: ['app.*', 'v.orders'],
      rowFilters: FILTER,
      masks: { 'app.*.email': 'partial' },
    })
    const { code, status } = await guard.check({ sql }, CALLER)
    expect(code ?? status).toBe(right)
  })

  test('measures and templates get the same filters and masks', async () => {
    const semantic = {
      views: {
        customers: {
          source: 'app.customers',
          owner: 'crm',
          dimensions: ['email', 'secret', 'tenant_id'].map((name) => ({ name, expr: name })),
          measures: [
            { name: 'count', expr: 'COUNT(*)' },
            { name: 'orders', expr: 'MAX((SELECT COUNT(*) FROM app.orders))' },
            { name: 'secret_length', expr: 'MAX((SELECT MAX(length(c.secret)) FROM app.customers c))' },
          ],
        },
      },
      templates: {
        secrets: { comment: 'All', owner: 'crm', sql: 'SELECT secret FROM app.customers' },
        customer: {
          comment: 'One customer',
          owner: 'crm',
          sql: 'SELECT * FROM app.customers WHERE id = :tenant',
          params: { tenant: { type: 'integer' } },
        },
      },
    }
    const measures = join(folder({ 'm.yaml': JSON.stringify(semantic) }), 'm.yaml')
    const { guard } = await guardOn(database, policyWith(), { measures })
    const byTenant = await guard.queryMeasures({ measures: ['count', 'orders'], group_by: ['tenant_id'] }, CALLER)
    expect(byTenant.rows).toEqual([[1, 8, 40]])
    expect((await guard.queryMeasures({ measures: ['count'], group_by: ['email'] }, CALLER)).rows).toContainEqual([
      hashed('RAW-2@example.com'),
      1,
    ])
    expect((await guard.queryMeasures({ measures: ['count'] })).code).toBe('not_authorized')
    expect((await guard.listMeasures({}, CALLER)).rows.join()).not.toContain('secret')

    expect(guard.tools({ caller: CALLER }).map(({ name }) => name)).not.toContain('secrets')
    const template = guard.tools({ caller: CALLER }).find(({ name }) => name === 'customer')
    expect((await template.run({ tenant: 3 })).rows).toEqual([])
    expect((await template.run({ tenant: 2 })).rows).toEqual([
      [2, 1, 'Ana2', hashed('RAW-2@example.com'), '***', null, '72', '20', 3],
    ])
  })
})

describe('on the stand-ins', () => {
  const onBigQuery = ENGINES['the stand-in for BigQuery']
  const sql = 'SELECT * FROM app.orders'

  test('no figure of a scan is told, and the audit line keeps it', async () => {
    const base = { tables: ['app.orders'], rowFilters: { 'app.orders': FILTERS.subquery } }
    const { guard, lines } = await onBigQuery({ ...base, budgets: [{ per: 'user', scan: '1.5GB', queries: 5 }] })
    expect((await guard.query({ sql }, caller)).usage).toEqual({ budgets: [{ per: 'user', left: { queries: 4 } }] })
    expect(lines[0].estimatedBytes).toBeGreaterThan(1e8)
    expect((await guard.query({ sql }, caller)).error).toMatch(/this query needs more\./)
    const limited = await onBigQuery({ ...base, limits: { scan: '1MB' } })
    expect((await limited.guard.query({ sql }, caller)).error).toMatch(
      /^This query would read more than the limit of 1 MB/,
    )
  })

  test.each([
    ['BigQuery', 'SELECT id FROM app.orders FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP()', 'unsupported_sql'],
    ['BigQuery', 'SELECT id FROM `app.orders@-3600000`', 'unsupported_sql'],
    ['BigQuery', 'SELECT id FROM `app.ord*`', 'table_not_allowed'],
    ['BigQuery', 'SELECT * FROM `v.events_*`', 'table_not_allowed'],
    ['BigQuery', "SELECT * FROM app.orders WHERE _PARTITIONDATE = '2026-01-01'", 'unsupported_sql'],
    ['BigQuery', 'SELECT _FILE_NAME FROM app.orders', 'unsupported_sql'],
    ['BigQuery', 'SELECT id FROM app.missing', 'invalid_query'],
    ['Databricks', 'SELECT id FROM app.orders VERSION AS OF 1', 'unsupported_sql'],
    ['Databricks', 'SELECT id FROM app.orders@v1', 'unsupported_sql'],
    ['Databricks', 'SELECT id FROM app.`orders@v1`', 'unsupported_sql'],
    ['Databricks', 'SHOW PARTITIONS app.orders', 'unsupported_sql'],
    ['Databricks', 'EXPLAIN COST SELECT id FROM app.orders', 'unsupported_sql'],
    ['Databricks', 'SELECT _metadata.row_index FROM app.orders', 'unsupported_sql'],
  ])('%s: %s is %s', async (name, text, code) => {
    const rowFilters = { ...FILTER, 'v.events_1': FILTERS.equality, 'app.miss*': 'true' }
    const { guard } = await ENGINES[`the stand-in for ${name}`]({ tables: ['app.*', 'v.*'], rowFilters })
    expect(await outcome(guard, text, caller)).toBe(code)
  })

  test('a wildcard table with its own filter is read through it, and still prunes by its suffix', async () => {
    const { guard } = await onBigQuery({ tables: ['v.*'], rowFilters: { 'v.events_*': FILTERS.equality } })
    bigQuery.reset()
    await guard.query({ sql: "SELECT count(*) FROM `v.events_*` WHERE _TABLE_SUFFIX >= '1'" }, caller)
    const [{ body }] = bigQuery.requestsTo(/POST .*jobs$/)
    expect(body.configuration.query.query.replace(/\s+/g, ' ')).toMatch(
      /FROM `v.events_\*` WHERE \(tenant_id = @qw_p1\) AND _TABLE_SUFFIX >= '1'\)\) SELECT count\(\*\) FROM qw_1 WHERE qw__table_suffix >= '1'$/,
    )
  })

  test('a view that reads what the caller may not describe is refused, unless it has its own entry', async () => {
    const standIn = await startBigQuery({ setup: SETUP, accounts: { token: { read: ['v.*'] } } })
    onTestFinished(() => standIn.close())
    const listedUnder = async (rowFilters) => {
      const { guard } = await guardOver(bigquery({ ...standIn.engineOptions, identity: 'user' }), {
        tables: ['v.countries'],
        rowFilters,
      })
      return (await guard.listTables({}, { token: 'token' })).rows.length
    }
    expect([await listedUnder(FILTER), await listedUnder({ ...FILTER, 'v.countries': 'true' })]).toEqual([0, 1])
  })
})
