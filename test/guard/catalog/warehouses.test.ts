import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { bigquery } from '../../../src/engines/bigquery/index.js'
import { databricks } from '../../../src/engines/databricks/index.js'
import { startBigQuery } from '../../stand-ins/bigquery/index.js'
import { duckdbBackEnd } from '../../stand-ins/databricks/duckdb.mjs'
import { startDatabricks } from '../../stand-ins/databricks/index.mjs'
import { catalogClock, operatorLog, outcome, outcomesOf, SHOP, SHOP_POLICY } from '../../support/catalog.js'
import { guardOver } from '../../support/shop.js'

const STAND_INS = {
  async BigQuery(setup) {
    const standIn = await startBigQuery({ setup })
    const engine = bigquery({ ...standIn.engineOptions, identity: 'user' })
    return { standIn, engine, alter: standIn.run, caller: { token: 'token' } }
  },
  async Databricks(setup) {
    const backEnd = await duckdbBackEnd({ setup })
    const standIn = await startDatabricks(backEnd)
    const engine = databricks({ ...standIn.options, catalog: 'main' })
    return { standIn, engine, alter: backEnd.alter, caller: { token: 'token-a' } }
  },
}

async function open(start, policy, more = '') {
  const { standIn, engine, alter, caller } = await start(SHOP + more)
  onTestFinished(() => standIn.close())
  const { guard, lines } = await guardOver(engine, policy)
  return { guard, lines, standIn, alter, caller, ask: (sql) => outcome(guard, sql, caller) }
}

describe.each(Object.entries(STAND_INS))('the stand-in for %s', (_, start) => {
  test.each([
    ['RENAME email TO address', SHOP_POLICY.tables, 'shop.customers.email', 'SELECT address FROM shop.customers'],
    ['RENAME email TO address', ['shop.*'], 'shop.*.email', 'SELECT address FROM shop.customers'],
    ['RENAME TO clients', ['shop.*'], 'shop.customers.email', 'SELECT email FROM shop.clients'],
  ])('stops queries after %s under %j', async (change, tables, column, sql) => {
    const [pass, told] = [catalogClock(), operatorLog()]
    const { ask, alter } = await open(start, { tables, denyColumns: [column] })
    expect(await ask('SELECT id FROM shop.customers')).toBe('ok')
    await alter(`ALTER TABLE shop.customers ${change}`)
    pass(10)
    expect(await ask(sql)).toBe('unavailable')
    expect(told()).toContain('shop.customers')
    expect(await ask('SELECT id FROM shop.orders')).toBe('ok')
  })

  test('stops a query on a denied table under a new name, though no call ever read the table', async () => {
    const pass = catalogClock()
    operatorLog()
    const { ask, alter } = await open(start, { tables: ['shop.*'], denyTables: ['shop.customers'] })
    expect(await ask('SELECT id FROM shop.orders')).toBe('ok')
    await alter('ALTER TABLE shop.customers RENAME TO clients')
    pass(10)
    expect(await ask('SELECT email FROM shop.clients')).toBe('unavailable')
    expect(await ask('SELECT id FROM shop.stores')).toBe('ok')
  })

  test('stops a query on a table that was renamed before the first call', async () => {
    operatorLog()
    const { ask } = await open(
      start,
      { ...SHOP_POLICY, tables: ['shop.*'] },
      'ALTER TABLE shop.customers RENAME TO clients',
    )
    expect(await ask('SELECT email FROM shop.clients')).toBe('unavailable')
  })

  test('stops a query on a renamed table though a view has taken its old name', async () => {
    const pass = catalogClock()
    operatorLog()
    const { ask, alter } = await open(start, { ...SHOP_POLICY, tables: ['shop.*'] })
    expect(await ask('SELECT id FROM shop.customers')).toBe('ok')
    await alter(
      'ALTER TABLE shop.customers RENAME TO clients; CREATE VIEW shop.customers AS SELECT * FROM shop.clients',
    )
    pass(10)
    expect(await ask('SELECT email FROM shop.clients')).toBe('unavailable')
  })

  test('describes no renamed column, even before the cache has expired', async () => {
    operatorLog()
    const { guard, caller, ask, alter } = await open(start, SHOP_POLICY)
    expect(await ask('SELECT id FROM shop.customers')).toBe('ok')
    await alter('ALTER TABLE shop.customers RENAME email TO address')
    expect(await guard.getTableInfo({ table: 'shop.customers' }, caller)).toMatchObject({ code: 'unavailable' })
  })

  test("never judges one user by what another's token was shown", async () => {
    operatorLog()
    const { guard, ask, alter } = await open(start, SHOP_POLICY)
    expect(await ask('SELECT id FROM shop.customers')).toBe('ok')
    await alter('ALTER TABLE shop.customers RENAME email TO address')
    expect(await outcome(guard, 'SELECT id FROM shop.customers', { token: 'token-b' })).toBe('unavailable')
  })

  test('judges by the real columns', async () => {
    const { guard, caller } = await open(start, { tables: ['shop.*'], denyColumns: ['shop.*.email'] })
    const expected = {
      'SELECT * FROM shop.orders': 'ok',
      'SELECT * FROM shop.customers': 'column_not_allowed',
      "SELECT * FROM shop.orders FOR SYSTEM_TIME AS OF '2026-01-01'": 'column_not_allowed',
      'SELECT c.other FROM shop.customers c': 'column_not_allowed',
      'SELECT c.NAME FROM shop.customers c': 'ok',
    }
    expect(await outcomesOf(guard, expected, caller)).toEqual(expected)
  })

  test('sends no more requests for a table with a denied column than for another', async () => {
    vi.useFakeTimers({ toFake: ['performance'] })
    onTestFinished(() => void vi.useRealTimers())
    const { ask, standIn } = await open(start, SHOP_POLICY)
    await ask('SELECT id FROM shop.customers')
    const requestsFor = async (table) => {
      standIn.reset()
      expect(await ask(`SELECT t.id FROM ${table} t`)).toBe('ok')
      // How often Databricks is polled for a statement depends on timing.
      return standIn.requests.filter(({ method, path }) => !(method === 'GET' && /\/statements\/[^/]+$/.test(path)))
        .length
    }
    expect(await requestsFor('shop.customers')).toBe(await requestsFor('shop.orders'))
  })

  test('lists only what can be read, and no denied value', async () => {
    const policy = {
      tables: ['shop.*'],
      denyTables: ['shop.orders'],
      denyValues: [{ column: 'shop.stores.name', values: ['Harbour'] }],
    }
    const { guard, caller } = await open(start, policy, "COMMENT ON TABLE shop.stores IS 'Not Harbour'")
    expect((await guard.listTables({}, caller)).rows.map(([name]) => name)).toEqual(['shop.customers', 'shop.stores'])
    expect(await guard.getTableInfo({ table: 'shop.stores' }, caller)).toMatchObject({ comment: 'Not [hidden]' })
  })
})

