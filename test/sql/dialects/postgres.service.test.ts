import { readFileSync } from 'node:fs'
import pg from 'pg'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { comparePostgres } from '../../../scripts/function-lists.mjs'
import { newDatabase } from '../../engines/postgres/harness.js'
import { IS_OLDEST } from '../../support/postgres.mjs'
import { SCALE, searchForLeaks } from '../random-queries.mjs'
import { checker, verdict } from '../shop-policy.js'

let server: Awaited<ReturnType<typeof newDatabase>>
let client: pg.Client
const run = async (text) => (await client.query({ text, rowMode: 'array' })).rows

beforeAll(async () => {
  server = await newDatabase({ jit: 'off' })
  await server.run(readFileSync(new URL('../../fixtures/shop.sql', import.meta.url), 'utf8'))
  client = new pg.Client(server.url)
  await client.connect()
})

afterAll(async () => {
  await client?.end()
})

it.skipIf(IS_OLDEST)('has reviewed every function in the catalog', async () => {
  const differences = await comparePostgres(async (sql) => (await run(sql)).flat())
  expect(Object.values(differences).flat()).toEqual([])
})

it("understands the server's own text for each of its catalog's views", async () => {
  const check = await checker('postgres', { tables: ['*'] })
  const definitions = (await run('SELECT definition FROM pg_views')).flat()
  const results = await Promise.all(definitions.map(check))
  expect(definitions.length).toBeGreaterThan(100)
  expect(results.filter((result) => !/allowed$/.test(verdict(result)))).toEqual([])
})

it(
  "never lets a denied column's values change the answer to an allowed query",
  async () => {
    const { answered, leaks, unguarded } = await searchForLeaks('postgres', 3000, await checker('postgres'), run)
    expect(leaks).toEqual([])
    expect(answered).toBeGreaterThan(100)
    expect(unguarded).not.toEqual([])
  },
  120_000 * SCALE,
)
