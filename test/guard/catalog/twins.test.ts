import { DuckDBInstance } from '@duckdb/node-api'
import { expect, test } from 'vitest'
import { SCALE, searchForLeaks } from '../../sql/random-queries.mjs'
import { SHOP } from '../../support/catalog.js'
import { guardOn, scratch, shopDatabase } from '../../support/shop.js'

const folder = scratch()

// `d` is also an alias in the random queries, so `d.lower(x)` may be a method or this schema's macro.
const CATALOG = `
  CREATE SCHEMA d;
  CREATE MACRO hr.upper(x) AS (SELECT max(email) FROM shop.customers);
  CREATE MACRO d.lower(x) AS (SELECT max(email) FROM shop.customers);
  CREATE MACRO d.upper() AS (SELECT min(email) FROM shop.customers);
  CREATE MACRO reverse(x) AS (SELECT min(email) FROM shop.customers);
  CREATE MACRO hr.range(x) AS TABLE SELECT id, email AS name FROM shop.customers;
  CREATE VIEW shop.aliased AS SELECT id, email AS name FROM shop.customers;
  CREATE VIEW shop.computed AS SELECT 1 AS id, hr.upper(1) AS name;
  CREATE VIEW shop.harmless AS SELECT * EXCLUDE (email) FROM shop.customers;`

const grammar = {
  customers: ['shop.customers', 'shop.aliased', 'shop.computed', 'shop.harmless'],
  attribute: [
    'hr.upper',
    'd.lower',
    'reverse',
    'main.reverse',
    'store.hr.upper',
    '"HR".UPPER',
    'store.reverse',
    'lower',
  ],
  statement: ['SELECT <attribute>(name) FROM <table>'],
  value: ['<attribute>(<value>)', '<name>.reverse()', '<alias>.<name>.reverse()'],
  table: ['hr.range(1) <alias>', 'store.hr.range(1) <alias>'],
}

test(
  "with macros and views installed, a denied column's values change no allowed answer",
  async () => {
    const policy = { tables: ['shop.*'], denyColumns: ['shop.*.email'] }
    const { guard } = await guardOn(await shopDatabase(folder(), CATALOG), policy)
    const twin = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect()
    await twin.run(`ATTACH ':memory:' AS store; USE store; ${SHOP}${CATALOG}`)
    const run = async (sql) => (await twin.runAndReadAll(sql)).getRowsJson()
    const { answered, leaks, unguarded } = await searchForLeaks('duckdb', 1500, (sql) => guard.check({ sql }), run, {
      grammar,
    })
    expect(leaks).toEqual([])
    expect(answered).toBeGreaterThan(50)
    expect(unguarded).not.toEqual([])
  },
  120_000 * SCALE,
)
