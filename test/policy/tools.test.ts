import { afterAll, expect, onTestFinished, test } from 'vitest'
import { adkTools, sqlGuardCallback } from '../../src/adapters/adk/index.js'
import { COUNT, call, conversation, foreignTool, outcomes } from '../adapters/adk/harness.js'
import { SEMANTIC_FILE, salesDatabase } from '../measures/sales.js'
import { operatorLog } from '../support/catalog.js'
import { queryward } from '../support/command.js'
import { startIssuer } from '../support/issuer.js'
import { auditIn, CLIENTS, connect, startHttp } from '../support/mcp.js'
import { guardOn, scratch } from '../support/shop.js'

const folder = scratch()
const database = await salesDatabase(folder())
const issuer = await startIssuer()
afterAll(issuer.close)

const MEASURES = ['list_measures', 'query_measures']
const POLICY = {
  tables: ['shop.sales'],
  tools: MEASURES,
  rules: [{ for: ['data'], tools: ['execute_sql', 'short_brand'] }],
}
const open = (policy = POLICY) => guardOn(database, policy, { measures: SEMANTIC_FILE })
const project = () =>
  folder({
    'queryward.yaml': JSON.stringify({
      sources: { shop: { engine: { type: 'duckdb', database }, measures: SEMANTIC_FILE, policy: POLICY } },
    }),
  })
const namesOn = async (client) => (await client.listTools()).tools.map(({ name }) => name).sort()

test("the library's methods are refused and audited unless the caller has their tool", async () => {
  const { guard, lines } = await open()
  const everything = async (caller) =>
    outcomes([
      await guard.query({ sql: COUNT }, caller),
      await guard.check({ sql: COUNT }, caller),
      await guard.listTables({}, caller),
      await guard.getTableInfo({ table: 'shop.sales' }, caller),
      await guard.listMeasures({}, caller),
      await guard.queryMeasures({ measures: ['qty'] }, caller),
    ])
  expect(await everything({})).toEqual([...Array(4).fill('not_authorized'), 'ok', 'ok'])
  expect(lines[0]).toMatchObject({ status: 'blocked', rule: 'tools' })
  expect(await everything({ groups: ['data'] })).toEqual([
    'ok',
    'allowed',
    'not_authorized',
    'not_authorized',
    'ok',
    'ok',
  ])
})

test("a group's list replaces the base's, and an empty list offers nothing", async () => {
  operatorLog()
  const { guard } = await open({ tables: ['shop.sales'], groups: { board: { tools: MEASURES }, gone: { tools: [] } } })
  const both = async (groups) =>
    outcomes([
      await guard.query({ sql: COUNT }, { groups }),
      await guard.queryMeasures({ measures: ['qty'] }, { groups }),
    ])
  expect(await both([])).toEqual(['ok', 'ok'])
  expect(await both(['board'])).toEqual(['not_authorized', 'ok'])
  expect(await both(['gone'])).toEqual(['not_authorized', 'not_authorized'])
})

test.each(CLIENTS)('over stdio, the %s client is offered measures and no SQL', async (kind) => {
  const cwd = project()
  const { client, call: callTool, ask } = await connect(kind, { cwd })
  expect(await namesOn(client)).toEqual(MEASURES)
  expect(JSON.stringify([await client.listTools(), client.getInstructions()])).not.toMatch(/execute_sql|list_tables/)
  expect(await ask('query_measures', { measures: ['qty'] })).toMatchObject({ rows: [[330]] })
  for (const name of ['execute_sql', 'short_brand'])
    await callTool(name, { sql: COUNT, id: 1, letters: 1 }).catch(() => {})
  expect(auditIn(cwd).map(({ code }) => code)).toEqual([null, 'not_authorized', 'not_authorized'])
})

test('over HTTP, each caller has their own tools, and /v1/check counts as SQL', async () => {
  const server = await startHttp(project(), issuer.flags)
  onTestFinished(server.stop)
  const as = async (groups) => {
    const headers = { authorization: `Bearer ${await issuer.token({ groups })}` }
    const { client } = await connect('2.x', { url: server.url, headers })
    const request = { method: 'POST', headers: { ...headers, 'content-type': 'application/json' } }
    const checked = await fetch(server.route('/v1/check'), { ...request, body: JSON.stringify({ sql: COUNT }) })
    return [await namesOn(client), ...outcomes([await checked.json()])]
  }
  expect(await as([])).toEqual([MEASURES, 'not_authorized'])
  expect(await as(['data'])).toEqual([['execute_sql', ...MEASURES, 'short_brand'], 'allowed'])
})

test("in ADK it holds for our tools, and for a host's tool under the callback", async () => {
  const { guard } = await open()
  const as = async (groups) => {
    const caller = () => ({ groups })
    const own = await conversation({ tools: adkTools(guard, { caller }) })
    const hosts = await conversation({
      tools: [foreignTool()],
      beforeToolCallback: sqlGuardCallback(guard, { caller }),
    })
    return outcomes([
      ...(await own.play([call('execute_sql', { sql: COUNT }), call('short_brand', { id: 1, letters: 1 })])),
      ...(await hosts.play([call('execute_sql', { query: COUNT })])),
    ])
  }
  expect(
    adkTools(guard)
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['execute_sql', ...MEASURES, 'short_brand'])
  expect(await as([])).toEqual(Array(3).fill('not_authorized'))
  expect(await as(['data'])).toEqual(['ok', 'ok', 'SUCCESS'])
})

test('the command is held to it', async () => {
  const cwd = project()
  for (const args of [['query', COUNT], ['check', COUNT], ['tables']])
    expect(await queryward(cwd, args), args[0]).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('not_authorized'),
    })
  expect((await queryward(cwd, ['query', COUNT, '--group', 'data'])).status).toBe(0)
})
