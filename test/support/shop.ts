import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DuckDBInstance } from '@duckdb/node-api'
import { afterAll, onTestFinished } from 'vitest'
import { defineEngine, openEngine } from '../../src/core/engine.js'
import { duckdb } from '../../src/engines/duckdb/index.js'
import { createGuard } from '../../src/index.js'
import { sharedEngines } from './shared-engines.js'

export const SLOW_SQL = 'SELECT sum(a.range * b.range) FROM range(10000000) a, range(10000000) b'

/** Call it at the top of a test file. Each `folder()` is new, and all go when the file is done. */
export function scratch() {
  const root = mkdtempSync(join(tmpdir(), 'queryward-test-'))
  afterAll(() => rmSync(root, { recursive: true, force: true }))
  return (files = {}) => {
    const folder = mkdtempSync(join(root, 'case-'))
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text)
    return folder
  }
}

/** The shop of test/fixtures/shop.sql in a DuckDB file, with whatever `more` adds. */
export async function shopDatabase(folder, more = '') {
  const path = join(folder, 'store.duckdb')
  const instance = await DuckDBInstance.create(path, { autoinstall_known_extensions: 'false' })
  const connection = await instance.connect()
  await connection.run(readFileSync(new URL('../fixtures/shop.sql', import.meta.url), 'utf8') + more)
  connection.closeSync()
  instance.closeSync()
  return path
}

/** A guard that closes with the test, and the audit lines that it writes. */
export async function guardOver(engine, policy, options = {}) {
  const lines = []
  const audit = { write: (line) => lines.push(JSON.parse(line)) }
  const guard = await createGuard({ engine, policy, audit, ...options })
  onTestFinished(() => guard.close())
  return { guard, lines }
}

/**
 * The real DuckDB engine, kept open until the test file ends, because starting its worker takes half a second. A test
 * that changes the file, or looks at what closing does, opens `duckdb()` itself.
 */
export function sharedDuckdb(options) {
  const key = JSON.stringify(options)
  return defineEngine('duckdb', async () => {
    if (!sharedEngines.has(key)) sharedEngines.set(key, openEngine(duckdb(options)))
    return { ...(await sharedEngines.get(key)), close: async () => {} }
  })
}

export const guardOn = (database, policy, options = {}) => guardOver(sharedDuckdb({ database }), policy, options)

/** A guard on the real DuckDB engine with some members `replaced`, and the engine's methods that it has called. */
export async function watchedGuard(database, policy, { replaced = {}, ...options } = {}) {
  const asked = []
  const engine = defineEngine('duckdb', async () => {
    const real = await openEngine(sharedDuckdb({ database }))
    return new Proxy(real, {
      get(_target, key) {
        const member = key in replaced ? replaced[key] : real[key]
        if (typeof member !== 'function') return member
        return (...args) => asked.push(key) && member.apply(real, args)
      },
    })
  })
  const opened = await guardOver(engine, policy, options)
  asked.length = 0
  return { ...opened, asked }
}
