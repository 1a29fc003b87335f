// How desktop clients really start a server: from any folder, with no shell, and with part of the environment.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { duckdb } from '../../src/engines/duckdb/index.js'
import { createGuard, loadGuard } from '../../src/index.js'
import { queryward, spawnQueryward } from '../support/command.js'
import { CLIENTS, connect, startHttp } from '../support/mcp.js'
import { SLOW_SQL, scratch } from '../support/shop.js'

const folder = scratch()
const SALES = { 'sales.csv': 'brand,spend\nAcme,10\n' }
const shop = { engine: { type: 'duckdb', files: ['sales.csv'] }, policy: { tables: ['sales'] } }
const project = (config, more = {}) => folder({ 'queryward.yaml': JSON.stringify(config), ...SALES, ...more })
const sql = 'FROM sales'

function stubHome(home) {
  vi.stubEnv('HOME', home)
  onTestFinished(() => vi.unstubAllEnvs())
}

describe('a source whose secret is missing', () => {
  const crm = { engine: { type: 'postgres', url: `\${QW_UNSET_URL}` } }

  test('is left out, and no call that is meant for it goes to another', async () => {
    const server = await startHttp(project({ sources: { crm, shop } }))
    onTestFinished(server.stop)
    expect(server.stderr()).toMatch(/the source crm is not served: .*QW_UNSET_URL/)
    const { client, ask } = await connect('2.x', server)
    expect((await client.listTools()).tools[0].inputSchema.properties.source.enum).toEqual(['shop'])
    const answers = await Promise.all(['shop', 'crm', undefined].map((source) => ask('execute_sql', { sql, source })))
    expect(answers).toMatchObject([{ rows: [['Acme', 10]] }, { code: 'unavailable' }, { code: 'invalid_query' }])
  })

  test.each([
    [{ crm }, /QW_UNSET_URL/],
    [{ shop, other: { ...shop, policy: { denyColumns: ['sales.brnd'] } } }, /Did you mean brand/],
  ])('the server still stops with no source left, or for a mistake in a policy (%#)', (sources, words) => {
    expect(spawnQueryward(project({ sources }), ['serve'])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(words),
    })
  })
})

describe('in a folder that cannot be written', () => {
  // A file in the folder's place stops root too.
  const BLOCKED = { '.queryward': '' }

  test("--data keeps its log in the user's own state folder", async () => {
    const home = folder()
    const server = await startHttp(folder({ ...SALES, ...BLOCKED }), ['--data', 'sales.csv'], {
      HOME: home,
      XDG_STATE_HOME: '',
    })
    onTestFinished(server.stop)
    expect((await (await connect('2.x', server)).ask('execute_sql', { sql })).rows).toEqual([['Acme', 10]])
    expect(server.stderr()).toContain(join(home, '.local/state/queryward'))
    expect(readFileSync(join(home, '.local/state/queryward/audit.jsonl'), 'utf8')).toContain(sql)
  })

  test.each([
    [{ sources: { shop } }, []],
    [{ sources: { shop } }, ['--data', 'sales.csv', '--state-dir', '.queryward']],
    [{ audit: 'stderr', sources: { shop: { ...shop, policy: { budgets: [{ per: 'user', queries: 1 }] } } } }, []],
  ])('a folder that was chosen stops the server at the start (%#)', (config, flags) => {
    expect(spawnQueryward(project(config, BLOCKED), ['serve', ...flags])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/cannot be written.*--state-dir/),
    })
  })
})

describe('~ is the home folder', () => {
  test('in flags', async () => {
    const home = project({ sources: { shop } })
    stubHome(home)
    for (const flags of [['--data', '~/sales.csv'], ['--config=~/queryward.yaml']])
      expect((await queryward(folder(), ['query', sql, '--state-dir', '~/state', ...flags])).status).toBe(0)
    expect((await queryward(folder(), ['audit', '~/state/audit.jsonl', '--json'])).stdout).toContain(sql)
  })

  test('in a config and in the library', async () => {
    const engine = { type: 'duckdb', files: [{ path: '~/sales.csv' }] }
    const config = { stateDir: '~/state', sources: { shop: { ...shop, engine } } }
    const home = folder({ ...SALES, 'q.yaml': JSON.stringify(config) })
    stubHome(home)
    const own = { engine: duckdb({ files: ['~/sales.csv'] }), policy: shop.policy, audit: '~/own.jsonl' }
    for (const guard of [await loadGuard('~/q.yaml'), await createGuard(own)]) {
      expect((await guard.query({ sql })).rows).toEqual([['Acme', 10]])
      await guard.close()
    }
    expect(['state/audit.jsonl', 'own.jsonl'].map((file) => existsSync(join(home, file)))).toEqual([true, true])
  })
})

test.each(CLIENTS)('the %s client is sent progress until the answer, on stdio and over HTTP', async (kind) => {
  const cwd = project({ sources: { shop: { ...shop, policy: { limits: { timeout: '2500ms' } } } } })
  const server = await startHttp(cwd)
  onTestFinished(server.stop)
  await Promise.all(
    [{ cwd }, server].map(async (target) => {
      const seen = []
      const { call } = await connect(kind, target)
      const { content } = await call(
        'execute_sql',
        { sql: SLOW_SQL },
        { onprogress: ({ progress }) => seen.push(progress) },
      )
      expect([JSON.parse(content[0].text).code, seen[0]]).toEqual(['timeout', 1])
    }),
  )
})

test('init writes a time limit that ends before a client gives up', async () => {
  const cwd = folder(SALES)
  await queryward(cwd, ['init', '--data', 'sales.csv'])
  expect((await queryward(cwd, ['policy'])).stdout).toMatch(/limits.timeout +50 ?s/)
})
