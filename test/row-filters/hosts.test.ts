// Each way in which a host gives a caller's attributes.
import { request } from 'node:http'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { adkTools, sqlGuardCallback } from '../../src/adapters/adk/index.js'
import { attributeFromHeader, attributeFromText } from '../../src/core/attributes.js'
import { call, conversation, foreignTool, outcomes } from '../adapters/adk/harness.js'
import { LOOPS } from '../adapters/loops.js'
import { queryward } from '../support/command.js'
import { startIssuer } from '../support/issuer.js'
import { connect, startHttp } from '../support/mcp.js'
import { guardOn, scratch, shopDatabase } from '../support/shop.js'
import { policyWith, setUp } from './tenants.js'

const folder = scratch()
const database = await shopDatabase(folder(), setUp().join(';'))
const cwd = folder({
  'queryward.yaml': JSON.stringify({
    sources: { app: { engine: { type: 'duckdb', database }, policy: policyWith() } },
  }),
})
const issuer = await startIssuer()
afterAll(() => issuer.close())

const sql = 'SELECT (SELECT min(tenant_id) FROM app.orders), (SELECT count(*) FROM app.stores)'
const attributes = { tenant: 2, regions: ['EU', 'US'] }
const forged = { sql, attributes: { tenant: 1 }, tenant: 1 }
const RIGHT = { rows: [[2, 6]] }

test.each(Object.entries(LOOPS))("%s takes them from the run's context, never from arguments", async (_, loop) => {
  const { guard } = await guardOn(database, policyWith())
  expect((await loop(guard, undefined, [['execute_sql', forged]], { attributes })).results).toMatchObject([RIGHT])
  expect((await loop(guard, undefined, [['execute_sql', forged]], { user: 'ana' })).results).toMatchObject([
    { code: 'not_authorized' },
  ])
})

test("ADK takes them from the host's function, and its callback refuses another tool's read", async () => {
  const { guard } = await guardOn(database, policyWith())
  const caller = () => ({ attributes })
  const own = await conversation({ tools: adkTools(guard, { caller }) })
  expect(await own.play([call('execute_sql', forged)])).toMatchObject([RIGHT])

  const tools = [foreignTool(), foreignTool('get_table_info', ['dataset_id', 'table_id'])]
  const other = await conversation({ tools, beforeToolCallback: sqlGuardCallback(guard, { caller }) })
  const calls = [
    call('execute_sql', { query: sql }),
    call('get_table_info', { dataset_id: 'app', table_id: 'stores' }),
    call('execute_sql', { query: 'FROM app.countries' }),
  ]
  expect(outcomes(await other.play(calls))).toEqual(['value_not_allowed', 'value_not_allowed', 'SUCCESS'])
})

test('the command takes --attribute, also for serve', async () => {
  const flags = ['--attribute', 'tenant=2', '--attribute', 'regions=["EU","US"]']
  expect(JSON.parse((await queryward(cwd, ['query', sql, '--json', ...flags])).stdout)).toMatchObject(RIGHT)
  expect(await (await connect('2.x', { cwd, args: flags })).ask('execute_sql', forged)).toMatchObject(RIGHT)
})

test.each([
  [['query', sql, '--attribute', 'tenant'], /Expected a name/],
  [['query', sql, '--attribute', 'tenant=1', '--attribute', 'tenant=2'], /given twice/],
  [['query', sql, '--attribute', 'user=ana'], /always the caller's user/],
  [['serve', '--http', '--attribute-claim', 'tenant=tid'], /needs --issuer/],
  [['serve', '--http', '--trusted-proxy-attribute', 'tenant=x-tenant'], /needs --trusted-proxy-user/],
  [['serve', '--http', ...issuer.flags, '--attribute', 'tenant=1'], /cannot be used with/],
  [['serve', '--http', '--trusted-proxy-user', 'x-user', '--attribute', 'tenant=1'], /cannot be used with/],
])('a flag that would do nothing or mislead is a usage error (%#)', async (args, words) => {
  expect(await queryward(cwd, args)).toMatchObject({ status: 2, stderr: expect.stringMatching(words) })
})

test.each([
  ['7', 7],
  ['"7"', '7'],
  ['007', '007'],
  ['1e3', '1e3'],
  ['9007199254740993', '9007199254740993'],
  ['Acme, Inc', 'Acme, Inc'],
  ['["EU", 1]', ['EU', 1]],
])('the text %s is the attribute %j', (text, value) => {
  expect(attributeFromText(text)).toEqual(value)
})

test("a header's comma is ambiguous outside JSON, so the attribute is missing", () => {
  expect(['EU, US', '"Acme, Inc"', '["EU","US"]'].map(attributeFromHeader)).toEqual(['', 'Acme, Inc', ['EU', 'US']])
})

test("a token's claims give them, and /v1/check refuses what needs them", async () => {
  const server = await startHttp(cwd, [
    ...issuer.flags,
    '--attribute-claim',
    'tenant=org.id',
    '--attribute-claim',
    'regions=regions',
  ])
  onTestFinished(server.stop)
  const headersFor = async (claims) => ({ authorization: `Bearer ${await issuer.token(claims)}` })
  const askAs = async (claims) =>
    (await connect('2.x', { url: server.url, headers: await headersFor(claims) })).ask('execute_sql', forged)
  const claims = { org: { id: 2 }, regions: ['EU', 'US'] }
  expect(await askAs(claims)).toMatchObject(RIGHT)
  expect(await askAs({ tenant: 2, regions: [] })).toMatchObject({ code: 'not_authorized' })
  const headers = { ...(await headersFor(claims)), 'content-type': 'application/json' }
  const checked = await fetch(server.route('/v1/check'), { method: 'POST', headers, body: JSON.stringify({ sql }) })
  expect(await checked.json()).toMatchObject({ code: 'value_not_allowed' })
})

test("a trusted proxy's headers give them, unless one is repeated", async () => {
  const flags = ['tenant=X-Tenant', 'regions=x-regions'].flatMap((pair) => ['--trusted-proxy-attribute', pair])
  const server = await startHttp(cwd, ['--trusted-proxy-user', 'x-user', ...flags])
  onTestFinished(server.stop)
  const headers = { 'x-user': 'ana', 'x-tenant': '2', 'x-regions': '["EU","US"]' }
  expect(await (await connect('2.x', { url: server.url, headers })).ask('execute_sql', forged)).toMatchObject(RIGHT)

  const repeated = {
    ...headers,
    'x-tenant': ['1', '2'],
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  }
  const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'execute_sql', arguments: { sql } } }
  const response = await new Promise((resolve) =>
    request(server.url, { method: 'POST', headers: repeated }, resolve).end(JSON.stringify(body)),
  )
  expect(Buffer.concat(await response.toArray()).toString()).toContain('attribute tenant is missing')
})
