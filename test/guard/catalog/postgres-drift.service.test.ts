import { describe, expect, test, vi } from 'vitest'
import { internalsOf } from '../../../src/guard/guard.js'
import { useServer } from '../../engines/postgres/harness.js'
import { startProxy } from '../../engines/postgres/proxy.js'
import { catalogClock, operatorLog, outcome, outcomesOf, SHOP_POLICY } from '../../support/catalog.js'

const server = useServer('CREATE ROLE drifter IN ROLE pg_read_all_data')
const WILDCARD = { ...SHOP_POLICY, tables: ['shop.*'] }
const RENAME_COLUMN = 'ALTER TABLE shop.customers RENAME email TO address'
const RENAME_TABLE = 'ALTER TABLE shop.customers RENAME TO clients'

describe.each([
  ['service', {}],
  ['user', { user: 'drifter' }],
])('with the identity %s', (identity, caller) => {
  /** A guard that has served a call, and whose database has then changed ten seconds ago. */
  async function changedBy(change, policy) {
    const [pass, told] = [catalogClock(), operatorLog()]
    const shop = await server.shop()
    const { guard, lines } = await shop.guardWith(policy, { identity })
    expect(await outcome(guard, 'SELECT id FROM shop.orders', caller)).toBe('ok')
    await shop.run(change)
    pass(10)
    return { guard, lines, told, shop, pass }
  }

  test.each([
    ['a column is renamed', RENAME_COLUMN, SHOP_POLICY, 'SELECT address FROM shop.customers', /renamed to address/],
    [
      'a column is renamed, and another takes its name',
      `${RENAME_COLUMN}; ALTER TABLE shop.customers ADD email text`,
      SHOP_POLICY,
      'SELECT address FROM shop.customers',
      /renamed to address/,
    ],
    [
      'a column that a pattern denies is renamed',
      RENAME_COLUMN,
      { tables: ['shop.*'], denyColumns: ['*.email'] },
      'SELECT * FROM shop.customers',
      /renamed to address/,
    ],
    [
      'a table is rebuilt with another name for the column',
      `CREATE TABLE shop.next AS SELECT id, email AS address FROM shop.customers;
      DROP TABLE shop.customers; ALTER TABLE shop.next RENAME TO customers`,
      SHOP_POLICY,
      'SELECT address FROM shop.customers',
      /no longer has that column/,
    ],
    ['a table is renamed', RENAME_TABLE, WILDCARD, 'SELECT email FROM shop.clients', /renamed to shop.clients/],
    [
      'a table is renamed, and a new one takes its name',
      `${RENAME_TABLE}; CREATE TABLE shop.customers (LIKE shop.clients)`,
      WILDCARD,
      'SELECT email FROM shop.clients',
      /renamed to shop.clients/,
    ],
    [
      'a table is renamed behind a view',
      `${RENAME_TABLE}; CREATE VIEW shop.contacts AS SELECT email AS contact FROM shop.clients`,
      WILDCARD,
      'SELECT contact FROM shop.contacts',
      /renamed to shop.clients/,
    ],
    [
      'a table takes the name of an allowed one',
      'DROP TABLE shop.stores; ALTER TABLE shop.customers RENAME TO stores',
      SHOP_POLICY,
      'SELECT email FROM shop.stores',
      /renamed to shop.stores/,
    ],
    [
      'a table is copied and dropped',
      'CREATE TABLE shop.clients AS TABLE shop.customers; DROP TABLE shop.customers',
      WILDCARD,
      'SELECT email FROM shop.clients',
      /no such table|under a new name/,
    ],
    [
      'a table and its column are both renamed',
      `${RENAME_COLUMN}; ${RENAME_TABLE}`,
      { tables: ['shop.*'], denyColumns: ['*.email'] },
      'SELECT address FROM shop.clients',
      /renamed to address/,
    ],
    [
      'a denied table moves to another schema',
      'ALTER TABLE hr.salaries SET SCHEMA shop',
      { tables: ['*'], denyTables: ['hr.*'] },
      'SELECT amount FROM shop.salaries',
      /renamed to shop.salaries/,
    ],
    [
      'a table with denied values is renamed',
      RENAME_TABLE,
      { tables: ['shop.*'], denyValues: [{ column: 'shop.customers.country', values: ['FR'] }] },
      'SELECT country FROM shop.clients',
      /renamed to shop.clients/,
    ],
  ])('queries stop, and the operator is told, after %s', async (_, change, policy, sql, news) => {
    const { guard, lines, told } = await changedBy(change, policy)
    const result = await guard.query({ sql }, caller)
    expect(result).toMatchObject({ code: 'unavailable', hint: expect.stringContaining('operator') })
    expect(lines.at(-1).rule).toMatch(/^deny/)
    expect(told()).toMatch(news)
    expect(await outcome(guard, 'SELECT id FROM shop.orders', caller)).toBe('ok')
  })

  test('no description or hint offers the renamed column, and queries resume once it is renamed back', async () => {
    const { guard, shop, pass } = await changedBy(RENAME_COLUMN, SHOP_POLICY)
    const answers = [
      await guard.getTableInfo({ table: 'shop.customers' }, caller),
      await guard.query({ sql: 'SELECT * FROM shop.customers' }, caller),
      await guard.check({ sql: 'SELECT c.adress FROM shop.customers c' }, caller),
    ]
    expect(JSON.stringify(answers)).not.toContain('address')
    await shop.run('ALTER TABLE shop.customers RENAME address TO email')
    pass(10)
    expect(await outcome(guard, 'SELECT id FROM shop.customers', caller)).toBe('ok')
  })

  test('ordinary changes stop nothing', async () => {
    const { guard, told } = await changedBy(
      `ALTER TABLE shop.customers RENAME country TO land; ALTER TABLE shop.stores RENAME TO shops;
      CREATE TABLE shop.next AS TABLE shop.customers; DROP TABLE shop.customers; ALTER TABLE shop.next RENAME TO customers;
      CREATE TABLE shop.suppliers (id int, email text)`,
      WILDCARD,
    )
    const expected = {
      'SELECT land FROM shop.customers': 'ok',
      'SELECT email FROM shop.customers': 'column_not_allowed',
      'SELECT * FROM shop.shops': 'ok',
      'SELECT email FROM shop.suppliers': 'ok',
    }
    expect(await outcomesOf(guard, expected, caller)).toEqual(expected)
    expect(told()).toBe('')
  })

  test.each([
    ['is dropped', 'DROP TABLE shop.customers'],
    [
      'becomes a view',
      'ALTER TABLE shop.customers SET SCHEMA hr; CREATE VIEW shop.customers AS SELECT * FROM hr.customers',
    ],
  ])('a new table with other columns is not stopped when a table with a denial %s', async (_, change) => {
    const { guard } = await changedBy(`${change}; CREATE TABLE shop.refunds (day date, total int)`, WILDCARD)
    expect(await outcome(guard, 'SELECT total FROM shop.refunds', caller)).toBe('ok')
  })

  test('a column whose type was changed through a copy is followed under its new id', async () => {
    const { guard, shop, pass } = await changedBy(
      'ALTER TABLE shop.customers ADD next varchar; ALTER TABLE shop.customers DROP email; ALTER TABLE shop.customers RENAME next TO email',
      SHOP_POLICY,
    )
    expect(await outcome(guard, 'SELECT id FROM shop.customers', caller)).toBe('ok')
    await shop.run(`${RENAME_COLUMN}; ALTER TABLE shop.customers ADD email text`)
    pass(10)
    expect(await outcome(guard, 'SELECT address FROM shop.customers', caller)).toBe('unavailable')
  })

  test('a caller to whom the denial does not apply is not stopped', async () => {
    const rules = [{ unless: ['privacy'], denyColumns: ['shop.customers.email'] }]
    const { guard } = await changedBy(RENAME_COLUMN, { tables: ['shop.*'], rules })
    const sql = 'SELECT address FROM shop.customers'
    expect(await outcome(guard, sql, { ...caller, groups: ['privacy'] })).toBe('ok')
    expect(await outcome(guard, sql, caller)).toBe('unavailable')
  })
})