test('on Databricks, _metadata is refused unless it is a real column', async () => {
  const { ask } = await open(STAND_INS.Databricks, { tables: ['shop.*'] }, 'CREATE TABLE shop.own (_metadata TEXT)')
  expect(await ask('SELECT _metadata.file_path FROM shop.orders')).toBe('column_not_allowed')
  expect(await ask('SELECT _metadata FROM shop.own')).toBe('ok')
})

test('no pattern admits or lists a backing table of Databricks', async () => {
  const backing = [
    '__materialization_mat_0a1b2c3d_4e5f_sales_1',
    'event_log_0a1b2c3d_4e5f_6a7b_8c9d_0e1f2a3b4c5d',
    'event_log_01234567_1234_4123_8123_012345678901',
  ]
  const ordinary = ['event_log', 'event_log_20260101', 'event_log_20260101_de', 'event_log_archive']
  const setUp = [...backing, ...ordinary].map((table) => `CREATE TABLE shop.${table} (id INT)`).join(';')
  const { guard, caller, ask } = await open(
    STAND_INS.Databricks,
    { tables: ['*', 'shop.event_log_*', 'shop.__*'] },
    setUp,
  )
  const listed = (await guard.listTables({}, caller)).rows.map(([name]) => name)
  for (const table of [...backing, ...ordinary]) {
    const isOrdinary = ordinary.includes(table)
    expect(await ask(`SELECT id FROM shop.\`${table.toUpperCase()}\``)).toBe(isOrdinary ? 'ok' : 'table_not_allowed')
    expect(listed.includes(`shop.${table}`)).toBe(isOrdinary)
  }
})
