import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { queryward } from '../support/command.js'
import { auditIn } from '../support/mcp.js'
import { scratch } from '../support/shop.js'

const folder = scratch()
const SALES = { 'sales.csv': 'brand,email\nAcme,a@example.com\n' }
const CONFIG = `sources:
  app:
    engine: { type: postgres, url: "\${NOT_SET}" }
    policy:
      tables: ["app.*"]
      denyColumns: [app.customers.password_hash]
      groups:
        support:
          denyColumns: [app.customers.phone]
          limits: { rows: 20 }
      rules:
        - { name: finance, for: [finance], tables: [billing.invoices, billing.cards] }
        - { name: cards, unless: [payments], denyTables: [billing.cards] }
`
const policyOf = async (cwd, ...args) =>
  JSON.parse((await queryward(cwd, ['policy', '--json', ...args])).stdout).sources[0]

test('prints each line of the effective policy with its origin, and needs neither the engine nor its secrets', async () => {
  const cwd = folder({ 'queryward.yaml': CONFIG })
  const { lines, warnings } = await policyOf(cwd, '--group', 'support', '--group', 'finance')
  const rows = lines.map(({ key, value, from, at }) => [key, value, from, at?.split(':').at(-1)])
  expect(rows).toEqual([
    ['tables', 'app.*', 'base', '5'],
    ['tables', 'billing.invoices', 'rule finance', '12'],
    ['tables', 'billing.cards', 'rule finance', '12'],
    ['tools', '(all)', 'default', undefined],
    ['denyTables', 'billing.cards', 'rule cards', '13'],
    ['denyColumns', 'app.customers.phone', 'group support', '9'],
    ['limits.rows', '20', 'group support', '10'],
    ['limits.timeout', '60 s', 'default', undefined],
    ['limits.response', '64 kB', 'default', undefined],
    ['limits.scan', '(none)', 'default', undefined],
    ['budgets', '(none)', 'default', undefined],
  ])
  expect(warnings).toEqual([
    expect.stringMatching(/yaml:9: warning: .*lifts the denial of app.customers.password_hash/),
  ])

  expect(await queryward(cwd, ['policy', '--group', 'finance', '--group', 'finanse'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/billing.cards +rule finance \(\S+:12\) but denied by cards/),
    stderr: expect.stringContaining('names no group "finanse"'),
  })
})

test("the hash is the audit line's, and changes with the meaning of the policy alone", async () => {
  const hashOf = async (policy) => {
    const cwd = folder({
      ...SALES,
      'queryward.yaml': JSON.stringify({
        sources: { s: { engine: { type: 'duckdb', files: ['sales.csv'] }, policy } },
      }),
    })
    return { cwd, hash: (await policyOf(cwd)).policy }
  }
  const rules = [{ for: ['a', 'b'], tables: ['x'] }, { denyColumns: ['sales.email'] }]
  const [one, two] = [{ one: { limits: { rows: 1 } } }, { two: { limits: { rows: 2 } } }]
  const { cwd, hash } = await hashOf({ tables: ['sales', 'y'], rules, groups: { ...one, ...two } })
  await queryward(cwd, ['query', 'SELECT 1'])
  expect(auditIn(cwd)).toMatchObject([{ policy: hash }])
  expect((await hashOf({ groups: { ...one, ...two }, rules: rules.toReversed(), tables: ['y', 'sales'] })).hash).toBe(
    hash,
  )
  expect((await hashOf({ tables: ['sales', 'y'], rules, groups: { ...two, ...one } })).hash).not.toBe(hash)
  expect((await hashOf({ tables: ['sales', 'y'], rules: rules.slice(1), groups: { ...one, ...two } })).hash).not.toBe(
    hash,
  )
})

test.each([
  ['tables: [app.orders, ! app.users]', /yaml:4: .*denyTables/],
  ['tables: [app.orders, !app.users ]', /yaml:4: .*denyTables/],
  ['tools: [run_sql]', /yaml:4: .*there is no tool "run_sql"/],
])('%s is a config error', async (setting, message) => {
  const cwd = folder({ 'queryward.yaml': `${CONFIG.split('    policy:')[0]}    policy: { ${setting} }\n` })
  expect(await queryward(cwd, ['policy'])).toMatchObject({ status: 2, stderr: expect.stringMatching(message) })
})

test('the rules that init writes work when uncommented', async () => {
  const cwd = folder(SALES)
  await queryward(cwd, ['init', '--data', 'sales.csv'])
  const path = join(cwd, 'queryward.yaml')
  writeFileSync(path, readFileSync(path, 'utf8').replace(/# (denyTables:|rules:|- \{ name)/g, '$1'))
  const ask = async (...args) => (await queryward(cwd, ['query', 'SELECT email FROM sales', ...args])).status
  expect([await ask(), await ask('--group', 'privacy-office')]).toEqual([1, 0])
})

test('check takes --deny-table with no config', async () => {
  const ask = async (sql) =>
    (
      await queryward(folder(), [
        'check',
        sql,
        '--dialect',
        'postgres',
        '--allow',
        'app.*',
        '--deny-table',
        'app.users',
      ])
    ).status
  expect([await ask('TABLE app.users'), await ask('TABLE app.orders')]).toEqual([1, 0])
})
