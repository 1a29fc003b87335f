import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { toNodeHandler } from '@modelcontextprotocol/node'
import express from 'express'
import { Hono } from 'hono'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { ConfigError } from '../../src/index.js'
import { mcpHandler } from '../../src/mcp/index.js'
import { CLIENTS, connect } from '../support/mcp.js'
import { guardOn, SLOW_SQL, scratch, shopDatabase, watchedGuard } from '../support/shop.js'

const database = await shopDatabase(scratch()())
const POLICY = { tables: ['shop.stores'], rules: [{ for: ['hr'], tables: ['hr.salaries'] }] }
const SALARIES = { sql: 'SELECT count(*) FROM hr.salaries' }
const ACCOUNTS = { ana: { user: 'ana', groups: [] }, bo: { user: 'bo', groups: ['hr'] } }
const byCookie = { caller: (request) => ACCOUNTS[request.headers.get('cookie')] }

const HOSTS = {
  Hono(mcp) {
    const { fetch } = new Hono().all('/api/sql', (context) => mcp(context.req.raw))
    return serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false })
  },
  Express(mcp) {
    const handle = toNodeHandler({ fetch: mcp })
    return express()
      .use(express.json())
      .all('/api/sql', (request, response) => handle(request, response, request.body))
      .listen(0, '127.0.0.1')
  },
}

async function mount(host, mcp) {
  const server = HOSTS[host](mcp)
  await once(server, 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}/api/sql`
}

function post(mcp, message, headers = {}) {
  const fixed = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' }
  const body = JSON.stringify({ jsonrpc: '2.0', ...message })
  return mcp(new Request('http://127.0.0.1/mcp', { method: 'POST', headers: { ...fixed, ...headers }, body }))
}
const callOf = (sql) => ({ id: 1, method: 'tools/call', params: { name: 'execute_sql', arguments: { sql } } })

describe.each(Object.keys(HOSTS))('in %s', (host) => {
  test.each(CLIENTS)("the %s client gets the signed-in user's own tools and rows", async (kind) => {
    const { guard, lines } = await guardOn(database, POLICY)
    const url = await mount(host, mcpHandler(guard, byCookie))
    const [ana, bo] = await Promise.all(['ana', 'bo'].map((cookie) => connect(kind, { url, headers: { cookie } })))
    expect(JSON.stringify(await ana.client.listTools())).not.toContain('salaries')
    expect(JSON.stringify(await bo.client.listTools())).toContain('salaries')
    expect(await ana.ask('execute_sql', { ...SALARIES, groups: ['hr'] })).toMatchObject({ code: 'table_not_allowed' })
    expect(await bo.ask('execute_sql', SALARIES)).toMatchObject({ rows: [[2]] })
    expect(lines).toMatchObject([{ user: 'ana' }, { user: 'bo' }])
    await expect(connect(kind, { url, headers: { cookie: 'nobody' } })).rejects.toThrow()
  })
})

test('with several guards, each tool takes the source', async () => {
  const shop = await guardOn(database, { tables: ['shop.stores'] }, { name: 'shop' })
  const pay = await guardOn(database, { tables: ['hr.salaries'] }, { name: 'pay' })
  const url = await mount('Hono', mcpHandler([shop.guard, pay.guard], byCookie))
  const { ask } = await connect('2.x', { url, headers: { cookie: 'ana' } })
  expect(await ask('execute_sql', { ...SALARIES, source: 'pay' })).toMatchObject({ rows: [[2]] })
  expect(await ask('execute_sql', { ...SALARIES, source: 'shop' })).toMatchObject({ code: 'table_not_allowed' })
  expect(await ask('execute_sql', SALARIES)).toMatchObject({ hint: 'Set source to one of: shop, pay.' })
})

test.each([
  ['gives nothing', () => undefined],
  ['gives null', async () => null],
  ['gives false', () => false],
  ['gives true', () => true],
  ['gives a name alone', () => 'ana'],
  ['throws', () => JSON.parse('hunter22')],
  ['rejects', () => Promise.reject(new Error('hunter22'))],
  ['finds no user', () => ({ user: undefined })],
  ['finds an empty user', () => ({ user: '', groups: [], agent: 'bot' })],
  ['finds no token', () => ({ token: null, groups: [] })],
  ['finds an empty session', (request) => request.session ?? {}],
  ['gives an error', () => new Error('hunter22')],
  [
    'loses the groups that would restrict',
    () => ({ agent: 'bot', groups: undefined }),
    [{ for: ['x'], denyTables: ['*'] }],
  ],
])('a sign-in that %s is a 401, and nothing runs', async (_, caller, rules = []) => {
  const { guard, asked } = await watchedGuard(database, { tables: ['shop.stores'], rules })
  const response = await post(mcpHandler(guard, { caller }), callOf('FROM shop.stores'))
  expect([response.status, asked]).toEqual([401, []])
  expect(await response.text()).not.toContain('hunter22')
})

test.each([[(_request) => ({ groups: [] })], [() => ({})]])(
  'a host may let in an anonymous caller: %s',
  async (caller) => {
    const { guard } = await guardOn(database, POLICY)
    const response = await post(mcpHandler(guard, { caller }), callOf('SELECT 42'))
    expect(await response.text()).toContain('[[42]]')
  },
)

test('closing the guard ends the wait for a sign-in', async () => {
  const { guard } = await guardOn(database, { limits: { timeout: '1h' } })
  const answer = post(mcpHandler(guard, { caller: () => new Promise(() => {}) }), callOf('SELECT 1'))
  await guard.close()
  expect((await answer).status).toBe(503)
})

test("the host's own response is sent as it is", async () => {
  const challenge = new Response(null, { status: 401, headers: { 'www-authenticate': 'Bearer realm="acme"' } })
  const { guard, lines } = await guardOn(database, POLICY)
  expect(await post(mcpHandler(guard, { caller: () => challenge }), callOf('SELECT 1'))).toBe(challenge)
  expect(lines).toEqual([])
})

test('a sign-in that never answers is a 503, with an audit line', async () => {
  const { guard, lines } = await guardOn(database, { limits: { timeout: '50ms' } })
  const response = await post(mcpHandler(guard, { caller: () => new Promise(() => {}) }), callOf('SELECT 1'))
  expect(response.status).toBe(503)
  expect(lines).toMatchObject([{ tool: 'sign-in', code: 'timeout' }])
})

test("one user cannot cancel another's call, even with its session header and id", async () => {
  const { guard, lines, asked } = await watchedGuard(database, POLICY)
  const mcp = mcpHandler(guard, byCookie)
  const as = (cookie) => ({ cookie, 'mcp-session-id': 'same' })
  const cancel = { method: 'notifications/cancelled', params: { requestId: 1 } }
  void post(mcp, callOf(SLOW_SQL), as('ana'))
  await vi.waitUntil(() => asked.includes('execute'), 30_000)

  await post(mcp, cancel, as('bo'))
  await guard.query({ sql: 'SELECT 1' }, { user: 'later' })
  await new Promise((resolve) => setTimeout(resolve, 500))
  expect(lines).toMatchObject([{ user: 'later' }])
  await post(mcp, cancel, as('ana'))
  await vi.waitFor(() => expect(lines[1]).toMatchObject({ user: 'ana', code: 'cancelled' }), 30_000)
})

test('bad arguments are a ConfigError', async () => {
  const { guard } = await guardOn(database, POLICY)
  for (const args of [[guard], [guard, {}], [[], byCookie], [[guard, guard], byCookie], [{}, byCookie]])
    expect(() => mcpHandler(...args)).toThrow(ConfigError)
})
