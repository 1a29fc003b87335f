import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { EngineError } from '../../src/core/errors.js'
import { scratch, shopDatabase, watchedGuard } from '../support/shop.js'

const database = await shopDatabase(scratch()())
const SHOP = { tables: ['shop.stores'] }
const STORES = { sql: 'FROM shop.stores' }
const never = () => new Promise(() => {})
const planned = (more = {}) => ({ tables: [], estimate: { bytes: 0, accuracy: 'rough' }, ...more })

function useFakeTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] })
  onTestFinished(() => void vi.useRealTimers())
}

describe('an audit sink that never answers', () => {
  async function startCall() {
    const write = vi.fn(never)
    const opened = await watchedGuard(database, { ...SHOP, limits: { timeout: '60s' } }, { audit: { write } })
    useFakeTimers()
    const reached = new Promise((resolve) => write.mockImplementationOnce(() => resolve() ?? never()))
    const answer = opened.guard.query(STORES)
    await reached
    return { ...opened, answer }
  }

  test('holds a call only until its time is up, and no row leaves', async () => {
    const { answer } = await startCall()
    await vi.advanceTimersByTimeAsync(62_000)
    expect(await answer).toEqual({
      status: 'error',
      code: 'unavailable',
      error: expect.stringContaining('audit line'),
      hint: expect.any(String),
    })
  })

  test('holds close() only for a moment', async () => {
    const { guard, answer } = await startCall()
    const closing = guard.close()
    await vi.advanceTimersByTimeAsync(2000)
    await closing
    expect((await answer).code).toBe('unavailable')
  })

  test('keeps later calls from the engine after five seconds, and from waiting as long', async () => {
    const { guard, asked } = await startCall()
    await vi.advanceTimersByTimeAsync(5001)
    asked.length = 0
    const next = guard.listTables()
    await vi.advanceTimersByTimeAsync(2000)
    expect((await next).code).toBe('unavailable')
    expect(asked).toEqual([])
    await vi.advanceTimersByTimeAsync(60_000)
  })
})

test('while the audit log is down nothing reaches the engine or the budget, until it takes a line again', async () => {
  const write = vi.fn().mockRejectedValue(new Error('disk full'))
  const policy = { ...SHOP, budgets: [{ per: 'source', queries: 10 }] }
  const { guard, asked } = await watchedGuard(database, policy, { audit: { write } })
  expect((await guard.query(STORES)).code).toBe('unavailable')

  asked.length = 0
  const refused = [
    await guard.query(STORES),
    await guard.check(STORES),
    await guard.listTables(),
    await guard.getTableInfo({ table: 'shop.stores' }),
  ]
  expect(refused).toMatchObject(Array(4).fill({ code: 'unavailable', error: expect.stringContaining('disk full') }))

  write.mockReset()
  expect(await guard.query(STORES)).toMatchObject({ code: 'unavailable', hint: expect.stringContaining('Repeat') })
  expect(asked).toEqual([])
  expect((await guard.query(STORES)).usage.budgets[0].left.queries).toBe(8)
})

test('a call that is under way when the log fails is not run, and not charged', async () => {
  const write = vi.fn().mockRejectedValueOnce(new Error('disk full'))
  const dryRun = vi.fn(async () => planned())
  const policy = { ...SHOP, limits: { scan: '1GB' }, budgets: [{ per: 'source', queries: 10 }] }
  const { guard, asked } = await watchedGuard(database, policy, { audit: { write }, replaced: { dryRun } })
  dryRun.mockImplementationOnce(async () => (await guard.query({ sql: 'DROP TABLE x' })) && planned())
  expect((await guard.query(STORES)).code).toBe('unavailable')
  expect(asked).not.toContain('execute')
  expect((await guard.query(STORES)).usage.budgets[0].left.queries).toBe(9)
})

test('a token function that never answers ends at the time limit, with an audit line', async () => {
  const policy = { ...SHOP, limits: { timeout: '50ms' } }
  const { guard, lines, asked } = await watchedGuard(database, policy, { replaced: { credential: 'token' } })
  expect((await guard.query(STORES, { user: 'ana', token: never })).code).toBe('timeout')
  expect(lines).toMatchObject([{ code: 'timeout', user: 'ana' }])
  expect(asked).toEqual([])
})

describe('the dry run and the budgets', () => {
  test.each([[{ queries: 0 }], [{ queries: 0, time: '1m' }]])('with %j nothing is planned', async (amounts) => {
    const policy = { ...SHOP, limits: { scan: '1GB' }, budgets: [{ per: 'source', ...amounts }] }
    const { guard, asked } = await watchedGuard(database, policy)
    const results = [await guard.query(STORES), await guard.check(STORES)]
    expect(results).toMatchObject(Array(2).fill({ code: 'budget_exhausted' }))
    expect(asked).toEqual([])
  })

  test("a dry run's time is charged, also when its report is refused, and no query is counted", async () => {
    const dryRun = vi.fn().mockResolvedValueOnce(planned({ engineMs: 1000 }))
    dryRun.mockResolvedValueOnce(planned({ engineMs: 2000, write: 'DELETE' }))
    const execute = async () => ({ columns: [], rows: [], engineMs: 0 })
    const policy = { ...SHOP, budgets: [{ per: 'source', time: '10s', queries: 5 }] }
    const { guard } = await watchedGuard(database, policy, { replaced: { dryRun, execute } })
    expect([(await guard.check(STORES)).status, (await guard.check(STORES)).code]).toEqual(['allowed', 'not_read_only'])
    expect((await guard.query(STORES)).usage.budgets[0].left).toEqual({ timeMs: 7000, queries: 4 })
  })

  test('a check does not wait for the time that a running query holds', async () => {
    let finish = null
    const execute = () =>
      new Promise((resolve) => {
        finish = resolve
      })
    const policy = { ...SHOP, budgets: [{ per: 'source', time: '10s' }] }
    const { guard } = await watchedGuard(database, policy, { replaced: { execute } })
    const running = guard.query(STORES)
    await vi.waitUntil(() => finish, 30_000)
    expect((await guard.check(STORES)).status).toBe('allowed')
    finish({ columns: [], rows: [] })
    expect((await running).status).toBe('ok')
  })

  test('a dry run is charged even if it fails', async () => {
    vi.useFakeTimers({ toFake: ['performance'] })
    onTestFinished(() => void vi.useRealTimers())
    async function dryRun() {
      vi.advanceTimersByTime(10_000)
      throw new EngineError('invalid_query', 'division by zero', { outcome: 'not_run' })
    }
    const policy = { ...SHOP, budgets: [{ per: 'source', time: '10s' }] }
    const { guard } = await watchedGuard(database, policy, { replaced: { dryRun } })
    expect([(await guard.check(STORES)).code, (await guard.check(STORES)).code]).toEqual([
      'invalid_query',
      'budget_exhausted',
    ])
  })
})

test('a program may reuse its request and caller for the next call at once', async () => {
  const { guard, lines } = await watchedGuard(database, SHOP)
  const [request, caller] = [{}, {}]
  const answers = [1, 2].map((n) =>
    guard.query(Object.assign(request, { sql: `SELECT ${n}` }), Object.assign(caller, { user: `user${n}` })),
  )
  expect((await Promise.all(answers)).map(({ rows }) => rows)).toEqual([[[1]], [[2]]])
  expect(lines.map(({ user }) => user).sort()).toEqual(['user1', 'user2'])
})
