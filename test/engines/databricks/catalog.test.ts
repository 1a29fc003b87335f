import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest'
import { databricks } from '../../../src/engines/databricks/index.js'
import { createGuard } from '../../../src/index.js'
import { SUBMIT, startDatabricks } from '../../stand-ins/databricks/index.mjs'
import { faults } from '../../stand-ins/faults.js'
import { queryward } from '../../support/command.js'
import { scratch } from '../../support/shop.js'
import { call, engineOn, failureOf, shopBackEnd, statement } from './helpers.js'

const folder = scratch()
const backEnd = await shopBackEnd({ sizes: { 'shop.orders': 5000 } })
const standIn = await startDatabricks(backEnd, {
  users: { 'token-a': { name: 'a' }, 'token-b': { name: 'b', tables: ['shop.stores'] } },
})
const engine = await engineOn(standIn)
afterEach(() => standIn.reset())
afterAll(() => standIn.close())

const sending = (pattern) => (request) => pattern.test(request.body?.statement ?? '')

/** Answers the statements that match with `rows`. */
function answer(pattern, rows) {
  const body = { statement_id: 's', status: { state: 'SUCCEEDED' }, manifest: {}, result: { data_array: rows } }
  standIn.script(sending(pattern), faults.reply(200, body), 100)
}

function refuse(pattern, message) {
  const body = { statement_id: 's', status: { state: 'FAILED', error: { message } } }
  standIn.script(sending(pattern), faults.reply(200, body), 100)
}

describe('the dry run', () => {
  const dryRun = (sql = 'SELECT 1') => engine.dryRun(statement(sql), call())
  const answerPlan = (...lines) =>
    answer(
      /^EXPLAIN/,
      lines.map((line) => [line]),
    )

  test('leaves out the backing table of a materialized view, unless the query names it', async () => {
    const backing = '__materialization_mat_0a1b_sales_1'
    const tablesWhenWritten = async (table) => {
      standIn.reset()
      answerPlan(
        '== Parsed Logical Plan ==',
        `'UnresolvedRelation [shop, ${table}], [], false`,
        '== Analyzed Logical Plan ==',
        'View (`main`.`shop`.`sales`, [id#1L])',
        `+- Relation main.shop.${backing}[id#1L] parquet`,
        '== Optimized Logical Plan ==',
        `Relation main.shop.${backing}[id#1L] parquet, Statistics(sizeInBytes=1.0 B)`,
        '== Physical Plan ==',
      )
      return (await dryRun()).tables.map((name) => name.at(-1))
    }
    expect(await tablesWhenWritten('sales')).toEqual(['sales'])
    expect(await tablesWhenWritten(backing)).toContain(backing)
  })

  test("reads a plan with Databricks' additions, one line to a row, and keeps other catalogs apart", async () => {
    answerPlan(
      '== Optimized Logical Plan ==',
      'Join Inner, Statistics(sizeInBytes=1743.2 TiB, ColumnStat: N/A)',
      ':- Relation main.shop.orders[id#1L] parquet, Statistics(sizeInBytes=1.5 MiB, ColumnStat: N/A)',
      '+- Relation other.shop.orders[id#2L] parquet, Statistics(sizeInBytes=10.0 B, rowCount=1, ColumnStat: N/A)',
      '',
      '== Physical Plan ==',
      '+- PhotonScan parquet main.shop.orders[id#1L]',
      '== Optimizer Statistics (table names per statistics state) ==',
    )
    expect(await dryRun()).toMatchObject({
      tables: [
        ['shop', 'orders'],
        ['other', 'shop', 'orders'],
      ],
      estimate: { bytes: 1.5 * 2 ** 20 + 10, accuracy: 'rough' },
    })
  })

  test('a scan without a size makes the estimate unknown', async () => {
    answerPlan(
      '== Optimized Logical Plan ==',
      'Project [1], Statistics(sizeInBytes=1.0 B)',
      '+- RelationV2[id#1] a.b.c',
    )
    expect((await dryRun()).estimate).toEqual({ bytes: null, accuracy: 'unknown' })
  })

  test('a table without statistics does not hide the size of another', async () => {
    answerPlan(
      '== Optimized Logical Plan ==',
      'Union false, false',
      ':- Relation main.shop.events[id#1] parquet, Statistics(sizeInBytes=8.0 EiB)',
      '+- Relation main.shop.orders[id#2] parquet, Statistics(sizeInBytes=2.0 TiB)',
    )
    expect(await dryRun()).toMatchObject({ estimate: { bytes: null, accuracy: 'unknown' }, leastBytes: 2 ** 41 })
  })

  test('what is no plan is incomplete', async () => {
    answerPlan('something new')
    expect(await dryRun()).toMatchObject({ incomplete: true, estimate: { accuracy: 'unknown' } })
  })

  test('a plan that the server cut short is not read', async () => {
    standIn.script(
      sending(/^EXPLAIN/),
      faults.edit((body) => Object.assign(body.manifest, { truncated: true })),
    )
    expect(await failureOf(dryRun())).toMatchObject({ code: 'resource_limit' })
  })

  test('a failure leaves no other statement under way', async () => {
    refuse(/^EXPLAIN EXTENDED/, '[PARSE_SYNTAX_ERROR] No.')
    const answered = vi.fn((reply) => reply)
    standIn.script(sending(/^EXPLAIN COST/), (serve) => sleep(200).then(serve).then(answered))
    await failureOf(dryRun())
    expect(answered).toHaveBeenCalled()
  })

  test('a permission error inside a plan is access_denied', async () => {
    answerPlan('Error occurred during query planning: ', '[INSUFFICIENT_PERMISSIONS] Insufficient privileges.')
    expect(await failureOf(dryRun())).toMatchObject({ code: 'access_denied' })
  })

  test.each(["EXECUTE IMMEDIATE 'DELETE FROM t'", "EXPLAIN EXECUTE IMMEDIATE 'DELETE FROM t'"])(
    '%s is a write, and is not sent',
    async (sql) => {
      expect((await dryRun(sql)).write).toBe('EXECUTE')
      expect(standIn.requests).toEqual([])
    },
  )
})

