import { expect, test } from 'vitest'
import { ConfigError } from '../../src/index.js'
import { guardOn, SLOW_SQL, scratch, shopDatabase } from '../support/shop.js'

const database = await shopDatabase(scratch()())
const POLICY = { tables: ['shop.stores'], rules: [{ for: ['hr'], tables: ['hr.salaries'] }] }
const SALARIES = { sql: 'SELECT count(*) FROM hr.salaries' }

test('gives each tool with a JSON Schema, and nothing that could reach past the guard', async () => {
  const { guard } = await guardOn(database, POLICY)
  const tools = guard.tools()
  expect(tools.map(({ name }) => name)).toEqual(['execute_sql', 'list_tables', 'get_table_info'])
  expect(Object.keys(tools[0]).sort()).toEqual(['description', 'inputSchema', 'name', 'run'])
  expect(tools[0].inputSchema).toMatchObject({ type: 'object', required: ['sql'] })
  expect(tools[0].description).not.toContain('salaries')
})

test("runs as the host's caller, and answers and audits any arguments", async () => {
  const { guard, lines } = await guardOn(database, POLICY)
  const [{ run }] = guard.tools()
  const caller = { user: 'ana' }
  const results = [
    await run(SALARIES, { caller: { user: 'bo', groups: ['hr'] } }),
    await run({ ...SALARIES, groups: ['hr'], caller: { groups: ['hr'] } }, { caller }),
    await run('SELECT 1', { caller }),
    await run(null, { caller }),
    await run({ sql: SLOW_SQL }, { caller, signal: AbortSignal.abort() }),
  ]
  const codes = [undefined, 'table_not_allowed', 'invalid_query', 'invalid_query', 'cancelled']
  expect(results.map(({ code }) => code)).toEqual(codes)
  expect(lines.map(({ user }) => user)).toEqual(['bo', 'ana', 'ana', 'ana', 'ana'])
})

test("tools that are made for one caller describe and use that caller's tables", async () => {
  const { guard } = await guardOn(database, POLICY)
  const [tool] = guard.tools({ caller: { groups: ['hr'] } })
  expect(tool.description).toContain('hr.salaries')
  expect(await tool.run(SALARIES)).toMatchObject({ rows: [[2]] })
  expect(await tool.run(SALARIES, { caller: { user: 'ana' } })).toMatchObject({ code: 'table_not_allowed' })
})

test('a run that names no caller is refused where a group restricts', async () => {
  const { guard } = await guardOn(database, { ...POLICY, rules: [{ for: ['interns'], denyTables: ['shop.stores'] }] })
  const [{ run }] = guard.tools()
  for (const context of [undefined, {}, { caller: {} }])
    expect(await run({ sql: 'FROM shop.stores' }, context)).toMatchObject({ code: 'not_authorized' })
})

test('takes only, names and prefix', async () => {
  const { guard } = await guardOn(database, POLICY)
  const tools = guard.tools({ only: ['list_tables', 'get_table_info'], names: { list_tables: 'tables' }, prefix: 'a_' })
  expect(tools.map(({ name }) => name)).toEqual(['tables', 'a_get_table_info'])
  expect(tools[1].inputSchema.properties.table.description).toBe('A name from tables')
  for (const options of [{ only: ['run_sql'] }, { nams: {} }, { caller: { groups: 'hr' } }, { caller: { user: 7 } }])
    expect(() => guard.tools(options)).toThrow(ConfigError)
})
