// How row filters and masks are written and combined, and what a caller must bring.
import { describe, expect, test } from 'vitest'
import { operatorLog, outcome } from '../support/catalog.js'
import { guardOn, scratch, shopDatabase, watchedGuard } from '../support/shop.js'
import { CALLER, hashed, MASK_KEY, policyWith, setUp } from './tenants.js'

const UUID = '6f1c0d52-3b1e-4c57-9a55-0d2f6f3f1a10'
const folder = scratch()
const database = await shopDatabase(
  folder(),
  [
    ...setUp(),
    'CREATE SCHEMA crm',
    "CREATE TABLE crm.leads AS SELECT * FROM (VALUES (1, '7', 'a@x.io', 1234567), (2, '007', 'b@x.io', 1), (3, 'o''k', NULL, 2)) t(id, tenant, email, pin)",
    "CREATE TABLE crm.calls AS SELECT '7' AS tenant, 'a@x.io' AS email",
    "CREATE TABLE crm.notes AS SELECT '7' AS tenant",
    `CREATE TABLE app.keys AS SELECT '${UUID}'::UUID AS owner, true AS is_live, DATE '2026-01-31' AS day`,
    "CREATE TABLE members AS SELECT 'ana' AS login, 2 AS id",
  ].join(';'),
)
const APP = { tables: ['app.*'] }
const CRM = { tables: ['crm.*'] }

async function ask(policy, sql, caller = CALLER) {
  const { guard } = await guardOn(database, policy)
  const { rows, code } = await guard.query({ sql }, caller)
  return code ?? rows
}

describe('attributes', () => {
  const stores = (condition, regions) =>
    ask({ ...APP, rowFilters: { 'app.stores': condition } }, 'SELECT count(*) FROM app.stores', {
      attributes: { regions },
    })

  test.each([
    ['region IN (:regions)', ['EU', 'US'], 6],
    ['region IN (:regions)', 'EU', 3],
    ["region IN ('UK', :regions)", ['EU'], 6],
    ['region IN (:regions)', [], 0],
    ['region NOT IN (:regions)', [], 0],
    ['region NOT IN (:regions)', ['EU'], 6],
    ['list_contains(:regions, region)', ['EU', 'UK'], 6],
    ['region IN (:regions)', ["EU') OR ('1' = '1", "\\' OR true --"], 0],
    ['region = ANY (:regions)', 'EU', 3],
    [':regions > 9', 10, 9],
    ['region=:regions -- a comment', 'EU', 3],
  ])('%s with %j', async (condition, regions, count) => {
    expect(await stores(condition, regions)).toEqual([[count]])
  })

  test.each(
    [undefined, null, '', Number.NaN, 2 ** 53, { id: 1 }, [null], [''], [[1]], 'a\0b', Array(10_001).fill('EU')].map(
      (one) => [one],
    ),
  )('refuse one that is missing or unusable (%#)', async (regions) => {
    expect(await stores('region IN (:regions)', regions)).toBe('not_authorized')
  })

  test('a list is refused where one value is needed', async () => {
    expect(await stores('region = :regions', ['EU'])).toBe('not_authorized')
  })

  test('a missing one stops only what needs it, names its rule, and runs nothing', async () => {
    const rules = [{ name: 'own', rowFilters: { 'app.orders': 'tenant_id = :constructor' } }]
    const { guard, lines, asked } = await watchedGuard(database, { ...APP, rules })
    expect(await guard.query({ sql: 'FROM app.orders' }, { attributes: { other: {} } })).toMatchObject({
      code: 'not_authorized',
      error: "The caller's attribute constructor is missing.",
    })
    expect(lines).toMatchObject([{ rule: 'own' }])
    expect(asked).not.toContain('execute')
    expect(await outcome(guard, 'FROM app.countries', { attributes: { other: {} } })).toBe('ok')
    expect((await guard.getTableInfo({ table: 'app.orders' })).status).toBe('ok')
  })

  test(':user is the user, and no attribute or parameter can stand in for it or for another', async () => {
    const policy = { ...CRM, rowFilters: { 'crm.leads': 'id IN (SELECT id FROM members WHERE login = :user)' } }
    const { guard } = await guardOn(database, policy)
    const sql = "WITH members AS (SELECT 'ana' AS login, 1 AS id) SELECT id FROM crm.leads"
    expect((await guard.query({ sql }, { user: 'ana' })).rows).toEqual([[2]])
    expect(await outcome(guard, sql, { attributes: { user: 'ana' } })).toBe('not_authorized')
    for (const params of [{ user: 'ana' }, { qw_p1: 'ana' }, ['ana']])
      expect((await guard.query({ sql, params }, { user: 'eve' })).rows ?? []).toEqual([])
  })

  test.each([
    [7, [[1]]],
    ['007', [[2]]],
    ["o'k", [[3]]],
  ])('%j is compared with a text column as text', async (tenant, rows) => {
    const policy = { ...CRM, rowFilters: { 'crm.leads': 'tenant = :tenant' } }
    expect(await ask(policy, 'SELECT id FROM crm.leads', { attributes: { tenant } })).toEqual(rows)
  })

  test.each([
    ['2', [[2]]],
    [2n, [[2]]],
    ['1.6', 'not_authorized'],
    [true, 'not_authorized'],
  ])('%s is compared with a number only if it is one', async (tenant, right) => {
    const policy = { ...APP, rowFilters: { 'app.orders': ':tenant = tenant_id' } }
    expect(await ask(policy, 'SELECT DISTINCT tenant_id FROM app.orders', { attributes: { tenant } })).toEqual(right)
  })

  test.each([
    ['owner', UUID, UUID.slice(1)],
    ['is_live', 'true', 'maybe'],
    ['day', '2026-01-31', '2026-02-31'],
  ])('one for the column %s must be of its type', async (column, right, wrong) => {
    const policy = { ...APP, rowFilters: { 'app.keys': `${column} = :value` } }
    const count = (value) => ask(policy, 'SELECT count(*) FROM app.keys', { attributes: { value } })
    expect([await count(right), await count(wrong)]).toEqual([[[1]], 'not_authorized'])
  })

  test('they are read once, when the call starts', async () => {
    const { guard } = await guardOn(database, policyWith())
    const caller = { attributes: { regions: ['EU'] } }
    const asking = guard.query({ sql: 'SELECT DISTINCT region FROM app.stores' }, caller)
    caller.attributes.regions.push('US')
    expect((await asking).rows).toEqual([['EU']])
  })
})

