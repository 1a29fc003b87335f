import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { COMMAND } from '../support/command.js'
import { startHttp } from '../support/mcp.js'
import { serviceHome } from '../support/services.mjs'
import { scratch } from '../support/shop.js'

const cwd = scratch()({ 'sales.csv': 'brand,spend\nAcme,10\n' })
const DATA = ['--data', 'sales.csv']

async function python(args, env = {}) {
  const options = { cwd, env: { ...process.env, no_proxy: '*', ...env } }
  return JSON.parse((await promisify(execFile)(join(serviceHome('python'), 'bin/python'), args, options)).stdout)
}

test('the Python client lists and calls the tools on stdio and on HTTP', async () => {
  const server = await startHttp(cwd, DATA)
  onTestFinished(server.stop)
  for (const target of [[process.execPath, COMMAND, 'serve', ...DATA], [server.url]]) {
    expect(await python([join(import.meta.dirname, 'python-mcp-client.py'), ...target])).toMatchObject({
      tools: ['execute_sql', 'list_tables', 'get_table_info'],
      answers: [
        [false, { rows: [['Acme', 10]] }],
        [true, { code: 'not_read_only' }],
      ],
    })
  }
})

test("the docs' Python callback passes a read, returns a refusal, and refuses when the server is gone", async () => {
  const [callback] = /^import json, os.*?(?=^```)/ms.exec(readFileSync('docs/mcp.md', 'utf8'))
  const calls = `
tool = type("Tool", (), {"name": "execute_sql"})
print(json.dumps([check_sql(tool, args, None) for args in ({"query": "FROM sales"}, {"query": "DROP TABLE sales"}, {})]))`
  const server = await startHttp(cwd, DATA)
  onTestFinished(server.stop)
  const ask = () => python(['-c', callback + calls], { QUERYWARD_URL: new URL(server.url).origin })
  expect(await ask()).toMatchObject([null, { code: 'not_read_only' }, { code: 'unsupported_sql' }])
  await server.stop()
  expect(await ask()).toMatchObject(Array(3).fill({ code: 'unavailable' }))
})
