import { expect, test } from 'vitest'
import { SQL_DIALECTS } from '../../src/sql/dialects/index.js'
import { writeTargets } from '../../src/sql/lexer/write-targets.js'
import { guardOn, scratch, shopDatabase } from '../support/shop.js'

const database = await shopDatabase(
  scratch()(),
  `CREATE VIEW shop.names AS SELECT name FROM shop.customers; CREATE VIEW shop.nested AS FROM shop.names;
  CREATE VIEW shop.leak AS FROM hr.salaries; CREATE TABLE notes (n INT)`,
)
const POLICY = {
  tables: ['shop.*', 'shop.pay_bands'],
  denyColumns: ['shop.customers.email'],
  groups: { board: { tables: ['hr.salaries'] } },
  rules: [
    { name: 'people', for: ['hr'], tables: ['hr.*'] },
    { name: 'outsiders', for: ['contractors'], denyTables: ['hr.salaries'] },
    { for: ['agency'], denyValues: [{ column: 'shop.stores.name', values: ['North'] }] },
  ],
}

async function logger() {
  const { guard, lines } = await guardOn(database, POLICY)
  return async (sql, groups = undefined) => {
    await guard.query({ sql }, { groups })
    return lines.at(-1)
  }
}

test("the line has the caller's groups and names the entry that decided", async () => {
  const lineOf = await logger()
  for (const [sql, groups, rule] of [
    ['FROM shop.stores', undefined, 'tables'],
    ['FROM hr.salaries', [], 'tables'],
    ['SHOW TABLES', [], 'tables'],
    ['FROM shop.stores, hr.salaries', ['hr', 'unknown'], 'people'],
    ['FROM hr.salaries', ['hr', 'contractors'], 'outsiders'],
    ['FROM shop.leak', ['hr', 'contractors'], 'outsiders'],
    ['FROM shop.stores', ['board'], 'groups.board.tables'],
    ['FROM shop.stores', ['agency'], 'rules[2]'],
    ['FROM shop.customers', [], 'denyColumns'],
    ["SELECT current_setting('threads')", [], 'functions'],
    ['DROP TABLE shop.stores', [], null],
  ])
    expect(await lineOf(sql, groups), sql).toMatchObject({ groups: groups ?? [], rule })
})

test('the line has the tables behind views, trusted or not, and allowed or not', async () => {
  const lineOf = await logger()
  expect(await lineOf('FROM shop.nested')).toMatchObject({
    tables: ['shop.nested'],
    tablesBehind: ['shop.names', 'shop.customers'],
  })
  expect(await lineOf('FROM shop.pay_bands')).toMatchObject({ status: 'ok', tablesBehind: ['hr.salaries'] })
  expect(await lineOf('FROM shop.leak')).toMatchObject({ status: 'blocked', tablesBehind: ['hr.salaries'] })
  expect(await lineOf('FROM shop.stores')).toMatchObject({ tablesBehind: [] })
})

test('the line has the columns and functions that were judged, and no literal', async () => {
  const lineOf = await logger()
  const line = await lineOf(
    "SELECT upper(c.name), s.* EXCLUDE (name) FROM shop.customers c, shop.stores s WHERE c.email = 'canary'",
  )
  // On DuckDB an alias may also be a column that holds a struct, so it is judged as one too.
  expect(line.columns.filter((name) => !/\.[cs]$/.test(name)).sort()).toEqual([
    'shop.customers.email',
    'shop.customers.name',
    'shop.stores.* EXCEPT (name)',
  ])
  expect(line.functions).toEqual(['upper'])
  expect(JSON.stringify(line)).not.toContain('canary')
})

test('a list of columns that is too long is left out whole', async () => {
  const names = Array.from({ length: 4000 }, (_, n) => `c${n}`)
  expect(await (await logger())(`SELECT ${names} FROM shop.stores, shop.orders`)).toMatchObject({ columns: null })
})

test("the line has a refused write's target", async () => {
  const line = await (await logger())('INSERT INTO hr.salaries SELECT id, 1 FROM shop.stores')
  expect(line).toMatchObject({ code: 'not_read_only', writeTargets: ['hr.salaries'] })
})

test.each([
  ['postgres', 'DROP TABLE IF EXISTS a.b, "C" CASCADE', ['a.b', 'C']],
  ['postgres', 'WITH gone AS (DELETE FROM ONLY a.b RETURNING *) SELECT * FROM gone FOR UPDATE', ['a.b']],
  ['postgres', "SELECT 'DROP TABLE x'; UPDATE /* y */ a.b SET n = 1; TRUNCATE c", ['a.b', 'c']],
  ['postgres', 'SELECT * INTO TEMP copy FROM a.b', ['copy']],
  ['postgres', 'CREATE UNIQUE INDEX i ON a.b (n)', ['a.b']],
  ['postgres', 'GRANT SELECT ON a.b TO PUBLIC', ['a.b']],
  ['postgres', "COMMENT ON COLUMN a.b.c IS 'x'", ['a.b']],
  ['postgres', 'DROP SCHEMA a CASCADE', ['a.*']],
  ['postgres', "CREATE ROLE r PASSWORD 'secret'", []],
  ['duckdb', 'CREATE OR REPLACE VIEW a.b AS FROM c', ['a.b']],
  ['duckdb', "COPY a.b TO 'out.csv'", []],
  ['duckdb', "COPY a.b FROM 'in.csv'", ['a.b']],
  ['bigquery', 'MERGE my-project-1.a.b t USING c ON true WHEN MATCHED THEN DELETE', ['my-project-1.a.b']],
  ['bigquery', 'DELETE `p.a.b` WHERE true', ['p.a.b']],
  ['databricks', 'INSERT OVERWRITE TABLE a.b VALUES (1)', ['a.b']],
])('on %s, the target of %s is %j', (dialect, sql, targets) => {
  expect(writeTargets(SQL_DIALECTS[dialect], sql).map((name) => name.join('.'))).toEqual(targets)
})