describe('the catalog', () => {
  test('a view is read afresh on each call', async () => {
    const text = async () => (await engine.definitions([['shop', 'changing']], call()))[0].view.sql
    await backEnd.alter('CREATE VIEW shop.changing AS SELECT id FROM shop.stores')
    expect(await text()).toMatch(/stores/)
    await backEnd.alter('CREATE OR REPLACE VIEW shop.changing AS SELECT id FROM hr.salaries')
    expect(await text()).toMatch(/salaries/)
    await backEnd.alter('DROP VIEW shop.changing')
  })

  test.each([
    [[['Type', 'MATERIALIZED_VIEW']]],
    [
      [
        ['Type', 'METRIC_VIEW'],
        ['View Text', 'version: 1'],
      ],
    ],
  ])('a view without SQL to show has null (%j)', async (details) => {
    answer(/^DESCRIBE/, [['Type', 'string'], ['', ''], ['# Detailed Table Information', ''], ...details])
    expect(await engine.definitions([['shop', 'v']], call())).toMatchObject([{ view: { sql: null } }])
  })

  test('a view that may not be described does not pass for a table', async () => {
    const error = await failureOf(engine.definitions([['shop', 'pay_bands']], call({ token: 'token-b' })))
    expect(error.code).toBe('access_denied')
  })

  test('a name that Spark would substitute is never sent', async () => {
    expect(await engine.describeTable(['shop', ['$', '{system:x}'].join('')], call())).toBeUndefined()
    expect(standIn.requests).toEqual([])
  })

  test("a listing is the caller's own", async () => {
    expect(await engine.listTables(undefined, call())).toHaveLength(5)
    expect(await engine.listTables(undefined, call({ token: 'token-b' }))).toMatchObject([{ name: ['shop', 'stores'] }])
  })

  test('a listing falls back to SHOW TABLES, and passes over a closed schema', async () => {
    refuse(/EXTENDED/, '[UNSUPPORTED_FEATURE] Not for this catalog.')
    refuse(/`hr`/, '[INSUFFICIENT_PERMISSIONS] No USE SCHEMA.')
    expect(await engine.listTables([['hr'], ['shop']], call())).toHaveLength(4)
  })

  test('a closed warehouse does not pass for an empty listing', async () => {
    standIn.script(SUBMIT, faults.reply(403, { message: 'No permission.' }), 100)
    expect((await failureOf(engine.listTables([['shop']], call()))).code).toBe('access_denied')
  })
})

