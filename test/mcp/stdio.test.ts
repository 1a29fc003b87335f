import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { MCPToolset } from '@google/adk'
import { describe, expect, test, vi } from 'vitest'
import { COMMAND, parseLines, queryward } from '../support/command.js'
import { auditIn, CLIENTS, connect } from '../support/mcp.js'
import { SLOW_SQL, scratch } from '../support/shop.js'

const folder = scratch()
const source = (policy) => ({
  engine: { type: 'duckdb', files: ['sales.csv'] },
  policy: { tables: ['sales'], ...policy },
})
const project = (sources = { shop: source() }) =>
  folder({ 'queryward.yaml': JSON.stringify({ sources }), 'sales.csv': 'brand,spend\nAcme,10\n' })
const bytes = (value) => Buffer.byteLength(JSON.stringify(value))

test.each(CLIENTS)('the %s client lists, calls, is refused and cancels', async (kind) => {
  const cwd = project()
  const { client, call, ask } = await connect(kind, {
    cwd,
    args: ['--user', 'ann', '--session', 's1', '--agent', 'desk'],
  })
  const { tools } = await client.listTools()
  expect(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])).toEqual([
    ['execute_sql', true],
    ['list_tables', true],
    ['get_table_info', true],
  ])
  expect(tools[0].description).toMatch(/DuckDB.*sales.*200 rows/)
  expect(bytes(tools)).toBeLessThan(2500)

  expect((await ask('execute_sql', { sql: 'FROM sales', user: 'root', session: 'new' })).rows).toEqual([['Acme', 10]])
  const refused = await call('execute_sql', { sql: 'DROP TABLE sales' })
  expect(refused).toMatchObject({
    isError: true,
    content: [{ type: 'text', text: expect.stringMatching(/^{"status":"blocked","code":"not_read_only"/) }],
  })
  expect((await ask('execute_sql', { sql: 7 })).code).toBe('invalid_query')
  await expect(call('drop_all', {})).rejects.toThrow(/no tool drop_all/)

  const abort = new AbortController()
  const slow = call('execute_sql', { sql: SLOW_SQL }, { signal: abort.signal })
  expect((await ask('list_tables', {})).rows).toEqual([['sales', 'table', null]])
  abort.abort()
  await expect(slow).rejects.toThrow()
  await vi.waitFor(() => expect(auditIn(cwd).at(-1).code).toBe('cancelled'), 20_000)
  expect(auditIn(cwd)).toMatchObject(Array(5).fill({ user: 'ann', session: 's1', agent: 'desk' }))
})

test('rows cost little more than bare JSON, and a huge cell is a truncated result', async () => {
  const { call, ask } = await connect('1.x', { cwd: project() })
  const answer = await call('execute_sql', {
    sql: "SELECT range AS id, 'campaign ' || range AS name, range * 1.5::DOUBLE AS spend FROM range(200)",
  })
  const [{ text }] = answer.content
  expect(answer).toEqual({ content: [{ type: 'text', text }] })
  expect(Buffer.byteLength(text) / bytes(JSON.parse(text).rows)).toBeLessThanOrEqual(1.1)
  expect(await ask('execute_sql', { sql: "SELECT repeat('x', 20000000)" })).toMatchObject({
    rows: [],
    truncatedBy: 'response',
  })
})

test('with several sources each tool takes `source`, and describes what this caller may read', async () => {
  const cwd = project({ a: source(), b: source({ tables: [], groups: { boss: { tables: ['secret'] } } }) })
  const { client, ask } = await connect('2.x', { cwd })
  const { tools } = await client.listTools()
  expect(tools[0].inputSchema).toMatchObject({
    required: ['source', 'sql'],
    properties: { source: { enum: ['a', 'b'] } },
  })
  expect(JSON.stringify(tools)).not.toContain('secret')
  expect((await ask('execute_sql', { source: 'a', sql: 'FROM sales' })).status).toBe('ok')
  expect((await ask('execute_sql', { source: 'b', sql: 'FROM sales' })).code).toBe('table_not_allowed')
  expect(await ask('execute_sql', { sql: 'FROM sales' })).toMatchObject({
    code: 'invalid_query',
    hint: expect.stringContaining('a, b'),
  })
  expect(auditIn(cwd)).toHaveLength(3)
})

