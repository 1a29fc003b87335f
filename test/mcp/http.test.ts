import { once } from 'node:events'
import { request } from 'node:http'
import { generateKeyPair, UnsecuredJWT } from 'jose'
import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { duckdbBackEnd } from '../stand-ins/databricks/duckdb.mjs'
import { startDatabricks } from '../stand-ins/databricks/index.mjs'
import { AUDIENCE, startIssuer } from '../support/issuer.js'
import { auditIn, CLIENTS, connect, startHttp } from '../support/mcp.js'
import { scratch } from '../support/shop.js'

const folder = scratch()
const USERS = Array.from({ length: 50 }, (_, n) => `user${n}`)
const warehouse = await startDatabricks(
  await duckdbBackEnd({
    setup: `CREATE SCHEMA home; ${USERS.map((user) => `CREATE TABLE home.${user} AS SELECT '${user}' AS owner;`).join('')}`,
  }),
  { users: Object.fromEntries(USERS.map((name) => [`warehouse-${name}`, { name, tables: [`home.${name}`] }])) },
)
const issuer = await startIssuer()
const policy = {
  tables: USERS.map((user) => `home.${user}`),
  budgets: [{ per: 'user', queries: 100 }],
  groups: { finance: { tables: ['books.*'] } },
}
const project = (more = {}) =>
  folder({
    'queryward.yaml': JSON.stringify({
      sources: {
        lake: { engine: { type: 'databricks', catalog: 'main', ...warehouse.options }, policy: { ...policy, ...more } },
      },
    }),
  })
const TOKEN_HEADER = ['--token-header', 'X-Forwarded-Access-Token']
const cwd = project()
const server = await startHttp(cwd, [...issuer.flags, ...TOKEN_HEADER], { QUERYWARD_USER_TOKEN: 'warehouse-user0' })

beforeEach(() => warehouse.reset())
afterAll(() => Promise.all([server.stop(), warehouse.close(), issuer.close()]))

const headersOf = async (sub, claims = {}) => ({
  authorization: `Bearer ${await issuer.token({ sub, ...claims })}`,
  'x-forwarded-access-token': `warehouse-${sub}`,
})
const post = (url, headers, body) =>
  fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  })
const check = async (headers, sql, on = server) => (await post(on.route('/v1/check'), headers, { sql })).json()
const underWay = (count) => vi.waitFor(() => expect(warehouse.underWay()).toBe(count), 30_000)

async function statusOf(headers, body = '', path = '/mcp') {
  const [response] = await once(request(server.route(path), { method: 'POST', headers }).end(body), 'response')
  return response.resume().statusCode
}

test("50 users at once never get each other's token, rows or budget", async () => {
  const answers = await Promise.all(
    USERS.map(async (user, n) => {
      const { ask } = await connect(CLIENTS[n % 3], { url: server.url, headers: await headersOf(user) })
      if (n % 2) await ask('execute_sql', { sql: `SELECT owner FROM home.${user}` })
      return ask('execute_sql', { sql: `SELECT owner FROM home.${user}` })
    }),
  )
  expect(answers.map(({ rows, usage }) => [rows, usage.budgets[0].left.queries])).toEqual(
    USERS.map((user, n) => [[[user]], 99 - (n % 2)]),
  )
  const submits = warehouse.requests.filter(({ body }) => body?.statement)
  expect(submits).toHaveLength(75)
  for (const { token, body } of submits) expect(token).toBe(`warehouse-${body.statement.split('.')[1]}`)
  for (const { user, tables } of auditIn(cwd)) expect(tables).toEqual([`home.${user}`])
})

