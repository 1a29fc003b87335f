import { describe, expect, test } from 'vitest'
import { methods, Problem } from '../../stand-ins/bigquery/index.js'
import { faults } from '../../stand-ins/faults.js'
import { answer, failureOf, named, newCall, SHOP, useStandIn } from './fixture.js'

const bq = useStandIn({
  setup: `${SHOP} COMMENT ON TABLE shop.stores IS 'Where we sell'; COMMENT ON COLUMN shop.stores.name IS 'As on the sign';
    CREATE TABLE hr."née ?#" (id INTEGER)`,
  pageSize: 1,
  accounts: {
    token: { email: 'admin@example.com', write: ['hr.*'] },
    narrow: { email: 'agent@example.com', read: ['shop.stores'] },
  },
})
const narrow = () => newCall({ token: 'narrow' })

describe('listing', () => {
  test('follows pages and runs no query', async () => {
    const tables = await bq.engine.listTables(undefined, newCall())
    expect(tables).toHaveLength(6)
    expect(tables).toContainEqual({ name: named('shop.stores'), kind: 'table' })
    expect(tables).toContainEqual({ name: named('shop.pay_bands'), kind: 'view' })
    expect(bq.standIn.requestsTo(/^POST/)).toEqual([])
  })

  test("leaves out a dataset that is missing or forbidden, and keeps nothing of another user's", async () => {
    const datasets = ['hr', 'gone'].map(named)
    expect(await bq.engine.listTables(datasets, newCall())).toHaveLength(2)
    expect(await bq.engine.listTables(datasets, narrow())).toEqual([])
  })

  test('summaries carry descriptions, and leave out what is missing or forbidden', async () => {
    expect(await bq.engine.summarize?.(['shop.stores', 'shop.gone', 'hr.salaries'].map(named), narrow())).toEqual([
      { name: named('shop.stores'), kind: 'table', comment: 'Where we sell' },
    ])
  })

  test('does not take a rate limit for a forbidden dataset', async () => {
    bq.standIn.script(methods.listTables, answer(new Problem('rateLimitExceeded', 'Slow down.')))
    expect(await bq.engine.listTables([named('hr')], newCall())).toHaveLength(2)
  })
})

describe('describing', () => {
  test('gives columns and descriptions', async () => {
    expect(await bq.engine.describeTable(named('shop.stores'), newCall())).toEqual({
      name: named('shop.stores'),
      kind: 'table',
      comment: 'Where we sell',
      columns: [
        { name: 'id', type: 'INT64' },
        { name: 'name', type: 'STRING', comment: 'As on the sign' },
      ],
    })
  })

  test('keeps a name in its own segment of the URL', async () => {
    expect((await bq.engine.describeTable(named('hr.née ?#'), newCall()))?.columns).toHaveLength(1)
    for (const name of [
      ['test-project', 'shop', '..'],
      ['test-project', 'shop', ''],
      ['test-project', 'shop'],
    ])
      expect(await bq.engine.describeTable(name, newCall())).toBeUndefined()
    expect(bq.standIn.requests).toHaveLength(1)
  })

  test('tells a missing table from a forbidden one', async () => {
    expect(await bq.engine.describeTable(named('shop.gone'), newCall())).toBeUndefined()
    expect((await failureOf(bq.engine.describeTable(named('hr.salaries'), narrow()))).code).toBe('access_denied')
  })
})

describe('views', () => {
  test('are told from tables, missing tables and wildcard tables', async () => {
    const names = ['shop.orders', 'shop.pay_bands', 'shop.gone', 'shop.events_*'].map(named)
    const found = await bq.engine.definitions(names, newCall())
    expect(found.map((table) => table && (table.view ?? 'table'))).toEqual([
      'table',
      { sql: expect.stringContaining('FROM hr.salaries'), namespace: { catalog: 'test-project' } },
      undefined,
      undefined,
    ])
    expect(bq.standIn.requests).toHaveLength(3)
  })

  test.each([
    [{ type: 'VIEW', view: { query: 'SELECT 1', useLegacySql: true } }, null],
    [{ type: 'VIEW' }, null],
    [{ type: 'MATERIALIZED_VIEW', materializedView: { query: 'SELECT 1' } }, 'SELECT 1'],
  ])('%j has the text %j', async (table, sql) => {
    bq.standIn.script(methods.getTable, faults.reply(200, table))
    expect(await bq.engine.definitions([named('shop.v')], newCall())).toMatchObject([{ view: { sql } }])
  })

  test('a forbidden table might be one', async () => {
    expect((await failureOf(bq.engine.definitions([named('hr.salaries')], narrow()))).code).toBe('access_denied')
  })
})

describe('privileges', () => {
  const allowed = ['shop.stores', 'shop.pay_bands'].map((id) => ({ name: named(id) }))

  test('find a write and a read outside the policy, by asking', async () => {
    const { identity, canWrite, evidence, readableTables } = await bq.engine.privileges(allowed, newCall())
    expect([identity, canWrite]).toEqual(['admin@example.com', true])
    expect(evidence[0]).toMatch(/^bigquery.tables.updateData on test-project.hr..* and 1 more$/)
    expect(readableTables).toContainEqual(named('hr.salaries'))
    expect(bq.standIn.jobs).toEqual([])
  })

  test('find none for a least-privilege identity, and say how to make one', async () => {
    const member = 'serviceAccount:queryward@test-project.iam.gserviceaccount.com'
    expect(await bq.engine.privileges(allowed, narrow())).toMatchObject({
      canWrite: false,
      readableTables: [named('shop.stores')],
      leastPrivilege: [
        'gcloud iam service-accounts create queryward --project=test-project',
        `gcloud projects add-iam-policy-binding test-project --member=${member} --role=roles/bigquery.jobUser`,
        `GRANT \`roles/bigquery.metadataViewer\` ON SCHEMA \`test-project.shop\` TO "${member}";`,
        `GRANT \`roles/bigquery.dataViewer\` ON TABLE \`test-project.shop.stores\` TO "${member}";`,
        `GRANT \`roles/bigquery.dataViewer\` ON VIEW \`test-project.shop.pay_bands\` TO "${member}";`,
      ],
    })
  })

  test('ask for a policy tag on a denied column, since a grant cannot leave it out', async () => {
    const customers = { name: named('shop.customers'), columns: { allowed: ['id'], denied: ['email'] } }
    const { leastPrivilege } = await bq.engine.privileges([customers], narrow())
    expect(leastPrivilege.at(-2)).toMatch(/^-- .*policy tag on: email$/)
  })

  test.each(['testPermissions', 'listDatasets', 'listTables'])('are unknown when %s is forbidden', async (method) => {
    bq.standIn.script(methods[method], answer(new Problem('accessDenied', 'No.')))
    expect(await bq.engine.privileges(allowed, narrow())).toMatchObject({
      canWrite: 'unknown',
      readableTables: 'unknown',
    })
  })
})
