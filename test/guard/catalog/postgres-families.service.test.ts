import { describe, expect, test } from 'vitest'
import { useServer } from '../../engines/postgres/harness.js'
import { catalogClock, operatorLog, outcome, outcomesOf } from '../../support/catalog.js'
import { queryward } from '../../support/command.js'
import { scratch } from '../../support/shop.js'

const folder = scratch()
const server = useServer('SELECT 1')

const PARTITIONS = `
  CREATE TABLE shop.logins (id int, yr int, secret text) PARTITION BY LIST (yr);
  CREATE TABLE shop.logins_old PARTITION OF shop.logins FOR VALUES IN (1) PARTITION BY HASH (id);
  CREATE TABLE shop.leaf PARTITION OF shop.logins_old FOR VALUES WITH (MODULUS 1, REMAINDER 0);
  CREATE TABLE shop.sibling PARTITION OF shop.logins FOR VALUES IN (2);`
const CHILDREN = `
  CREATE TABLE shop.logins (id int, yr int, secret text);
  CREATE TABLE shop.logins_old () INHERITS (shop.logins);
  CREATE TABLE shop.leaf () INHERITS (shop.logins_old);
  CREATE TABLE shop.sibling () INHERITS (shop.logins);`
const EXACT = ['shop.logins', 'shop.logins_old', 'shop.leaf', 'shop.sibling']

describe.each([
  ['partitions named exactly', PARTITIONS, EXACT],
  ['partitions under a pattern', PARTITIONS, ['shop.*']],
  ['children named exactly', CHILDREN, EXACT],
  ['children under a pattern', CHILDREN, ['shop.*']],
])('%s', (_, setUp, tables) => {
  const guardWith = async (denials) => (await (await server.shop(setUp)).guardWith({ tables, ...denials })).guard

  test.each(['shop.logins.secret', 'shop.logins_o*.secret'])('share the denial of %s', async (column) => {
    const guard = await guardWith({ denyColumns: [column] })
    const expected = {
      'SELECT secret FROM shop.leaf': 'column_not_allowed',
      'SELECT * FROM shop.leaf': 'column_not_allowed',
      'SELECT secret FROM shop.logins': 'column_not_allowed',
      'SELECT id FROM shop.leaf': 'ok',
    }
    expect(await outcomesOf(guard, expected)).toEqual(expected)
    expect((await guard.getTableInfo({ table: 'shop.leaf' })).rows.map(([name]) => name)).toEqual(['id', 'yr'])
  })

  test('pass a denial up to the tables that show their rows, and not to a sibling', async () => {
    const guard = await guardWith({ denyColumns: ['shop.leaf.secret'] })
    const expected = {
      'SELECT secret FROM shop.logins': 'column_not_allowed',
      'SELECT l FROM shop.logins_old l': 'column_not_allowed',
      'SELECT id FROM shop.logins': 'ok',
      'SELECT secret FROM shop.sibling': 'ok',
    }
    expect(await outcomesOf(guard, expected)).toEqual(expected)
  })

  test.each([
    ['shop.logins', 'shop.leaf'],
    ['shop.leaf', 'shop.logins'],
  ])('denied values or all of %s hold on %s', async (denied, read) => {
    const values = await guardWith({ denyValues: [{ column: `${denied}.secret`, values: ['x'] }] })
    expect(await outcome(values, `SELECT id FROM ${read}`)).toBe('value_not_allowed')
    const whole = await guardWith({ denyTables: [denied] })
    expect(await outcome(whole, `SELECT id FROM ${read}`)).toBe('table_not_allowed')
    expect((await whole.listTables()).rows.flat()).not.toContain(read)
  })
})

test('a pattern that matches a partition does not open a parent that the policy leaves out', async () => {
  const shop = await server.shop(`CREATE TABLE hr.pay (n int) PARTITION BY LIST (n);
    CREATE TABLE shop.pay_1 PARTITION OF hr.pay FOR VALUES IN (1)`)
  expect(await outcome((await shop.guardWith({ tables: ['shop.*'] })).guard, 'TABLE shop.pay_1')).toBe(
    'table_not_allowed',
  )
  expect(await outcome((await shop.guardWith({ tables: ['shop.pay_1'] })).guard, 'TABLE shop.pay_1')).toBe('ok')
})

test("a view under a pattern cannot read a partition's denied column", async () => {
  const shop = await server.shop(`${PARTITIONS} CREATE VIEW shop.keys AS SELECT secret AS k FROM shop.leaf`)
  const { guard } = await shop.guardWith({ tables: ['shop.*'], denyColumns: ['shop.logins.secret'] })
  expect(await outcome(guard, 'SELECT k FROM shop.keys')).toBe('column_not_allowed')
})

test('a table that is attached later gains the denial, and one that is detached keeps it', async () => {
  const pass = catalogClock()
  const shop = await server.shop(`${PARTITIONS} CREATE TABLE shop.later (LIKE shop.logins)`)
  const { guard } = await shop.guardWith({ tables: [...EXACT, 'shop.later'], denyColumns: ['shop.logins.secret'] })
  expect(await outcome(guard, 'SELECT secret FROM shop.later')).toBe('ok')
  await shop.run(`ALTER TABLE shop.logins ATTACH PARTITION shop.later FOR VALUES IN (3);
    ALTER TABLE shop.logins DETACH PARTITION shop.sibling`)
  pass(10)
  expect(await outcome(guard, 'SELECT secret FROM shop.later')).toBe('column_not_allowed')
  expect(await outcome(guard, 'SELECT secret FROM shop.sibling')).toBe('column_not_allowed')
})