test('with several sources, measures and templates take `source` too', async () => {
  const measured = { ...source(), measures: 'semantic.yaml' }
  const cwd = folder({
    'queryward.yaml': JSON.stringify({ sources: { a: measured, b: measured, c: source() } }),
    'sales.csv': 'brand,spend\nAcme,10\n',
    'semantic.yaml': JSON.stringify({
      views: { sales: { source: 'sales', owner: 'x', measures: [{ name: 'spend', expr: 'SUM(spend)' }] } },
      templates: { brands: { comment: 'x', sql: 'SELECT brand FROM sales' } },
    }),
  })
  const { ask } = await connect('2.x', { cwd })
  expect((await ask('query_measures', { source: 'b', measures: ['spend'] })).rows).toEqual([[10]])
  expect((await ask('brands', { source: 'a' })).rows).toEqual([['Acme']])
  expect((await ask('brands', { source: 'c' })).hint).toBe('Set source to one of: a, b.')
})

test('beyond the queue the answer is busy, and a cancelled call frees its place', async () => {
  const cwd = project()
  const { call, ask } = await connect('2.x', { cwd, args: ['--concurrency', '1', '--queue', '1'] })
  const abort = new AbortController()
  call('execute_sql', { sql: SLOW_SQL }, { signal: abort.signal }).catch(() => {})
  const queued = ask('execute_sql', { sql: 'SELECT 1' })
  expect(await ask('execute_sql', { sql: 'SELECT 2' })).toMatchObject({
    code: 'unavailable',
    error: expect.stringContaining('busy'),
  })
  abort.abort()
  expect((await queued).rows).toEqual([[1]])
  expect(auditIn(cwd).map(({ code }) => code)).toEqual(['unavailable', 'cancelled', null])
})

test("a budget holds across the new process that ADK's MCPToolset starts for each call", async () => {
  const cwd = project({ shop: source({ budgets: [{ per: 'user', window: 'month', queries: 1 }] }) })
  const toolset = new MCPToolset({
    type: 'StdioConnectionParams',
    serverParams: { command: process.execPath, args: [COMMAND, 'serve'], cwd },
  })
  const [executeSql] = await toolset.getTools()
  const ask = async () =>
    JSON.parse((await executeSql.runAsync({ args: { sql: 'FROM sales' }, toolContext: {} })).content[0].text)
  expect((await ask()).status).toBe('ok')
  expect((await ask()).code).toBe('budget_exhausted')
  await toolset.close()
})

describe('stopping', () => {
  const request = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`
  const query = (id, sql) => request(id, 'tools/call', { name: 'execute_sql', arguments: { sql } })

  test.each([
    ['SIGTERM', (child) => child.kill('SIGTERM')],
    ['the end of input', (child) => child.stdin.end()],
  ])('%s cancels and logs what is running, and standard output has only the protocol', async (_how, stop) => {
    const cwd = project()
    const child = spawn(process.execPath, [COMMAND, 'serve'], { cwd })
    let output = ''
    child.stdout.on('data', (text) => {
      output += text
    })
    const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'raw', version: '1' } }
    child.stdin.write(`${request(1, 'initialize', hello)}not json\n${query(2, SLOW_SQL)}${query(3, 'SELECT 1')}`)
    await vi.waitUntil(() => output.includes('"id":3'), 60_000)
    stop(child)
    expect(await once(child, 'close')).toEqual([0, null])
    expect(auditIn(cwd).map(({ code }) => code)).toEqual([null, 'cancelled'])
    expect(new Set(parseLines(output).map(({ jsonrpc }) => jsonrpc))).toEqual(new Set(['2.0']))
  })
})

test.each([
  [[], /per session.*per: user.*--session/],
  [['--http'], /--session-header/],
  [['--port', '1'], /--port needs --http/],
  [['--http', '--issuer', 'https://login.example'], /--issuer needs --audience/],
  [
    ['--session', 's', '--http', '--host', '0.0.0.0', '--port', '0', '--allowed-host', 'sql.example'],
    /needs authentication/,
  ],
  [['--session', 's', '--http', '--token-header', 'Authorization'], /never sent to a warehouse/],
  [['--session', 's', '--http', '--issuer', 'http://login.example', '--audience', 'a'], /must be https/],
])('serve %j does not start', async (args, message) => {
  const cwd = project({ shop: source({ groups: { g: { budgets: [{ per: 'session', queries: 1 }] } } }) })
  expect(await queryward(cwd, ['serve', ...args])).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  })
})