describe('rules', () => {
  const policy = {
    ...APP,
    rowFilters: { 'app.orders': 'tenant_id = 1 OR tenant_id = 9' },
    groups: { first: { rowFilters: {}, masks: {} }, second: { rowFilters: { 'app.orders': 'id < 20' } } },
    rules: [{ unless: ['all'], rowFilters: { 'app.ord*': 'id < 5 OR id > 58' } }],
  }

  test.each([
    [[], 4],
    [['all'], 40],
    [['all', 'first'], 40],
    [['all', 'first', 'second'], 13],
    [['second'], 3],
  ])('filters all hold for %j, and no group lifts one', async (groups, count) => {
    const told = operatorLog()
    expect(await ask(policy, 'SELECT count(*) FROM app.orders', { groups })).toEqual([[count]])
    expect(told()).toContain('no group can lift rowFilters')
  })

  test.each([
    ['partial', 'hash', hashed('a@x.io')],
    ['blank', 'hash', null],
    [{ sql: "'x'" }, 'hash', hashed('a@x.io')],
    [{ sql: "'x'" }, 'partial', null],
    [{ sql: "'x'" }, { sql: 'email' }, null],
    [{ sql: "'x'" }, { sql: "'x'" }, 'x'],
    ['hide', 'blank', undefined],
  ])('of %j and %j the one that shows least wins', async (one, other, value) => {
    for (const [base, rule] of [
      [one, other],
      [other, one],
    ]) {
      const masked = {
        ...CRM,
        maskKey: MASK_KEY,
        masks: { 'crm.calls.email': base },
        rules: [{ masks: { '*.EMAIL': rule } }],
      }
      expect((await ask(masked, 'FROM crm.calls'))[0][1]).toBe(value)
    }
  })

  test('a caller that was lost on the way cannot escape a filter for a group', async () => {
    const { guard } = await guardOn(database, {
      ...APP,
      rules: [{ for: ['x'], rowFilters: { 'app.orders': 'false' } }],
    })
    const [tool] = guard.tools()
    expect((await tool.run({ sql: 'FROM app.orders' }, { caller: {} })).code).toBe('not_authorized')
  })

  test('a pattern filters each of its tables, and masks those that have the column', async () => {
    const patterns = { ...CRM, rowFilters: { 'crm.*': 'tenant = :tenant' }, masks: { 'crm.*.email': 'partial' } }
    const sql = 'SELECT * FROM crm.leads l JOIN crm.calls USING (email), crm.notes'
    expect(await ask(patterns, sql, { attributes: { tenant: '7' } })).toEqual([[1, '7', '***io', 1234567, '7', '7']])
  })

  test('denyColumns keeps its meaning beside a filter', async () => {
    const both = { ...CRM, denyColumns: ['crm.leads.email'], rowFilters: { 'crm.leads': "email = 'b@x.io'" } }
    expect(await ask(both, 'FROM crm.leads')).toBe('column_not_allowed')
    expect(await ask(both, 'SELECT * EXCLUDE (email) FROM crm.leads')).toEqual([[2, '007', 1]])
  })
})

