import { describe, expect, test, vi } from 'vitest'
import { aiSdkTools } from '../../src/adapters/ai-sdk.js'
import { langchainTools } from '../../src/adapters/langchain.js'
import { openaiAgentsTools } from '../../src/adapters/openai-agents.js'
import { guardOn, SLOW_SQL, scratch, shopDatabase } from '../support/shop.js'
import { LOOPS } from './loops.js'

const database = await shopDatabase(scratch()())
const POLICY = { tables: ['shop.stores'], groups: { hr: { tables: ['hr.salaries'] } } }

describe.each(Object.entries(LOOPS))('%s', (_framework, loop) => {
  test("runs as the context's caller, whatever the arguments say, and audits refusals and bad arguments", async () => {
    const { guard, lines } = await guardOn(database, POLICY)
    const calls = [
      ['execute_sql', { sql: 'SELECT count(*) FROM shop.stores' }],
      ['execute_sql', { sql: 'FROM hr.salaries', user: 'boss', groups: ['hr'] }],
      ['execute_sql', { query: 'SELECT 1' }],
      ['list_tables', {}],
    ]
    const { schema, results } = await loop(guard, undefined, calls, { user: 'ann', session: 's1' })
    expect(schema).toMatchObject({ type: 'object', required: ['sql'], properties: { sql: { type: 'string' } } })
    expect(results).toMatchObject([
      { rows: [[2]] },
      { code: 'table_not_allowed' },
      { code: 'invalid_query' },
      { status: 'ok' },
    ])
    expect(lines).toMatchObject(Array(4).fill({ user: 'ann', session: 's1' }))
  })

  test("takes the caller from the host's function, refuses when that fails, and takes a prefix", async () => {
    const { guard, lines } = await guardOn(database, POLICY)
    const options = { prefix: 'pay_', caller: async ({ login }) => ({ user: login.name, groups: ['hr'] }) }
    const calls = [['pay_execute_sql', { sql: 'SELECT count(*) FROM hr.salaries' }]]
    expect((await loop(guard, options, calls, { login: { name: 'bo' } })).results).toMatchObject([{ rows: [[2]] }])
    expect((await loop(guard, options, calls, {})).results).toMatchObject([{ code: 'not_authorized' }])
    expect(lines).toMatchObject([{ user: 'bo', tool: 'pay_execute_sql' }, { user: null }])
  })

  test.each([
    ['a group', { groups: { interns: { tables: [] } } }],
    ['a rule', { rules: [{ for: ['interns'], denyTables: ['shop.stores'] }] }],
  ])('refuses a run that names no caller where %s restricts', async (_, restriction) => {
    const { guard } = await guardOn(database, { tables: ['shop.stores'], ...restriction })
    const outcomeWith = async (context, options = undefined) => {
      const [{ code, status }] = (await loop(guard, options, [['execute_sql', { sql: 'FROM shop.stores' }]], context))
        .results
      return code ?? status
    }
    for (const lost of [undefined, {}, { login: 'ann' }]) expect(await outcomeWith(lost)).toBe('not_authorized')
    expect(await outcomeWith(undefined, { caller: (context) => ({ groups: context?.roles }) })).toBe('not_authorized')
    const withDefaults = (context) => ({ user: context?.login, groups: context?.roles ?? [] })
    expect(await outcomeWith({}, { caller: withDefaults })).toBe('not_authorized')
    expect(await outcomeWith({ groups: ['interns'] })).toBe('table_not_allowed')
    for (const named of [{ user: 'ann' }, { groups: [] }]) expect(await outcomeWith(named)).toBe('ok')
    expect(await outcomeWith(undefined, { caller: () => ({}) })).toBe('ok')
  })

  test('needs no context under a policy with no groups', async () => {
    const { guard } = await guardOn(database, { tables: ['shop.stores'] })
    const { results } = await loop(guard, undefined, [['execute_sql', { sql: 'FROM shop.stores' }]])
    expect(results).toMatchObject([{ status: 'ok' }])
  })

  test('offers the tools that some caller may use, and runs each only for those callers', async () => {
    const policy = {
      tables: ['shop.stores'],
      tools: ['list_tables'],
      rules: [{ for: ['data'], tools: ['execute_sql'] }],
    }
    const { guard } = await guardOn(database, policy)
    const as = (groups) => loop(guard, undefined, [['execute_sql', { sql: 'FROM shop.stores' }]], { groups })
    expect(await as([])).toMatchObject({ names: ['execute_sql', 'list_tables'], results: [{ code: 'not_authorized' }] })
    expect(await as(['data'])).toMatchObject({ results: [{ status: 'ok' }] })
  })

  test('takes only and names, and hints use the new names', async () => {
    const { guard, lines } = await guardOn(database, POLICY)
    const options = { only: ['execute_sql', 'get_table_info'], names: { get_table_info: 'columns' }, prefix: 'shop_' }
    const { names, results } = await loop(guard, options, [['shop_execute_sql', { sql: 'SELECT nope' }]], { user: 'a' })
    expect(names).toEqual(['shop_execute_sql', 'columns'])
    expect(results[0].hint).toContain('columns shows')
    expect(lines).toMatchObject([{ tool: 'shop_execute_sql' }])
  })

  test('answers and audits a call whose caller function never answers', async () => {
    const { guard, lines } = await guardOn(database, { ...POLICY, limits: { timeout: '50ms' } })
    const caller = () => new Promise(() => {})
    const { results } = await loop(guard, { caller }, [['execute_sql', { sql: 'SELECT 1' }]], { user: 'ann' })
    expect(results).toMatchObject([{ code: 'timeout', error: expect.stringContaining('who is calling') }])
    expect(lines).toMatchObject([{ code: 'timeout', user: null }])
  })

  test('hints use the prefixed names', async () => {
    const { guard } = await guardOn(database, POLICY)
    const { results } = await loop(guard, { prefix: 'shop_' }, [['shop_execute_sql', { sql: 'SELECT nope' }]], {
      user: 'ann',
    })
    expect(results[0].hint).toContain('shop_get_table_info')
  })

  test("passes on the run's abort", async () => {
    const { guard, lines } = await guardOn(database, POLICY)
    const abort = new AbortController()
    const caller = () => {
      setTimeout(() => abort.abort(), 50)
      return {}
    }
    await loop(guard, { caller }, [['execute_sql', { sql: SLOW_SQL }]], {}, abort.signal).catch(() => {})
    await vi.waitFor(() => expect(lines).toMatchObject([{ code: 'cancelled' }]), 20_000)
  })
})

