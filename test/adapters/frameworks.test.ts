import { toJsonSchema } from '@langchain/core/utils/json_schema'
import { Agent, Runner, Usage } from '@openai/agents'
import { generateText, stepCountIs } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { createAgent, FakeToolCallingModel } from 'langchain'
import { describe, expect, test, vi } from 'vitest'
import { aiSdkTools } from '../../src/adapters/ai-sdk.js'
import { langchainTools } from '../../src/adapters/langchain.js'
import { openaiAgentsTools } from '../../src/adapters/openai-agents.js'
import { guardOn, SLOW_SQL, scratch, shopDatabase } from '../support/shop.js'

const database = await shopDatabase(scratch()())
const POLICY = { tables: ['shop.stores'], groups: { hr: { tables: ['hr.salaries'] } } }

/** Each runs its framework's own agent loop on a model that makes `calls` in turn, and gives what the model saw. */
const LOOPS = {
  async 'AI SDK'(guard, options, calls, context, abortSignal) {
    const turns = calls.map(([toolName, args], n) => ({
      type: 'tool-call',
      toolCallId: `c${n}`,
      toolName,
      input: JSON.stringify(args),
    }))
    const model = new MockLanguageModelV3({
      doGenerate: async () => ({
        content: [turns[0] ?? { type: 'text', text: 'done' }],
        finishReason: { unified: turns.shift() ? 'tool-calls' : 'stop' },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }),
    })
    const tools = aiSdkTools(guard, options)
    await generateText({
      model,
      tools,
      prompt: 'go',
      stopWhen: stepCountIs(9),
      experimental_context: context,
      abortSignal,
    })
    const { prompt, tools: offered } = model.doGenerateCalls.at(-1)
    return {
      schema: offered[0].inputSchema,
      results: prompt.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output.value),
    }
  },

  async LangChain(guard, options, calls, context, signal) {
    const model = new FakeToolCallingModel({
      toolCalls: [...calls.map(([name, args], n) => [{ id: `c${n}`, name, args }]), []],
    })
    const tools = langchainTools(guard, options)
    const { messages } = await createAgent({ model, tools }).invoke(
      { messages: [{ role: 'user', content: 'go' }] },
      { context, signal },
    )
    return {
      schema: toJsonSchema(tools[0].schema),
      results: messages.filter(({ type }) => type === 'tool').map(({ content }) => JSON.parse(content)),
    }
  },

  async 'OpenAI Agents'(guard, options, calls, context, signal) {
    const turns = calls.map(([name, args], n) => ({
      type: 'function_call',
      callId: `c${n}`,
      name,
      arguments: JSON.stringify(args),
    }))
    const done = {
      type: 'message',
      role: 'assistant',
      status: 'completed',
      content: [{ type: 'output_text', text: 'done' }],
    }
    const model = { getResponse: vi.fn(async () => ({ usage: new Usage(), output: [turns.shift() ?? done] })) }
    const agent = new Agent({ name: 'analyst', model, tools: openaiAgentsTools(guard, options) })
    await new Runner({ tracingDisabled: true }).run(agent, 'go', { context, signal })
    const [{ input, tools }] = model.getResponse.mock.lastCall
    return {
      schema: tools[0].parameters,
      results: input.filter(({ type }) => type === 'function_call_result').map(({ output }) => JSON.parse(output.text)),
    }
  },
}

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
  ])('%j is a ConfigError', async (options, message) => {
    const { guard } = await guardOn(database, POLICY)
    for (const adapter of [aiSdkTools, langchainTools, openaiAgentsTools])
      expect(() => adapter(guard, options)).toThrow(message)
  })

  test("an argument's description uses the prefixed names", async () => {
    const { shop_get_table_info } = aiSdkTools((await guardOn(database, POLICY)).guard, { prefix: 'shop_' })
    expect(shop_get_table_info.inputSchema.jsonSchema.properties.table.description).toContain('shop_list_tables')
  })

  test("AI SDK 7's context is read, and under a policy with groups a missing one is refused", async () => {
    const answer = async (policy, call) =>
      aiSdkTools((await guardOn(database, policy)).guard).execute_sql.execute({ sql: 'FROM hr.salaries' }, call)
    expect(await answer(POLICY, { context: { groups: ['hr'] } })).toMatchObject({ status: 'ok' })
    expect(await answer(POLICY, {})).toMatchObject({ code: 'not_authorized' })
    expect(await answer({ tables: ['hr.salaries'] }, {})).toMatchObject({ status: 'ok' })
  })
})