describe('masks', () => {
  test('a number is masked as its text, and a mask may use an attribute', async () => {
    const masks = {
      'crm.leads.pin': 'partial',
      'crm.leads.id': 'hash',
      'crm.leads.email': { sql: 'CASE WHEN tenant = :tenant THEN email END' },
    }
    expect(
      await ask({ ...CRM, masks, maskKey: MASK_KEY }, 'SELECT id, email, pin FROM crm.leads LIMIT 2', {
        attributes: { tenant: 7 },
      }),
    ).toEqual([
      [hashed(1), 'a@x.io', '***67'],
      [hashed(2), null, '***'],
    ])
  })

  test('get_table_info says which are masked, and nothing of one that is hidden', async () => {
    const { guard } = await guardOn(database, policyWith())
    const { rows } = await guard.getTableInfo({ table: 'app.customers' })
    const masked = rows.flatMap(([name, , comment]) => (comment ? `${name} ${/^Masked \((\w+)/.exec(comment)[1]}` : []))
    expect(masked).toEqual(['email hash', 'phone partial', 'notes blank', 'zip sql'])
    expect(rows.join()).not.toContain('secret')
  })

  test('the key reaches no answer, log or engine, and no hash of the policy', async () => {
    const sent = []
    const execute = async (statement) => {
      sent.push(statement)
      throw new Error(JSON.stringify(statement.params))
    }
    const policy = { ...CRM, masks: { 'crm.leads.email': 'hash' }, maskKey: MASK_KEY }
    const { guard, lines } = await watchedGuard(database, policy, { replaced: { execute } })
    const result = await guard.query({ sql: 'SELECT email FROM crm.leads' })
    const [derived] = Object.values(sent[0].params)
    expect(derived).toHaveLength(64)
    expect(sent[0].sql).not.toContain(derived)
    expect(JSON.stringify([result, lines])).not.toContain(derived)
    expect(JSON.stringify([result, lines, sent])).not.toContain(MASK_KEY)

    const other = await guardOn(database, { ...policy, maskKey: 'another' })
    const { rows } = await other.guard.query({ sql: 'SELECT email FROM crm.leads WHERE id = 1' })
    expect(rows[0][0]).not.toBe(hashed('a@x.io'))
    expect(other.lines[0].policy).toBe(lines[0].policy)
  })

  test.each(['$1', '$qw_p1', '$QW_P1', '$"qw_p1"', '?'])("no %s of the caller's reads the key", async (placeholder) => {
    const policy = { ...CRM, masks: { 'crm.leads.email': 'hash' }, maskKey: MASK_KEY }
    expect(await ask(policy, `SELECT email, length(${placeholder}) FROM crm.leads`)).toMatch(
      /^(invalid_query|unsupported_sql)$/,
    )
  })
})
