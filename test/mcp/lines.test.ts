import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test, vi } from 'vitest'
import { COMMAND, parseLines } from '../support/command.js'
import { auditIn } from '../support/mcp.js'
import { SLOW_SQL, scratch } from '../support/shop.js'

const folder = scratch()
const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`
const query = (id, sql, more = {}) => ({
  id,
  method: 'tools/call',
  params: { name: 'execute_sql', arguments: { sql }, ...more },
})

/** A server on stdio that is sent text as typed. */
function start() {
  const cwd = folder({ 'sales.csv': 'brand\nAcme\n' })
  const child = spawn(process.execPath, [COMMAND, 'serve', '--data', 'sales.csv', '--state-dir', '.queryward'], { cwd })
  const closed = once(child, 'close')
  onTestFinished(() => child.stdin.end() && closed)
  let output = ''
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output += text
  })
  const answers = () => parseLines(output.slice(0, output.lastIndexOf('\n') + 1))
  const write = (text) => child.stdin.write(text)
  const answerTo = (id) => vi.waitUntil(() => answers().find((answer) => answer.id === id), 60_000)
  function ask(message) {
    write(line(message))
    return answerTo(message.id)
  }
  return { cwd, write, answers, answerTo, ask }
}

async function startLegacy() {
  const server = start()
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'raw', version: '1' } }
  await server.ask({ id: 'hello', method: 'initialize', params })
  server.write(line({ method: 'notifications/initialized' }))
  return server
}

const METAS = [{}, { _meta: {} }]

test.each(METAS)('a call with %j gets a result, or a protocol error if it is malformed', async (meta) => {
  const { ask } = await startLegacy()
  let id = 0
  for (const [params, expected] of [
    [{ arguments: { sql: 'FROM sales' } }, 'ok'],
    [{ arguments: { sql: 'DROP TABLE sales' } }, 'blocked'],
    [{ arguments: undefined }, 'error'],
    [{ arguments: null }, -32602],
    [{ arguments: [] }, -32602],
    [{ name: 'nothing' }, -32602],
    [{ name: 7 }, -32602],
  ]) {
    const { result, error } = await ask(query(++id, '', { ...params, ...meta }))
    expect(error?.code ?? JSON.parse(result.content[0].text).status).toBe(expected)
  }
})

test.each(METAS)('a cancelled call with %j is stopped, logged and not answered', async (meta) => {
  const { cwd, write, ask, answers } = await startLegacy()
  write(line(query(0, SLOW_SQL, meta)))
  await ask(query(1, 'SELECT 1'))
  write(line({ method: 'notifications/cancelled', params: { requestId: 0 } }))
  await vi.waitFor(() => expect(auditIn(cwd).at(-1).code).toBe('cancelled'), 20_000)
  await ask(query(2, 'SELECT 1'))
  expect(answers().map(({ id }) => id)).toEqual(['hello', 1, 2])
})

test('a malformed or oversized line gets an error, runs nothing, and harms no later one', async () => {
  const { cwd, write, ask, answers } = await startLegacy()
  write('\r\nnot json\n{"id":1,"method":"ping"}\n{"jsonrpc":"2.0","id":null,"error":{}}\n')
  write(line(query(1.5, 'SELECT 1')))
  write(line({ ...query(2, 'SELECT 1'), extra: true }))
  write(line(query(3, ' '.repeat(33_000_000))))
  await ask(query(4, 'SELECT 1'))
  expect(
    answers()
      .slice(1, -1)
      .map(({ id, error }) => [id, error.code]),
  ).toEqual([
    [null, -32700],
    [1, -32600],
    [null, -32600],
    [2, -32600],
    [null, -32700],
  ])
  expect(auditIn(cwd)).toHaveLength(1)
})

test('a line may have a byte-order mark and CRLF, and be torn inside a character', async () => {
  const { write, answerTo } = await startLegacy()
  const bytes = Buffer.from(`${line({ id: 1, method: 'ping' })}\uFEFF${line(query(2, "SELECT '€'")).trim()}\r\n`)
  const tear = bytes.indexOf('€') + 1
  write(bytes.subarray(0, tear))
  await answerTo(1)
  write(bytes.subarray(tear))
  expect(JSON.parse((await answerTo(2)).result.content[0].text).rows).toEqual([['€']])
})

test('on the stateless revision, a call without its envelope is refused', async () => {
  const { write, ask } = start()
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  }
  expect((await ask(query(1, 'SELECT 1', { _meta }))).result.resultType).toBe('complete')
  write(line({ method: 'notifications/initialized' }))
  expect((await ask(query(2, 'SELECT 1'))).error.code).toBe(-32602)
})
