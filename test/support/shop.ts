import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DuckDBInstance } from '@duckdb/node-api'
import { afterAll, onTestFinished } from 'vitest'
import { duckdb } from '../../src/engines/duckdb/index.js'
import { createGuard } from '../../src/index.js'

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

export const guardOn = (database, policy, options = {}) => guardOver(duckdb({ database }), policy, options)
