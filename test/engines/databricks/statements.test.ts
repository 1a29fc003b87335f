import { EventEmitter, once } from 'node:events'
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest'
import { StatementApi } from '../../../src/engines/databricks/api.js'
import { databricks } from '../../../src/engines/databricks/index.js'
import { StatementRun } from '../../../src/engines/databricks/statement-run.js'
import { createGuard } from '../../../src/index.js'
import { CANCEL, CHUNK, POLL, SUBMIT, startDatabricks } from '../../stand-ins/databricks/index.mjs'
import { faults } from '../../stand-ins/faults.js'
import { call, engineOn, failureOf, LIMITS, shopBackEnd, statement } from './helpers.js'

const users = { 'token-a': { name: 'a' }, 'token-b': { name: 'b', tables: [] }, 'token-service': { name: 'service' } }
const ORDERS = 'SELECT id FROM shop.orders ORDER BY id'
const standIn = await startDatabricks(await shopBackEnd(), { users })
const engine = await engineOn(standIn, { catalog: 'main', schema: 'shop' })

afterEach(async () => {
  await engine.close()
  standIn.reset()
  vi.unstubAllEnvs()
})
afterAll(() => standIn.close())

const run = (sql = ORDERS, { limits = {}, params = {}, ...options } = {}) =>
  engine.execute(statement(sql, params), { ...LIMITS, ...limits }, call(options))
const submits = () => standIn.requestsTo(SUBMIT)
const ended = (status) => faults.reply(200, { statement_id: 's', status })

describe('options', () => {
  const valid = { host: 'example.cloud.databricks.com', warehouse: 'w' }

  test.each([
    [{ host: 'http://example.com' }, /plain http/],
    [{ host: 'http://127.0.0.1.example.com' }, /plain http/],
    [{ identity: 'service' }, /needs a token/],
    [{ token: 'secret' }, /identity: service/],
    [{ catalogue: 'main' }, /did you mean "catalog"/],
  ])('refuses %j', (change, message) => {
    expect(() => databricks({ ...valid, ...change })).toThrow(message)
  })

  test('takes a URL from the browser and the HTTP path of a warehouse', async () => {
    const pasted = await engineOn(standIn, {
      host: `${standIn.url}/sql/?o=1`,
      warehouse: '/sql/1.0/warehouses/stand-in',
    })
    expect((await pasted.execute(statement('SELECT 1'), LIMITS, call())).rows).toEqual([[1]])
  })
})

test.each([
  ['a table that the policy names', { tables: ['shop.orders'] }, 1],
  ['a table that a wildcard allows', { tables: ['shop.*'] }, 2],
  ['a named table under a scan limit', { tables: ['shop.orders'], limits: { scan: '1TB' } }, 3],
])('a query on %s takes only the HTTP requests that it needs', async (_, policy, statements) => {
  const spec = databricks({ ...standIn.options, catalog: 'main' })
  const guard = await createGuard({ engine: spec, policy, audit: { write() {} } })
  expect((await guard.query({ sql: ORDERS }, { token: 'token-a' })).status).toBe('ok')
  await guard.close()
  expect(submits()).toHaveLength(statements)
  // Only the query itself is polled, for as long as it runs.
  expect(new Set(standIn.requestsTo(POLL).map(({ path }) => path)).size).toBe(1)
  expect(standIn.requests).toHaveLength(statements + standIn.requestsTo(POLL).length)
})

