import { afterAll, afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { databricks } from '../../../src/engines/databricks/index.js'
import { POLL, SUBMIT, startDatabricks, TOKEN } from '../../stand-ins/databricks/index.mjs'
import { faults } from '../../stand-ins/faults.js'
import { guardOver } from '../../support/shop.js'
import { shopBackEnd } from './helpers.js'

const PRINCIPAL = { clientId: 'app-1', clientSecret: 'a-long-client-secret' }
const standIn = await startDatabricks(await shopBackEnd(), { users: {}, principal: PRINCIPAL })
afterEach(() => standIn.reset())
afterAll(() => standIn.close())

async function asking(options = {}) {
  const engine = databricks({ ...standIn.options, identity: 'service', ...PRINCIPAL, ...options })
  const { guard, lines } = await guardOver(engine, { limits: { timeout: '3h' } })
  return Object.assign(() => guard.query({ sql: 'SELECT 1' }), { lines })
}

function passMinutes(minutes) {
  vi.setSystemTime(Date.now() + minutes * 60_000)
}

function useClock() {
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true })
  onTestFinished(() => vi.useRealTimers())
}

test('calls share one token, which is renewed before it expires', async () => {
  useClock()
  const ask = await asking()
  expect(await Promise.all([ask(), ask(), ask()])).toMatchObject(Array(3).fill({ rows: [[1]] }))
  passMinutes(50)
  await ask()
  expect(standIn.requestsTo(TOKEN)).toMatchObject([{ body: 'grant_type=client_credentials&scope=all-apis' }])
  passMinutes(9)
  expect((await ask()).rows).toEqual([[1]])
  expect([standIn.requestsTo(TOKEN).length, standIn.requestsTo(SUBMIT).length]).toEqual([2, 5])
})

test('a statement that outlasts its token is polled with the next', async () => {
  useClock()
  let start = () => {}
  standIn.warehouse.started = new Promise((resolve) => {
    start = resolve
  })
  const answer = (await asking())()
  await standIn.arrival(POLL)
  passMinutes(61)
  await vi.waitUntil(() => standIn.requestsTo(TOKEN).length === 2, { timeout: 30_000 })
  start()
  expect((await answer).rows).toEqual([[1]])
})

test('a token that is revoked early is replaced, once', async () => {
  const ask = await asking()
  standIn.script(SUBMIT, faults.reply(403, { message: 'Invalid access token.' }))
  expect((await ask()).rows).toEqual([[1]])
  standIn.script(SUBMIT, faults.reply(401, { message: 'Invalid access token.' }), 9)
  expect((await ask()).code).toBe('not_authorized')
  expect([standIn.requestsTo(TOKEN).length, standIn.requestsTo(SUBMIT).length]).toEqual([3, 4])
})

test('an outage of the token endpoint is waited out, and a wrong secret is named and not shown', async () => {
  standIn.script(TOKEN, faults.outage())
  expect((await (await asking())()).rows).toEqual([[1]])
  const ask = await asking({ clientSecret: 'a-wrong-client-secret' })
  const result = await ask()
  expect(result).toMatchObject({
    code: 'unavailable',
    error: expect.stringContaining('clientSecret'),
    hint: expect.stringContaining('not set up correctly'),
  })
  expect(JSON.stringify([result, ask.lines])).not.toContain('a-wrong')
})

test.each([
  [{ identity: 'service', clientId: 'a' }, /a clientId and a clientSecret/],
  [{ identity: 'service', token: 't', ...PRINCIPAL }, /a token, or else/],
  [PRINCIPAL, /set identity: service/],
  [{ host: 'example.com/?o=1', warehouse: 'w?o=2' }, /another workspace/],
])('%j is a config error', (options, words) => {
  expect(() => databricks({ ...standIn.options, ...options })).toThrow(words)
})

test.each([
  ['/?o=123#job/1', 'stand-in', '123'],
  ['/browse?x=1&w=123', '/sql/1.0/warehouses/stand-in/', '123'],
  ['', '/sql/1.0/warehouses/stand-in?o=123', '123'],
  ['?o=123', 'https://example.com/sql/warehouses/stand-in/?o=123&next=a/b', '123'],
  ['', 'stand-in', undefined],
])('with the host …%s and the warehouse %s, the workspace is %s', async (rest, warehouse, workspace) => {
  expect((await (await asking({ host: standIn.url + rest, warehouse }))()).rows).toEqual([[1]])
  const sent = standIn.requestsTo(/statements/).map(({ headers }) => headers['x-databricks-workspace-id'])
  expect(new Set(sent)).toEqual(new Set([workspace]))
})