describe('options and context', () => {
  test.each([
    [{ callers: () => ({}) }, 'did you mean "caller"'],
    [{ caller: { user: 'ann' } }, 'expected a function'],
    [{ prefix: 'my shop ' }, 'A-Z'],
    [{ only: ['run_sql'] }, 'execute_sql'],
    [{ names: { list_tables: 'execute_sql' } }, 'used twice'],
  ])('%j is a ConfigError', async (options, message) => {
    const { guard } = await guardOn(database, POLICY)
    for (const adapter of [aiSdkTools, langchainTools, openaiAgentsTools])
      expect(() => adapter(guard, options)).toThrow(message)
  })

  test("an argument's description uses the prefixed names", async () => {
    const { shop_get_table_info } = aiSdkTools((await guardOn(database, POLICY)).guard, { prefix: 'shop_' })
    expect(shop_get_table_info.inputSchema.jsonSchema.properties.table.description).toContain('shop_list_tables')
  })

  test("LangChain's configurable counts only if the host put a caller in it", async () => {
    const [tool] = langchainTools((await guardOn(database, POLICY)).guard)
    const answer = async (configurable) => JSON.parse(await tool.invoke({ sql: 'FROM shop.stores' }, { configurable }))
    expect(await answer({ thread_id: '1' })).toMatchObject({ code: 'not_authorized' })
    expect(await answer({ thread_id: '1', user: 'ann' })).toMatchObject({ status: 'ok' })
  })

  test("AI SDK 7's context is read, and under a policy with groups a missing one is refused", async () => {
    const answer = async (policy, call) =>
      aiSdkTools((await guardOn(database, policy)).guard).execute_sql.execute({ sql: 'FROM hr.salaries' }, call)
    expect(await answer(POLICY, { context: { groups: ['hr'] } })).toMatchObject({ status: 'ok' })
    expect(await answer(POLICY, {})).toMatchObject({ code: 'not_authorized' })
    expect(await answer({ tables: ['hr.salaries'] }, {})).toMatchObject({ status: 'ok' })
  })
})