describe('identity', () => {
  test('without a token nothing is sent, whatever the environment holds', async () => {
    vi.stubEnv('DATABRICKS_TOKEN', 'token-service')
    const anonymous = () => call({ token: undefined })
    const attempts = [
      engine.execute(statement(ORDERS), LIMITS, anonymous()),
      engine.dryRun(statement(ORDERS), anonymous()),
      engine.definitions([['shop', 'orders']], anonymous()),
      engine.listTables(undefined, anonymous()),
      engine.privileges([], anonymous()),
    ]
    for (const error of await Promise.all(attempts.map(failureOf)))
      expect(error).toMatchObject({
        code: 'not_authorized',
        message: expect.stringMatching(/connect your Databricks account/),
      })
    expect(engine.credential).toBe('token')
    expect(standIn.requests).toEqual([])
  })

  test('a service uses its own token alone, and lists it as a secret', async () => {
    const service = await engineOn(standIn, { identity: 'service', token: 'token-service' })
    await service.execute(statement(ORDERS), LIMITS, call())
    expect(new Set(standIn.requests.map(({ token }) => token))).toEqual(new Set(['token-service']))
    expect(service).toMatchObject({ credential: undefined, secrets: ['token-service'] })
  })

  test('each of two users at once gets the answer that their own grants give', async () => {
    const [granted, denied] = await Promise.all([run(), failureOf(run(ORDERS, { token: 'token-b' }))])
    expect(granted.rows).toEqual([[1], [2], [3]])
    expect(denied).toMatchObject({
      code: 'access_denied',
      detail: { outcome: 'not_run', mentionedTables: [['main', 'shop', 'orders']] },
    })
  })

  test.each([
    [401, 'Invalid access token.', 'not_authorized'],
    [403, 'Token is expired', 'not_authorized'],
    [403, 'You do not have permission to use the SQL Warehouse.', 'access_denied'],
    [404, 'The warehouse was not found.', 'unavailable'],
    [400, 'x is not a valid endpoint id.', 'unavailable'],
    [400, 'Invalid value for parameter p.', 'invalid_query'],
    [302, undefined, 'unavailable'],
  ])('HTTP %i "%s" is %s, and is not tried again', async (status, message, code) => {
    standIn.script(SUBMIT, faults.reply(status, { message }))
    expect(await failureOf(run())).toMatchObject({ code, detail: { outcome: 'not_run' } })
    expect(standIn.requests).toHaveLength(1)
  })
})

describe('the request', () => {
  test('carries the SQL as it is, the namespace, the limits and the tags', async () => {
    await run(` ${ORDERS} -- why`, {
      id: 'call-1',
      agent: 'a'.repeat(200),
      user: 'ann@example.com',
      limits: { rows: 2 },
    })
    expect(submits()).toHaveLength(1)
    expect(submits()[0].body).toMatchObject({
      statement: ` ${ORDERS} -- why`,
      catalog: 'main',
      schema: 'shop',
      row_limit: 3,
      byte_limit: expect.any(Number),
      wait_timeout: '0s',
      query_tags: [
        { key: 'queryward', value: 'call-1' },
        { key: 'queryward_agent', value: 'a'.repeat(128) },
      ],
    })
  })

  test.each([
    [null, {}],
    ["it's", { type: 'STRING', value: "it's" }],
    [false, { type: 'BOOLEAN', value: 'false' }],
    [-(2 ** 31), { type: 'INT', value: '-2147483648' }],
    [2 ** 31, { type: 'BIGINT', value: '2147483648' }],
    [0.1, { type: 'DOUBLE', value: '0.1' }],
    [2n ** 63n, { type: 'DECIMAL(38,0)', value: '9223372036854775808' }],
    [new Date(1500), { type: 'TIMESTAMP', value: '1970-01-01T00:00:01.500Z' }],
    [Buffer.from('é'), { type: 'BINARY', value: 'é' }],
  ])('types the parameter %s', async (p, sent) => {
    await run('SELECT :p', { params: { p } })
    expect(submits()[0].body.parameters).toEqual([{ name: 'p', ...sent }])
  })

  test.each([
    [{ 1: 5 }, /by position/],
    [{ p: [1] }, /array/],
    [{ p: Uint8Array.of(255) }, /not UTF-8/],
    [{ p: 10n ** 38n }, /38 digits/],
  ])('is not sent with a parameter that Databricks cannot take (%#)', async (params, message) => {
    const error = await failureOf(run('SELECT :p', { params }))
    expect(error).toMatchObject({ code: 'invalid_query', message: expect.stringMatching(message) })
    expect(standIn.requests).toEqual([])
  })
})