describe('bearer tokens', () => {
  test.each([
    ['a wrong audience', () => issuer.token({ aud: 'other' })],
    ['a wrong issuer', () => issuer.token({ iss: 'https://other.example' })],
    ['an expired token', () => issuer.token({ exp: 1 })],
    ['no expiry', () => issuer.token({ exp: undefined })],
    ['no user', () => issuer.token({ sub: undefined })],
    ['no signature', () => new UnsecuredJWT(issuer.claimsWith({})).encode()],
    ["another's key", async () => issuer.token({}, (await generateKeyPair('ES256')).privateKey)],
    ['a shared secret', () => issuer.token({}, new Uint8Array(32), 'HS256')],
    ['junk', () => 'junk'],
  ])('%s is refused on both routes', async (_what, token) => {
    for (const path of ['/mcp', '/v1/check']) {
      const reply = await post(server.route(path), { authorization: `Bearer ${await token()}` }, { sql: 'SELECT 1' })
      expect([reply.status, reply.headers.get('www-authenticate')]).toEqual([
        401,
        expect.stringContaining('invalid_token'),
      ])
    }
  })

  test('a client without one is pointed to the metadata', async () => {
    const [, metadata] = /resource_metadata="(.+)"/.exec(
      (await post(server.url, {}, {})).headers.get('www-authenticate'),
    )
    expect(await (await fetch(metadata)).json()).toMatchObject({
      resource: server.url,
      authorization_servers: [issuer.url],
    })
  })

  test('only a request that had one is told that it is invalid', async () => {
    const answers = [await post(server.url, {}, {}), await post(server.url, { authorization: 'Bearer x' }, {})]
    expect(answers.map(({ headers }) => headers.get('www-authenticate').includes('invalid_token'))).toEqual([
      false,
      true,
    ])
    for (const answer of answers) expect(await answer.json()).toMatchObject({ jsonrpc: '2.0', error: { code: -32000 } })
  })

  test('without one, the answer comes before the body is read', async () => {
    const sending = request(server.url, { method: 'POST', headers: { 'content-length': 1000 } })
    sending.write('{')
    expect((await once(sending, 'response'))[0].statusCode).toBe(401)
    sending.destroy()
  })

  test("neither that token nor the server's own ever reaches the warehouse", async () => {
    const { authorization } = await headersOf('user1')
    for (const headers of [{ authorization }, { authorization, 'x-forwarded-access-token': authorization }]) {
      expect((await check(headers, 'SELECT 1')).code).toBe('not_authorized')
    }
    expect(warehouse.requests).toEqual([])
  })

  test('groups come from the claims, and /v1/check runs nothing', async () => {
    expect(await check(await headersOf('user1'), 'SELECT owner FROM home.user1')).toMatchObject({
      status: 'allowed',
      tables: ['home.user1'],
    })
    expect(warehouse.requests.filter(({ body }) => body?.statement?.startsWith('SELECT owner'))).toEqual([])
    const { hint } = await check(await headersOf('user1', { groups: ['finance'] }), 'SELECT owner FROM home.user1')
    expect(hint).toContain('books.*')
  })

  test('while the keys cannot be fetched, nobody gets in', async () => {
    const blind = await startHttp(project(), [
      '--issuer',
      issuer.url,
      '--audience',
      AUDIENCE,
      '--jwks-url',
      `${issuer.url}/gone`,
    ])
    onTestFinished(blind.stop)
    expect((await post(blind.url, await headersOf('user1'), {})).status).toBe(503)
  })
})

test('Host, Origin, size and type are checked, and health needs no token', async () => {
  const headers = { ...(await headersOf('user1')), 'content-type': 'application/json' }
  const big = JSON.stringify({ sql: ' '.repeat(2 ** 20) })
  expect(await statusOf(headers, '{"sql":"DROP TABLE t"}', '/v1/check')).toBe(200)
  expect(await statusOf(headers, '\uFEFF{"sql":"DROP TABLE t"}', '/v1/check')).toBe(200)
  expect(await statusOf({ ...headers, host: 'rebound.example' })).toBe(403)
  expect(await statusOf({ ...headers, host: 'a b' })).toBe(403)
  expect((await once(request(server.url, { method: 'TRACE', headers }).end(), 'response'))[0].resume().statusCode).toBe(
    405,
  )
  expect(await statusOf({ ...headers, origin: 'https://page.example' })).toBe(403)
  expect(await statusOf({ ...headers, 'content-type': 'text/plain' }, '{}', '/v1/check')).toBe(415)
  expect(await statusOf(headers, big)).toBe(413)
  expect(await statusOf({ ...headers, 'transfer-encoding': 'chunked' }, big, '/v1/check')).toBe(413)
  expect(await statusOf(headers, '{')).toBe(400)
  expect(await (await fetch(server.route('/health'))).json()).toEqual({ status: 'ok' })
})