describe("the workspace's PATH", () => {
  test.each([
    ['system.session,system.builtin,system.ai,main.`my shop`', undefined],
    ['system.builtin,system.ai', undefined],
    ['system.builtin,main.`my shop`,main.hr', /reach a table or function in main.hr/],
    ['main.`my shop`,system.builtin', /stand in for a built-in/],
  ])('%s', async (path, words) => {
    answer(/current_path/, [[path, 'main', 'My Shop']])
    expect(await engine.setUpFaults(call())).toEqual(words ? [expect.stringMatching(words)] : [])
  })

  test('fails doctor where it misleads, and not on a warehouse that has none', async () => {
    const entry = { type: 'databricks', ...standIn.options, identity: 'service', token: 'token-a' }
    const cwd = folder({ 'queryward.yaml': JSON.stringify({ sources: { lake: { engine: entry } } }) })
    expect((await queryward(cwd, ['doctor'])).status).toBe(0)
    answer(/current_path/, [['main.hr', 'main', 'shop']])
    expect(await queryward(cwd, ['doctor'])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/problem .*PATH/),
    })
  })
})

describe('privileges', () => {
  function ask(grants, catalog = 'main', columns = undefined) {
    answer(/^SELECT current_user/, [['a', catalog, 'default']])
    answer(/_privileges/, grants)
    answer(/^SELECT table_catalog/, [
      ['main', 'shop', 'orders'],
      ['main', 'hr', 'salaries'],
      ['other', 'hr', 'salaries'],
    ])
    return engine.privileges([{ name: ['shop', 'orders'], columns }], call())
  }

  test('of a reader, with what a schema passes on to its tables', async () => {
    const found = await ask([
      ['USE_CATALOG', 'main', null, null],
      ['SELECT', 'main', 'hr', null],
    ])
    expect(found).toMatchObject({ identity: 'a', canWrite: false, evidence: [], readableTables: [['hr', 'salaries']] })
    expect(found.leastPrivilege).toContain('GRANT SELECT ON TABLE `main`.`shop`.`orders` TO `queryward-readers`;')
    expect(found.leastPrivilege.join()).toContain('sql:restricted-query')
  })

  test.each(['MODIFY', 'OWNERSHIP', 'SOMETHING NEW'])('%s is a way to write', async (privilege) => {
    expect(await ask([[privilege, 'main', 'shop', 'orders']])).toMatchObject({
      canWrite: true,
      evidence: [`${privilege} on main.shop.orders`],
    })
  })

  test('ask for a mask on a denied column, since a grant cannot leave it out', async () => {
    const { leastPrivilege } = await ask([], 'main', { allowed: ['id'], denied: ['note'] })
    expect(leastPrivilege[1]).toMatch(/^-- .*column mask on shop\.orders\.note$/)
  })

  test('are unknown outside Unity Catalog', async () => {
    expect(await ask([], 'hive_metastore')).toMatchObject({ canWrite: 'unknown', readableTables: 'unknown' })
  })
})

describe('through the guard', () => {
  async function query(policy, caller, sql = 'SELECT count(*) AS n FROM shop.orders') {
    const source = databricks({ ...standIn.options, catalog: 'main' })
    const guard = await createGuard({ engine: source, policy, audit: { write() {} } })
    return guard.query({ sql }, caller).finally(() => guard.close())
  }
  const exact = { tables: ['shop.orders'] }

  test('one question from a user who has not connected, one with a grant, and one without', async () => {
    expect(await query(exact, { user: 'c' })).toMatchObject({ code: 'not_authorized' })
    expect(standIn.requests).toEqual([])
    expect(await query(exact, { token: 'token-a' })).toMatchObject({ rows: [[3]] })
    expect(await query(exact, { token: 'token-b' })).toMatchObject({
      code: 'access_denied',
      error: expect.stringContaining('SELECT on Table'),
    })
  })

  test.each([
    [exact, 1],
    [{ tables: ['shop.*'] }, 2],
    [{ ...exact, limits: { scan: '5kB' } }, 3],
  ])('%j takes %i statements', async (policy, count) => {
    expect(await query(policy, { token: 'token-a' })).toMatchObject({ status: 'ok' })
    expect(standIn.requestsTo(SUBMIT)).toHaveLength(count)
  })

  test('an estimate above the limit is refused before the query is sent', async () => {
    const result = await query({ ...exact, limits: { scan: '4kB' } }, { token: 'token-a' })
    expect(result).toMatchObject({ code: 'too_expensive' })
    expect(standIn.requestsTo(sending(/^SELECT/))).toEqual([])
  })
})