test.each([
  ['RENAME TO archive', 'SELECT secret FROM shop.archive', 'column_not_allowed'],
  ['RENAME secret TO kept', 'SELECT kept FROM shop.sibling', 'unavailable'],
])('a detached partition keeps the denial after %s', async (change, sql, expected) => {
  const pass = catalogClock()
  operatorLog()
  const shop = await server.shop(PARTITIONS)
  const { guard } = await shop.guardWith({ tables: ['shop.*'], denyColumns: ['shop.logins.secret'] })
  await shop.run(`ALTER TABLE shop.logins DETACH PARTITION shop.sibling; ALTER TABLE shop.sibling ${change}`)
  pass(10)
  expect(await outcome(guard, sql)).toBe(expected)
})

test("a measure on a partition leaves out the rows that its parent's denial hides", async () => {
  const shop = await server.shop(`${PARTITIONS} INSERT INTO shop.logins VALUES (1, 2, 'x'), (2, 2, 'y')`)
  const text = 'views: { logins: { source: shop.sibling, owner: it, measures: [{ name: n, expr: "count(*)" }] } }'
  const policy = { tables: EXACT, denyValues: [{ column: 'shop.logins.secret', values: ['x'] }] }
  const { guard } = await shop.guardWith(policy, {}, { measures: `${folder({ 'm.yaml': text })}/m.yaml` })
  expect(await guard.queryMeasures({ measures: ['n'] })).toMatchObject({ rows: [[1]] })
})

describe.each([
  [
    'a key',
    `CREATE TABLE shop.visits (id int, diagnosis text) PARTITION BY LIST (diagnosis);
    CREATE TABLE shop.visits_flu PARTITION OF shop.visits FOR VALUES IN ('flu')`,
  ],
  [
    'an expression in a key',
    `CREATE TABLE shop.visits (id int, diagnosis text) PARTITION BY LIST (lower(diagnosis));
    CREATE TABLE shop.visits_flu PARTITION OF shop.visits FOR VALUES IN ('flu')`,
  ],
  [
    'a key of the second level',
    `CREATE TABLE shop.visits (id int, diagnosis text) PARTITION BY LIST (id);
    CREATE TABLE shop.visits_1 PARTITION OF shop.visits FOR VALUES IN (1) PARTITION BY LIST (diagnosis);
    CREATE TABLE shop.visits_flu PARTITION OF shop.visits_1 FOR VALUES IN ('flu')`,
  ],
  [
    "a child's CHECK",
    `CREATE TABLE shop.visits (id int, diagnosis text);
    CREATE TABLE shop.visits_flu (CHECK (diagnosis = 'flu')) INHERITS (shop.visits)`,
  ],
])('a denied column in %s', (_, setUp) => {
  test("is not given away by a row's partition", async () => {
    const shop = await server.shop(`${setUp}; CREATE VIEW shop.ids AS SELECT id FROM shop.visits`)
    const { guard } = await shop.guardWith({
      tables: ['shop.*', 'shop.visits_flu', 'shop.ids'],
      denyColumns: ['shop.visits.diagnosis'],
    })
    const expected = {
      'SELECT id FROM shop.visits': 'ok',
      'SELECT v.tableoid FROM shop.visits v': 'column_not_allowed',
      'SELECT count(*) FROM shop.visits GROUP BY tableoid': 'column_not_allowed',
      'EXPLAIN ANALYZE SELECT id FROM shop.visits WHERE id = 1': 'column_not_allowed',
      'EXPLAIN SELECT id FROM shop.visits': 'column_not_allowed',
      'EXPLAIN SELECT id FROM shop.ids': 'column_not_allowed',
      'SELECT id FROM shop.visits_flu': 'table_not_allowed',
    }
    expect(await outcomesOf(guard, expected)).toEqual(expected)
    const shown = [
      await guard.listTables(),
      await guard.query({ sql: 'SELECT id FROM hr.salaries' }),
      await guard.query({ sql: 'SELECT id FROM shop.visits_fl' }),
    ]
    expect(JSON.stringify(shown)).not.toContain('flu')
  })
})

test("a child's CHECK that only rules out nulls is no key", async () => {
  const shop = await server.shop(`CREATE TABLE shop.visits (id int, diagnosis text);
    CREATE TABLE shop.visits_1 (CHECK (id < 10 AND diagnosis IS NOT NULL)) INHERITS (shop.visits)`)
  const { guard } = await shop.guardWith({ tables: ['shop.*'], denyColumns: ['shop.visits.diagnosis'] })
  expect(await outcome(guard, 'SELECT id FROM shop.visits_1')).toBe('ok')
})

test('no listing or hint names a partition whose key has denied values', async () => {
  const shop = await server.shop(PARTITIONS)
  const { guard } = await shop.guardWith({ tables: EXACT, denyValues: [{ column: 'shop.logins.yr', values: [2] }] })
  expect((await guard.listTables()).rows.map(([name]) => name)).toEqual(['shop.logins'])
  expect(JSON.stringify(await guard.query({ sql: 'TABLE hr.salaries' }))).not.toContain('sibling')
})

test('a plan is shown where the denied column is no key', async () => {
  const { guard } = await (await server.shop(PARTITIONS)).guardWith({
    tables: EXACT,
    denyColumns: ['shop.logins.secret'],
  })
  expect(await outcome(guard, 'EXPLAIN SELECT id FROM shop.logins')).toBe('ok')
})

test('init names a partitioned table, and not its partitions', async () => {
  const [shop, cwd] = [await server.shop(PARTITIONS), folder()]
  expect(await queryward(cwd, ['init', '--engine', 'postgres', '--url', shop.url])).toMatchObject({ status: 0 })
  const { lines } = JSON.parse((await queryward(cwd, ['policy', '--json'])).stdout).sources[0]
  const values = lines.map(({ value }) => value)
  expect(EXACT.filter((table) => values.includes(table))).toEqual(['shop.logins'])
})