test.each(CLIENTS)(
  "the %s client's cancel stops its own query at the engine, and its disconnect does too",
  async (kind) => {
    warehouse.warehouse.neverEnds = /./
    const target = { url: server.url, headers: await headersOf('user2') }
    const [mine, neighbour] = [await connect(kind, target), await connect(kind, target)]
    const abort = new AbortController()
    mine.call('execute_sql', { sql: 'SELECT 1 AS mine' }, { signal: abort.signal }).catch(() => {})
    await underWay(1)
    neighbour.call('execute_sql', { sql: 'SELECT 1 AS neighbour' }).catch(() => {})
    await underWay(2)
    abort.abort()
    await underWay(1)
    await vi.waitFor(
      () => expect(auditIn(cwd).at(-1)).toMatchObject({ code: 'cancelled', sql: 'SELECT ? AS mine' }),
      30_000,
    )
    await neighbour.client.close()
    await underWay(0)
  },
)

test("behind a trusted proxy, headers name the caller, a session is its user's, and SIGTERM cancels and logs", async () => {
  const home = project({ budgets: [{ per: 'session', queries: 1 }] })
  const flags = [
    '--trusted-proxy-user',
    'x-user',
    '--trusted-proxy-groups',
    'x-groups',
    '--session-header',
    'x-session',
  ]
  const proxied = await startHttp(home, [...flags, ...TOKEN_HEADER])
  onTestFinished(proxied.stop)
  const as = (user, session) => ({
    'x-user': user,
    'x-session': session,
    'x-forwarded-access-token': `warehouse-${user}`,
  })
  const run = async (headers) =>
    (await connect('2.x', { url: proxied.url, headers })).ask('execute_sql', { sql: 'SELECT 1' })

  expect((await post(proxied.url, {}, {})).status).toBe(401)
  for (const headers of [{ 'x-user': ['user1', 'user2'] }, { 'x-user': 'user1', 'x-groups': ['a', 'finance'] }]) {
    const [repeated] = await once(request(proxied.url, { headers }).end(), 'response')
    expect(repeated.resume().statusCode).toBe(401)
  }
  expect((await check({ ...as('user1', 's'), 'x-groups': 'a, finance' }, 'SELECT 1 FROM t', proxied)).hint).toContain(
    'books.*',
  )
  expect((await run(as('user1', 's'))).status).toBe('ok')
  expect((await run(as('user1', 's'))).code).toBe('budget_exhausted')
  expect((await run(as('user2', 's'))).status).toBe('ok')

  warehouse.warehouse.neverEnds = /./
  const running = run(as('user3', 's'))
  await underWay(1)
  expect(await proxied.stop()).toBe(0)
  expect((await running).code).toBe('cancelled')
  expect([warehouse.underWay(), auditIn(home).at(-1).code]).toEqual([0, 'cancelled'])
})

test('the scopes to ask for are in the metadata and in each challenge', async () => {
  const scoped = await startHttp(project(), [...issuer.flags, '--scope', 'api://app/query openid', '--scope', 'email'])
  onTestFinished(scoped.stop)
  const metadata = await (await fetch(scoped.route('/.well-known/oauth-protected-resource/mcp'))).json()
  expect(metadata.scopes_supported).toEqual(['api://app/query', 'openid', 'email'])
  for (const headers of [{}, { authorization: 'Bearer wrong' }]) {
    const { headers: answered } = await post(scoped.url, headers, {})
    expect(answered.get('www-authenticate')).toContain('scope="api://app/query openid email"')
  }
  await expect(startHttp(project(), [...issuer.flags, '--scope', 'a"b'])).rejects.toThrow(/name of a scope/)
})

test.each([
  [['--trusted-proxy-user', 'x-forwarded-email'], 'localhost:8000', 'app.example.com', 200],
  [['--trusted-proxy-user', 'x-forwarded-email'], 'localhost:8000', 'other.example.com', 403],
  [['--trusted-proxy-user', 'x-forwarded-email'], 'rebound.example.com', 'app.example.com', 403],
  [issuer.flags, 'localhost:8000', 'app.example.com', 403],
])(
  'beyond loopback, a forwarded host counts only from a trusted proxy that sends localhost (%#)',
  async (flags, host, forwarded, status) => {
    // This spelling of the loopback address is not known as one, so the server acts as if it faced a network.
    const proxied = await startHttp(project(), ['--host', '127.1', '--allowed-host', 'app.example.com', ...flags])
    onTestFinished(proxied.stop)
    const headers = {
      host,
      'x-forwarded-host': forwarded,
      'x-forwarded-email': 'ana',
      'content-type': 'application/json',
    }
    const sent = request(proxied.route('/v1/check'), { method: 'POST', headers }).end('{}')
    expect((await once(sent, 'response'))[0].resume().statusCode).toBe(status)
  },
)
