import { randomUUID } from 'node:crypto'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { databricks } from '../../../src/engines/databricks/index.js'
import { databricksOptions } from '../../../src/engines/databricks/options.js'
import { Warehouse } from '../../../src/engines/databricks/warehouse.js'
import { fixtureStatements } from '../contract/fixture.js'
import { describeContract } from '../contract/suite.js'
import { DATABRICKS_SQL } from './harness.js'
import { call } from './helpers.js'

const PREFIX = 'QUERYWARD_LIVE_DATABRICKS_'
const NEEDED = ['HOST', 'WAREHOUSE', 'CATALOG', 'TOKEN'].map((name) => PREFIX + name)
const unset = NEEDED.filter((name) => !process.env[name])

if (unset.length === 0) {
  const [host, warehouse, catalog, token] = NEEDED.map((name) => process.env[name])
  const options = { host, warehouse, catalog }
  const settings = databricksOptions.parse(options)
  const schema = `queryward_test_${randomUUID().slice(0, 8)}`
  const run = (sql) => new Warehouse(settings).lookUp(sql, call({ token, timeout: 600_000 }))

  // The query history lags, so the slow query's own id is taken from the reply to its submit.
  const slowIds = []
  const realFetch = fetch
  async function notingFetch(url, request) {
    const response = await realFetch(url, request)
    if (response.ok && JSON.parse(request.body ?? '{}').statement === DATABRICKS_SQL.slowQuery())
      slowIds.push((await response.clone().json()).statement_id)
    return response
  }
  async function isBusy() {
    if (slowIds.length === 0) return false
    const url = new URL(`/api/2.0/sql/statements/${slowIds.at(-1)}`, settings.host)
    const { status } = await (await realFetch(url, { headers: { authorization: `Bearer ${token}` } })).json()
    return status.state === 'PENDING' || status.state === 'RUNNING'
  }

  beforeAll(async () => {
    vi.stubGlobal('fetch', notingFetch)
    for (const sql of [`CREATE SCHEMA ${schema}`, ...fixtureStatements(schema, 'STRING')]) await run(sql)
  }, 900_000)
  afterAll(() => run(`DROP SCHEMA IF EXISTS ${schema} CASCADE`))

  describeContract('Databricks', {
    ...DATABRICKS_SQL,
    shortTimeout: '10s',
    target: () => ({ engine: databricks(options), schema, caller: { token }, isBusy }),
  })
} else {
  const missing = `Databricks was not tested: set ${unset.join(', ')}. See docs/databricks.md.`
  // Having only one of the warehouses is no failure. Testing none, or setting this one up by half, is.
  const hasAnother = Object.keys(process.env).some((name) => /^QUERYWARD_LIVE_(?!DATABRICKS)/.test(name))
  test.skipIf(hasAnother && unset.length === NEEDED.length)(missing, () => expect.unreachable(missing))
}
