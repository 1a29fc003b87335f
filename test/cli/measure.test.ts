import { copyFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { stringify } from 'yaml'
import { POLICY, SEMANTIC_FILE, salesDatabase, scratch } from '../measures/sales.js'
import { queryward } from '../support/command.js'

const { folder, write } = scratch()
copyFileSync(SEMANTIC_FILE, join(folder, 'semantic.yaml'))
const engine = { type: 'duckdb', database: await salesDatabase(folder) }
const config = write(
  'queryward.yaml',
  stringify({ sources: { shop: { engine, policy: POLICY, measures: 'semantic.yaml' } } }),
)
const measure = (line) => queryward(tmpdir(), ['measure', ...line.split(' ').filter(Boolean), '--config', config])

test('lists the measures of the file beside the config', async () => {
  expect(await measure('')).toMatchObject({ status: 0, stdout: expect.stringMatching(/return_rate .*NULLIF/) })
})

test('each flag reaches the question', async () => {
  const filters = '--where brand=Aurora --where brand=Birch --where store<=2 --from 2026-05-01 --to 2026-05-31'
  const { stdout } = await measure(
    `qty,kept --by brand ${filters} --time sold_at --grain month --order qty:desc --limit 1 --json`,
  )
  expect(JSON.parse(stdout).rows).toEqual([['2026-05-01', 'Aurora', 10, 8]])
})

test('prints the formula and owner under the table', async () => {
  expect((await measure('qty')).stdout).toMatch(/330.*qty = SUM\(qty\) \(commercial\)/s)
})

test.each([
  ['qty --where brand=zenith --group agency', 1, 'value_not_allowed'],
  ['qty --where brand', 2, 'DIMENSION=VALUE'],
  ['--by brand', 2, 'name at least one measure'],
  ['revnue', 3, 'revenue'],
])('%s exits with %i', async (line, expected, words) => {
  const { status, stdout, stderr } = await measure(line)
  expect([status, stdout + stderr]).toEqual([expected, expect.stringContaining(words)])
})
