import { toJsonSchema } from '@langchain/core/utils/json_schema'
import { Agent, Runner, Usage } from '@openai/agents'
import { generateText, stepCountIs } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { createAgent, FakeToolCallingModel } from 'langchain'
import { vi } from 'vitest'
import { aiSdkTools } from '../../src/adapters/ai-sdk.js'
import { langchainTools } from '../../src/adapters/langchain.js'
import { openaiAgentsTools } from '../../src/adapters/openai-agents.js'

/** Each runs its framework's own agent loop on a model that makes `calls` in turn, and gives what the model saw. */
export const LOOPS = {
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
      names: offered.map(({ name }) => name),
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
      names: tools.map(({ name }) => name),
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
      names: tools.map(({ name }) => name),
      schema: tools[0].parameters,
      results: input.filter(({ type }) => type === 'function_call_result').map(({ output }) => JSON.parse(output.text)),
    }
  },
}