test('the operator is told with no call, and only once', async () => {
  const [shop, told] = [await server.shop(), operatorLog()]
  const { guard } = await shop.guardWith(SHOP_POLICY)
  await shop.run(RENAME_COLUMN)
  await vi.waitUntil(told, { timeout: 60_000 })
  expect(await outcome(guard, 'SELECT address FROM shop.customers')).toBe('unavailable')
  expect(told().split('\n')).toEqual([expect.stringContaining('shop.customers.email')])
})

test('a table that comes under a pattern later is followed, though no call has read it', async () => {
  const [shop, told] = [await server.shop(), operatorLog()]
  const { guard } = await shop.guardWith({ tables: ['shop.*'], denyColumns: ['*.email'] })
  await shop.run('CREATE TABLE shop.leads (id int, email text)')
  await vi.waitUntil(() => internalsOf(guard).frame.source.catalog.lastKnown([shop.name, 'shop', 'leads']), 60_000)
  await shop.run('ALTER TABLE shop.leads RENAME email TO address')
  expect(await outcome(guard, 'SELECT address FROM shop.leads')).toBe('unavailable')
  expect(told()).toContain('renamed to address')
})

test('the usual call takes no more round trips with a denial than with none', async () => {
  // With the clocks stopped, no poll runs and no entry ages.
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
  const shop = await server.shop()
  async function roundTrips(policy) {
    const proxy = await startProxy(server)
    const { guard } = await shop.guardWith(policy, { url: proxy.url.replace(/\w+$/, shop.name) })
    const ask = () => outcome(guard, 'SELECT c.name FROM shop.customers c JOIN shop.orders o USING (id)')
    await ask()
    proxy.roundTrips = 0
    expect(await ask()).toBe('ok')
    return proxy.roundTrips
  }
  try {
    expect(await roundTrips(SHOP_POLICY)).toBe(await roundTrips({ tables: SHOP_POLICY.tables }))
    expect(await roundTrips(WILDCARD)).toBe(await roundTrips({ tables: WILDCARD.tables }))
  } finally {
    vi.useRealTimers()
  }
})
