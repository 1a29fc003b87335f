import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest'
import { openEngine } from '../../../src/core/engine.js'
import { postgres } from '../../../src/engines/postgres/index.js'
import { createGuard } from '../../../src/index.js'
import { SHOP } from '../../support/catalog.js'
import { startPostgres } from '../../support/postgres.mjs'
import { guardOver } from '../../support/shop.js'

export const SLOW_QUERY =
  'SELECT count(*) AS slow FROM generate_series(1, 9999) a, generate_series(1, 9999) b, generate_series(1, 9999) c'

export function newCall({ timeoutMs = 60_000, ...rest } = {}) {
  return { id: 'test', signal: new AbortController().signal, deadline: Date.now() + timeoutMs, ...rest }
}

/** One server for a test file. Its fields are there once the tests run. */
export function useServer(setUp: string, settings = {}) {
  let databases = 0
  const server = {
    async isBusy() {
      const running = await server.run(
        "SELECT FROM pg_stat_activity WHERE application_name = 'queryward' AND state = 'active' AND query ~ 'slow'",
      )
      return running.length > 0
    },

    untilBusy: (wanted = true) =>
      vi.waitFor(async () => expect(await server.isBusy()).toBe(wanted), { timeout: 30_000 }),

    /** The engine alone, with no check of the text in front of it. */
    async engine(options = {}) {
      const engine = await openEngine(postgres({ url: server.url, ...options }))
      onTestFinished(() => engine.close())
      const execute = (sql, { params = {}, rows = 200, responseBytes = 64_000, ...call } = {}) =>
        engine.execute({ sql, params }, { rows, responseBytes }, newCall(call))
      return {
        engine,
        execute,
        cell: async (sql, options?) => (await execute(sql, options)).rows[0][0],
        dryRun: (sql, params = {}) => engine.dryRun({ sql, params }, newCall()),
      }
    },

    async guard(policy, options = {}) {
      const engine = postgres({ url: server.url, ...options })
      const guard = await createGuard({ engine, policy, audit: { write() {} } })
      onTestFinished(() => guard.close())
      return guard
    },

    /** A new database for one test, with the shop and whatever `more` adds. Its guards keep their audit lines. */
    async shop(more = '') {
      const name = `shop_${++databases}`
      await server.run(`CREATE DATABASE ${name}`)
      const run = (sql) => server.run(sql, name)
      await run(SHOP + more)
      const url = server.urlOf(name)
      const guardWith = (policy, engineOptions = {}, options = {}) =>
        guardOver(postgres({ url, ...engineOptions }), policy, options)
      return { name, url, run, guardWith }
    },
  }
  beforeAll(async () => {
    Object.assign(server, await startPostgres(settings))
    await server.run(setUp)
  })
  afterAll(() => server.stop())
  return server
}
