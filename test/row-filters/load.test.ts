// What a mistake in a row filter or a mask gives when the config is loaded.
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadGuard } from '../../src/index.js'
import { operatorLog } from '../support/catalog.js'
import { queryward } from '../support/command.js'
import { scratch, shopDatabase } from '../support/shop.js'
import { hashed, MASK_KEY, setUp } from './tenants.js'

const folder = scratch()
const database = await shopDatabase(folder(), setUp().join(';'))

const configWith = (...lines) =>
  join(
    folder({
      'q.yaml': [
        'sources:',
        '  app:',
        `    engine: { type: duckdb, database: ${database} }`,
        '    policy:',
        '      tables: ["app.*"]',
        ...lines.map((line) => `      ${line}`),
      ].join('\n'),
    }),
    'q.yaml',
  )

test.each([
  ['rowFilters', 'app.orders: tenant = :tenant', /row filter does not fit app.orders.*tenant_id.*"tenant"/],
  ['rowFilters', 'app.order: tenant_id = :tenant', /filters app.order, and there is no such table/],
  ['rowFilters', '"app.*": tenant_id = :tenant', /does not fit app.countries/],
  ['rowFilters', 'app.orders: tenant_id', /does not fit app.orders/],
  ['rowFilters', 'app.orders: max(id) > 1', /does not fit app.orders/],
  ['rowFilters', 'app.orders: id IN (SELECT id FROM app.nothing)', /does not fit app.orders.*nothing/],
  ['rowFilters', 'app.orders: id = 1) OR (true', /brackets do not match/],
  ['rowFilters', 'app.orders: id = 1; DROP TABLE x', /no semicolon/],
  ['rowFilters', 'app.orders: id = = 1', /cannot parse/],
  ['rowFilters', 'app.orders: id = $1', /written as :name/],
  ['rowFilters', `app.orders: "code <> ':tenant'"`, /without quotes/],
  ['rowFilters', 'app.orders: " "', /expected SQL/],
  ['rowFilters', 'app.orders:', /expected SQL/],
  ['rowFilters', '"!app.orders": "true"', /cannot be negated/],
  ['masks', 'app.customers.emial: blank', /masks app.customers.emial.*Did you mean email/],
  ['masks', 'app.customers.email: hashed', /expected hide, blank, hash, partial or \{ sql \}/],
  ['masks', 'app.customers.email: hash', /needs the policy's maskKey/],
  ['masks', 'app.customers.zip: { sql: "left(zap, 2)" }', /mask on zip does not fit app.customers/],
  ['masks', 'app.customers.zip: { sql: "max(zip)" }', /mask on zip does not fit/],
  ['masks', 'email: hide', /expected a name such as/],
  ['masks', '"*.emial": blank', /matches nothing. Did you mean email/],
  ['rowFilters', '"ap.*": tenant_id = :tenant', /Did you mean the schema app/],
])('%s: %s is a config error with its line', async (key, entry, words) => {
  const error = await loadGuard(configWith(`${key}:`, `  ${entry}`)).catch((thrown) => thrown)
  expect(error).toMatchObject({ name: 'ConfigError', message: expect.stringMatching(words) })
  expect(error.message).toContain('q.yaml:7')
})

test('a pattern need not fit a table that nobody may read', async () => {
  const guard = await loadGuard(
    configWith('denyTables: [app.countries, app.items, app.stores]', 'rowFilters: { "app.*": tenant_id = 1 }'),
  )
  onTestFinished(() => guard.close())
  expect((await guard.query({ sql: 'SELECT count(*) FROM app.orders' })).rows).toEqual([[40]])
})

test('`queryward policy` shows them, and needs no key, which only opening the source does', async () => {
  const config = configWith(
    'rowFilters: { app.orders: id < 3 }',
    'masks: { app.orders.code: hash }',
    `maskKey: \${TEST_MASK_KEY}`,
  )
  const { stdout } = await queryward('.', ['policy', '--config', config])
  expect(stdout).toMatch(/rowFilters +app.orders: id < 3 +base.*\nmasks +app.orders.code: hash/)
  await expect(loadGuard(config)).rejects.toThrow(/q.yaml:8: the environment variable TEST_MASK_KEY is not set/)
  vi.stubEnv('TEST_MASK_KEY', MASK_KEY)
  onTestFinished(() => vi.unstubAllEnvs())
  const ran = await queryward('.', ['query', 'SELECT code FROM app.orders LIMIT 1', '--json', '--config', config])
  expect(JSON.parse(ran.stdout).rows).toEqual([[hashed('10')]])
})

test('a key that is a variable without its braces is an error, and a short one draws a warning', async () => {
  const masks = 'masks: { app.orders.code: hash }'
  await expect(loadGuard(configWith(masks, 'maskKey: $MASK_KEY'))).rejects.toThrow(/a variable is written/)
  const told = operatorLog()
  await (await loadGuard(configWith(masks, 'maskKey: hunter2'))).close()
  expect(told()).toMatch(/maskKey/)
  expect(told()).not.toContain('hunter2')
})
