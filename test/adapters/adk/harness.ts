import { FunctionTool, InMemoryRunner, LlmAgent, LogLevel, setLogLevel } from '@google/adk'
import * as z from 'zod'
import { ScriptedModel } from '../../../examples/common/scripted-model.mjs'

export { call } from '../../../examples/common/scripted-model.mjs'

setLogLevel(LogLevel.ERROR)

export const COUNT = 'SELECT COUNT(qty) FROM shop.sales'
export const DROP = 'DROP TABLE shop.sales'

export const scriptedAgent = (options, steps = []) =>
  new LlmAgent({ name: 'analyst', model: new ScriptedModel().play(steps), ...options })

/** A tool that is not Queryward's. `runs` holds the arguments of each run. */
export function foreignTool(name = 'execute_sql', parameters = ['query'], options = {}) {
  const runs = []
  const tool = new FunctionTool({
    name,
    description: 'A tool of the host.',
    parameters: z.object(Object.fromEntries(parameters.map((key) => [key, z.string().optional()]))),
    execute: (args) => runs.push(args) && { status: 'SUCCESS' },
    ...options,
  })
  return Object.assign(tool, { runs })
}

/** One session on the real Runner. */
export async function conversation({ plugins, userId = 'ana', ...options }) {
  const agent = scriptedAgent(options)
  const runner = new InMemoryRunner({ agent, appName: 'test', plugins })
  const { id: sessionId } = await runner.sessionService.createSession({ appName: 'test', userId })
  const events = []
  const partsOf = (list) => list.flatMap(({ content }) => content?.parts ?? [])

  /** The tools' answers in this turn. */
  async function play(steps, { parts = [{ text: 'go' }], ...run } = {}) {
    agent.model.play(steps)
    const turn = []
    for await (const event of runner.runAsync({ userId, sessionId, newMessage: { role: 'user', parts }, ...run }))
      turn.push(event)
    events.push(...turn)
    return partsOf(turn).flatMap(({ functionResponse }) => functionResponse?.response ?? [])
  }

  return {
    sessionId,
    events,
    play,
    declarations: () => agent.model.requests.at(-1).config.tools[0].functionDeclarations,
    state: async () => (await runner.sessionService.getSession({ appName: 'test', userId, sessionId })).state,
    confirm(confirmed) {
      const name = 'adk_request_confirmation'
      const { id } = partsOf(events).findLast(({ functionCall }) => functionCall?.name === name).functionCall
      return play([], { parts: [{ functionResponse: { id, name, response: { confirmed } } }] })
    },
  }
}

export const outcomes = (results) => results.map(({ code, status }) => code ?? status)