describe('results', () => {
  test.each([
    [3, undefined],
    [2, 'rows'],
  ])('three rows under a cap of %i are truncated by %s', async (rows, truncatedBy) => {
    standIn.warehouse.rowsPerChunk = 1
    expect(await run(ORDERS, { limits: { rows } })).toMatchObject({ rows: [[1], [2], [3]].slice(0, rows), truncatedBy })
  })

  test('chunks are fetched only as far as needed', async () => {
    standIn.warehouse.rowsPerChunk = 10
    const result = await run('SELECT 1 FROM range(100)', { limits: { responseBytes: 60 } })
    expect(result.rows).toHaveLength(15)
    expect(standIn.requestsTo(CHUNK)).toHaveLength(1)
  })

  test("a result that the server's byte limit cut is truncated", async () => {
    expect(await run("SELECT repeat('x', 3000000)")).toMatchObject({ rows: [], truncatedBy: 'response' })
  })

  test('an empty result keeps its columns', async () => {
    expect(await run(`${ORDERS} LIMIT 0`)).toEqual({ columns: [{ name: 'id', type: 'INT' }], rows: [] })
  })

  test('a first chunk that is absent is fetched, and an empty one is passed over', async () => {
    standIn.warehouse.rowsPerChunk = 2
    standIn.script(
      POLL,
      faults.edit((body) => delete body.result),
      100,
    )
    expect((await run()).rows).toHaveLength(3)
    standIn.reset()
    const manifest = { schema: { columns: [{ name: 'n', type_name: 'LONG' }] } }
    const status = { state: 'SUCCEEDED' }
    standIn.script(SUBMIT, faults.reply(200, { statement_id: 's', status, manifest, result: { next_chunk_index: 1 } }))
    standIn.script(CHUNK, faults.reply(200, { data_array: [['7']] }))
    expect((await run()).rows).toEqual([[7]])
  })

  test.each([
    [{}, { data_array: [['6']], next_chunk_internal_link: '/api/2.0/sql/statements/s/result/chunks/1' }, [[6], [7]]],
    [{ total_chunk_count: 1 }, undefined, [[7]]],
  ])('no row is lost where optional counts are left out (%#)', async (counts, result, rows) => {
    const manifest = { schema: { columns: [{ name: 'n', type_name: 'LONG' }] }, ...counts }
    standIn.script(SUBMIT, faults.reply(200, { statement_id: 's', status: { state: 'SUCCEEDED' }, manifest, result }))
    standIn.script(CHUNK, faults.reply(200, { data_array: [['7']] }))
    expect((await run()).rows).toEqual(rows)
  })

  test('a table that a permission error names is reported, also without the word "table"', async () => {
    standIn.script(SUBMIT, ended({ state: 'FAILED', error: { message: 'User does not have SELECT on main.hr.pay.' } }))
    expect((await failureOf(run())).detail.mentionedTables).toEqual([['main', 'hr', 'pay']])
  })

  test.each([{}, { next_chunk_index: 1 }])('a chunk of %j does not pass for the end of the result', async (chunk) => {
    standIn.warehouse.rowsPerChunk = 2
    standIn.script(CHUNK, faults.reply(200, chunk), 100)
    expect(await failureOf(run())).toMatchObject({ code: 'unavailable', detail: { outcome: 'stopped' } })
  })

  test.each([
    [{ state: 'CANCELED' }, 'cancelled'],
    [{ state: 'CLOSED' }, 'unavailable'],
    [{ state: 'FAILED' }, 'invalid_query'],
    [{ state: 'FAILED', error: { error_code: 'TEMPORARILY_UNAVAILABLE' } }, 'unavailable'],
    [{ state: 'FAILED', error: { error_code: 'RESOURCE_EXHAUSTED' } }, 'resource_limit'],
    [{ state: 'FAILED', error: { error_code: 'DEADLINE_EXCEEDED' } }, 'timeout'],
    [{ state: 'FAILED', error: { message: 'Inline byte limit exceeded.' } }, 'resource_limit'],
    [{ state: 'FAILED', error: { message: 'No.' }, sql_state: '42501' }, 'access_denied'],
    [{ state: 'FAILED', error: { message: 'PERMISSION_DENIED: User does not have USE CATALOG.' } }, 'access_denied'],
    [{ state: 'FAILED', error: { message: "[CAST_INVALID_INPUT] 'PERMISSION_DENIED' is no INT." } }, 'invalid_query'],
  ])('%j inside HTTP 200 is %s', async (status, code) => {
    standIn.script(SUBMIT, ended(status))
    expect(await failureOf(run())).toMatchObject({ code })
    expect(standIn.requests).toHaveLength(1)
  })
})

describe('faults', () => {
  test.each([
    ['submit', SUBMIT],
    ['poll', POLL],
    ['chunk', CHUNK],
  ])('429 and 503 on a %s are retried', async (_, matcher) => {
    standIn.warehouse.rowsPerChunk = 2
    standIn.script(matcher, faults.rateLimit())
    standIn.script(matcher, faults.outage())
    expect((await run()).rows).toHaveLength(3)
  })

  test('a rate limit that outlasts the call is unavailable, and nothing ran', async () => {
    standIn.script(SUBMIT, faults.rateLimit(3600))
    expect(await failureOf(run())).toMatchObject({ code: 'unavailable', detail: { outcome: 'not_run' } })
  })

  test.each([
    ['a reset', faults.reset()],
    ['HTTP 500', faults.reply(500)],
    ['HTTP 504', faults.reply(504)],
    ['an empty reply', faults.reply(200, '')],
  ])('a submit that ends in %s is never repeated', async (_, fault) => {
    standIn.script(SUBMIT, faults.afterServing(fault))
    expect(await failureOf(run())).toMatchObject({ code: 'unavailable', detail: { outcome: 'unknown' } })
    expect(submits()).toHaveLength(1)
  })

  test('a poll is repeated after a reset or an empty reply', async () => {
    standIn.script(POLL, faults.reset())
    standIn.script(POLL, faults.reply(200, {}))
    expect((await run()).rows).toHaveLength(3)
    expect(submits()).toHaveLength(1)
  })

  test('a token that expires while polling is not_authorized, and a cancel is still tried', async () => {
    standIn.warehouse.neverEnds = /./
    standIn.script(/statements\/./, faults.reply(401, { message: 'Token is expired' }), 100)
    expect(await failureOf(run())).toMatchObject({ code: 'not_authorized', detail: { outcome: 'unknown' } })
    await standIn.arrival(CANCEL)
  })

  test('a warehouse that is starting is waited for', async () => {
    standIn.warehouse.started = vi.waitUntil(() => standIn.requestsTo(POLL).length > 2, 60_000)
    expect((await run()).rows).toHaveLength(3)
    expect(submits()).toHaveLength(1)
  })
})

describe('stopping', () => {
  const allStopped = () => vi.waitUntil(() => standIn.requestsTo(CANCEL).length && !standIn.underWay(), 60_000)

  /** Fires the call's signal once a request that matches has arrived. */
  async function interrupt(matcher, reason) {
    const controller = new AbortController()
    const failure = failureOf(run(ORDERS, { signal: controller.signal }))
    await vi.waitUntil(() => standIn.requestsTo(matcher).length > 0, 60_000)
    controller.abort(reason)
    return failure
  }
  const TIMEOUT = new DOMException('late', 'TimeoutError')

  test.each([
    ['cancelled', undefined],
    ['timeout', TIMEOUT],
  ])('a statement that never ends is %s, also on the server', async (code, reason) => {
    standIn.warehouse.neverEnds = /./
    expect(await interrupt(POLL, reason)).toMatchObject({ code })
    await allStopped()
  })

  test('a statement whose end is confirmed has stopped, so that only its time is charged', async () => {
    standIn.warehouse.neverEnds = /./
    const run = new StatementRun(new StatementApi({ host: standIn.url }, { token: async () => 'token-a' }), call())
    standIn.script(POLL, faults.reply(404))
    await failureOf(run.toEnd({ statement: ORDERS, warehouse_id: standIn.options.warehouse, wait_timeout: '0s' }))
    expect(await run.stopping).toBe('stopped')
    expect(standIn.underWay()).toBe(0)
  })

  test('a timeout in the queue tells the caller that the warehouse may be starting', async () => {
    standIn.warehouse.started = new Promise(() => {})
    const policy = { limits: { timeout: '2s' } }
    const guard = await createGuard({ engine: databricks(standIn.options), policy, audit: { write() {} } })
    expect(await guard.query({ sql: 'SELECT 1' }, { token: 'token-a' })).toMatchObject({
      code: 'timeout',
      hint: expect.stringContaining('starting'),
    })
    await guard.close()
    await allStopped()
  })

  test('an abort while the submit is in flight frees the caller, and cancels once the id is known', async () => {
    standIn.warehouse.neverEnds = /./
    const gate = new EventEmitter()
    standIn.script(SUBMIT, (serve) => once(gate, 'open').then(serve))
    expect(await interrupt(SUBMIT)).toMatchObject({ code: 'cancelled', detail: { outcome: 'unknown' } })
    gate.emit('open')
    await allStopped()
  })

  test('a cancel that fails silently is sent again', async () => {
    Object.assign(standIn.warehouse, { neverEnds: /./, ignoredCancels: 2 })
    await interrupt(POLL)
    await allStopped()
    expect(standIn.requestsTo(CANCEL)).toHaveLength(3)
  })

  test('a statement that will not stop has an unknown outcome', async () => {
    Object.assign(standIn.warehouse, { neverEnds: /./, ignoredCancels: 100 })
    expect((await interrupt(POLL)).detail.outcome).toBe('unknown')
    await vi.waitUntil(() => standIn.requestsTo(CANCEL).length === 4, 60_000)
  })

  test('a call that is already aborted sends nothing', async () => {
    const error = await failureOf(run(ORDERS, { signal: AbortSignal.abort() }))
    expect(error).toMatchObject({ code: 'cancelled', detail: { outcome: 'not_run' } })
    expect(standIn.requests).toEqual([])
  })
})
