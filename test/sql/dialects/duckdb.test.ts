import { DuckDBInstance } from '@duckdb/node-api'
import { describe, expect, it } from 'vitest'
import { compareDuckdb } from '../../../scripts/function-lists.mjs'
import { loadReader } from '../../../src/sql/dialects/duckdb/reader.js'
import { SAFE_FUNCTIONS } from '../../../src/sql/dialects/duckdb/safe-functions.js'
import { checker, itDecides, verdict } from '../shop-policy.js'

const decides = (expected, statements, policy?) => itDecides('duckdb', expected, statements, policy)
const EVERYTHING = { tables: ['*'] }
const NAMESPACE = { catalog: 'db', schema: 'main' }
const inspect = async (sql) => (await loadReader()).inspect(sql, NAMESPACE)

describe('reads in all their forms', () => {
  decides(
    'allowed',
    `
    VALUES (1, 'a'), (2, 'b')
    FROM shop.orders o POSITIONAL JOIN shop.stores s
    SELECT 1 FROM shop.orders o ASOF LEFT JOIN shop.customers c ON o.id >= c.id
    SELECT 1 FROM shop.orders o JOIN shop.stores s NEAREST 2 BY DISTANCE abs(o.id - s.id)
    SELECT DISTINCT ON (store_id) id FROM shop.orders TABLESAMPLE 10% QUALIFY rank() OVER () = 1 LIMIT 5%
    SELECT store_id, grouping(store_id), sum(total) FILTER (qty > 0) FROM shop.orders GROUP BY CUBE (store_id, qty)
    SELECT id FROM shop.orders UNION ALL BY NAME SELECT id FROM shop.stores ORDER BY ALL
    SELECT [x + 1 FOR x IN [1, 2] IF x > 1], {a: 1}.a, MAP {1: 2}, note[1:2], TRY(note::INT), $name FROM shop.orders
    SELECT note.upper().trim(), note COLLATE nocase, note -> 'a' ->> 'b', note GLOB 'a*', 1::STRUCT(a INT)[] FROM shop.orders
    SELECT * FROM range(3), unnest([1]) WITH ORDINALITY, json_each('{}'), system.main.generate_series(1, 2)
    PIVOT shop.orders ON store_id IN (1, 2) USING sum(total)
    UNPIVOT shop.orders ON qty, total INTO NAME measure VALUE amount
    SUMMARIZE shop.orders
    SHOW shop.orders
    DESCRIBE SELECT id FROM shop.customers
    /* plan */ EXPLAIN /* it */ ANALYZE SELECT 1
    EXPLAIN (ANALYZE, FORMAT json) SELECT 1
    EXPLAIN (SELECT 1)`,
  )
})

describe('denied columns', () => {
  decides(
    'column_not_allowed',
    `
    FROM shop.customers
    SELECT email.upper() FROM shop.customers
    SELECT c.email.upper() FROM shop.customers c
    SELECT c.to_json() FROM shop.customers c
    SELECT \`email\` FROM shop.customers
    SELECT #3 FROM shop.customers
    SELECT EXISTS (SELECT COLUMNS('em.*') AS x FROM shop.customers WHERE x LIKE 'a%')
    SELECT EXISTS (SELECT * RENAME (email AS x) FROM shop.customers WHERE x LIKE 'a%')
    SELECT (SELECT 1 FROM (SELECT 'a' AS email) c HAVING #1 < 'n') FROM shop.customers c
    SELECT id FROM shop.customers ORDER BY #3 || ''
    SELECT id FROM shop.customers ORDER BY COLUMNS('e.*')
    SELECT id FROM shop.customers ORDER BY COLUMNS(* EXCLUDE (id))
    SELECT id FROM shop.customers ORDER BY id, COLUMNS(*)
    SELECT id FROM shop.customers WHERE COLUMNS(*)::TEXT > 'a'
    SELECT * LIKE 'e%' FROM shop.customers
    SELECT concat(*COLUMNS(lambda c: c LIKE 'e%')) FROM shop.customers
    SELECT * EXCLUDE (name) FROM shop.customers
    SELECT * EXCLUDE (a.email) FROM shop.customers a, shop.customers b
    SELECT * EXCLUDE (email) REPLACE (email AS name) FROM shop.customers
    SELECT email -> '$.a' FROM shop.customers
    SELECT list_transform([{email: 1}], lambda c: c.email) FROM shop.customers c
    SELECT list_transform(['a'], lambda email: email.upper()) FROM shop.customers
    SELECT (SELECT email FROM (SELECT unnest({a: 1}) AS email)) FROM shop.customers
    SELECT (SELECT email FROM (SELECT * RENAME (email AS x) FROM (SELECT 1 AS email))) FROM shop.customers
    SELECT x FROM shop.customers, (SELECT email AS x)
    SELECT x FROM shop.customers, (VALUES (email)) v(x)
    SELECT x FROM shop.customers, unnest([email]) u(x)
    SELECT 1 FROM shop.customers c JOIN shop.stores s NEAREST 1 BY DISTANCE length(email)
    SELECT DISTINCT ON (email) id FROM shop.customers
    SELECT count(*) AS customers FROM shop.customers HAVING max(customers)::TEXT > 'a'
    PIVOT shop.customers ON country IN ('FR') USING count(*)
    PIVOT shop.customers ON country IN ('FR') USING count(*) GROUP BY email
    PIVOT shop.customers ON country IN ('FR') USING max(email) GROUP BY id
    UNPIVOT shop.customers ON name, country
    DESCRIBE shop.customers
    SUMMARIZE shop.customers`,
  )
  decides(
    'allowed',
    `
    SELECT * EXCLUDE (c.email) FROM shop.customers c, shop.orders o
    SELECT max(COLUMNS(* EXCLUDE (EMAIL))) FROM shop.customers
    SELECT id, name FROM shop.customers ORDER BY ALL
    SELECT id, name FROM shop.customers ORDER BY #2
    SELECT list_transform([name], lambda email: upper(email)), {email: name} FROM shop.customers
    SELECT ARRAY(SELECT total FROM shop.orders o WHERE o.customer_id = c.id ORDER BY id) FROM shop.customers c
    SELECT name FROM shop.customers, (PIVOT shop.orders ON qty IN (1) USING sum(total))
    SELECT country, count(*) AS customers FROM shop.customers GROUP BY ALL HAVING customers > 1 AND count(*) < 9
    PIVOT shop.customers ON country IN ('FR') USING count(*) GROUP BY name`,
  )
})

describe('what a wildcard does not admit', () => {
  decides(
    'table_not_allowed',
    `
    FROM 'pay.csv'
    FROM pay.parquet
    FROM 'pay.vortex'
    FROM 's3://bucket/pay'
    DESCRIBE 'pay.csv'
    FROM duckdb_tables
    FROM sqlite_master
    FROM pg_class
    FROM system.main.duckdb_views
    FROM INFORMATION_SCHEMA.columns`,
    EVERYTHING,
  )
  decides(
    'function_not_allowed',
    `
    FROM read_csv('pay.csv')
    FROM query_table('salaries')
    FROM histogram(salaries, amount)
    FROM duckdb_settings()
    FROM hr.range(1)
    SELECT pg_get_viewdef(1)
    SELECT stats(id) FROM t
    SELECT json_serialize_plan('FROM salaries')
    SELECT ('threads').current_setting()
    SELECT name.current_setting() FROM t
    SELECT list_transform([1], lambda x: sleep_ms(x))
    SELECT my_aggregate(1) OVER ()
    FROM t AT (VERSION => nextval('s'))
    WITH RECURSIVE t(a, b) USING KEY (a, my_aggregate(b)) AS (SELECT 1, 2 UNION FROM t) FROM t`,
    EVERYTHING,
  )
  decides(
    'unsupported_sql',
    `
    SHOW ALL TABLES
    DESCRIBE
    SHOW databases
    SHOW secret_directory
    SHOW max_memory
    SELECT * FROM (SHOW "Temp_Directory")
    EXPLAIN (sql) SELECT 1
    EXPLAIN EXPLAIN SELECT 1
    EXPLAIN
    SELEC 1
    SELECT b'é'`,
    EVERYTHING,
  )
})

it.each([
  ['WITH d AS (INSERT INTO t VALUES (1) RETURNING 1) FROM d', 'INSERT'],
  ["WITH d AS (COPY t TO 'x') SELECT 1", 'COPY'],
  ['SELECT (WITH d AS (UPDATE t SET a = 1 RETURNING 1) FROM d)', 'UPDATE'],
  ['WITH n AS (SELECT 1) MERGE INTO t USING n ON true WHEN MATCHED THEN DELETE', 'MERGE'],
  ['EXPLAIN (ANALYZE) CREATE TABLE t AS SELECT 1', 'CREATE TABLE'],
  ['SELECT 1 INTO t', 'SELECT INTO'],
  ['FROM t FOR UPDATE', 'FOR UPDATE'],
  ['PRAGMA table_info(t)', 'PRAGMA'],
])('names the write in %s', async (sql, construct) => {
  expect((await inspect(sql)).rejection).toMatchObject({
    code: 'not_read_only',
    error: expect.stringContaining(construct),
  })
})

it.each([
  ['FROM t', 'query'],
  ['SUMMARIZE t', 'query'],
  ['SELECT (FROM t) FROM (DESCRIBE t)', 'query'],
  ['DESCRIBE t', 'description'],
  ['SHOW t', 'description'],
  ['EXPLAIN FROM t', 'plan'],
])('%s is a %s', async (sql, kind) => {
  const facts = await inspect(sql)
  expect([facts.kind, facts.tables[0].name.parts]).toEqual([kind, ['db', 'main', 't']])
})

it('reports the schemas that SHOW TABLES lists, wherever it stands', async () => {
  const { listings } = await inspect('FROM (SHOW TABLES), (SHOW TABLES FROM HR)')
  expect(listings.map(({ parts }) => parts.join('.'))).toEqual(['db.main.*', 'db.hr.*'])
  expect((await inspect('SHOW TABLES FROM DB')).rejection?.code).toBe('unsupported_sql')
})

it('tells the model to list the values of a PIVOT', async () => {
  expect((await inspect('PIVOT t ON a USING sum(b)')).rejection?.hint).toContain('IN (')
})

it('reads Unicode spaces only where DuckDB surely does', async () => {
  expect((await inspect("SELECT 'a' FROM\u00a0t")).tables).toHaveLength(1)
  expect((await inspect("SELECT /* it's */ END\u00a0x")).rejection?.hint).toContain('plain space')
  expect((await inspect("SELECT /* it's */ 'a\u00a0b', é")).rejection).toBeUndefined()
})

it('keeps concurrent statements apart', async () => {
  const names = Array.from({ length: 30 }, (_, index) => `t${index}`)
  const all = await Promise.all(names.map((name) => inspect(`FROM ${name}`)))
  expect(all.map(({ tables }) => tables[0].name.parts[2])).toEqual(names)
})

describe('what the parser would expand without bound', () => {
  const nest = (template, depth) => Array.from({ length: depth }).reduce((sql) => template.replace('@', sql), 'a')
  const columns = (count) => Array.from({ length: count }, (_, index) => `c${index}`).join()

  it.each([
    'CASE @ WHEN 1 THEN 1 WHEN 2 THEN 2 END',
    'CASE t.end + `)` + @ WHEN 1 THEN 1 WHEN 2 THEN 2 END',
    'CASE\u200b@ WHEN 1 THEN 1 WHEN 2 THEN 2 END',
    'ARRAY(SELECT 1 ORDER BY @)',
    'ARRAY((SELECT 1 UNION SELECT 2 ORDER BY @))',
    '(SELECT sum(1) OVER w, sum(2) OVER w WINDOW w AS (ORDER BY @))',
    '(PIVOT t ON @ IN (1))',
  ])('refuses %s nested deeply, and judges the next statement', async (template) => {
    const check = await checker('duckdb', EVERYTHING)
    expect(verdict(await check(`SELECT ${nest(template, 30)}`))).toBe('too_large')
    expect(verdict(await check(`SELECT ${nest(template, 1)}`))).toBe('allowed')
  })

  it.each([
    ['too_large', `SELECT 1 GROUP BY CUBE (${columns(12)}), ${columns(1500)}`],
    ['too_large', `SELECT 1 GROUP BY ${columns(30_000)}`],
    ['too_large', `SELECT CASE f(${columns(2000)}) ${'WHEN 1 THEN 1 '.repeat(2000)} END`],
    ['too_large', `PIVOT (SELECT ${columns(2000)}) ON ${columns(2000)}`],
    ['allowed', `SELECT 1 GROUP BY CUBE (${columns(8)}), ${columns(50)}`],
    ['allowed', `SELECT CASE lower(a) ${'WHEN 1 THEN 1 '.repeat(2000)} END`],
    ['allowed', `SELECT 1 GROUP BY a IN (${columns(5000)})`],
  ])('wide statement %#: %s', async (expected, sql) => {
    expect(verdict(await (await checker('duckdb', EVERYTHING))(sql))).toBe(expected)
  })
})

it('has reviewed every function in the catalog', async () => {
  const connection = await (await DuckDBInstance.create()).connect()
  const differences = await compareDuckdb(async (sql) => (await connection.runAndReadAll(sql)).getRows().flat())
  expect(Object.values(differences).flat()).toEqual([])
})

it('lists no macro that reads a table or calls an unsafe function', async () => {
  const connection = await (await DuckDBInstance.create()).connect()
  const catalog = "SELECT function_name, macro_definition FROM duckdb_functions() WHERE function_type = 'macro'"
  const macros = (await connection.runAndReadAll(catalog)).getRows().filter(([name]) => SAFE_FUNCTIONS.has(name))
  const check = await checker('duckdb', {})
  expect(macros.length).toBeGreaterThan(50)
  for (const [name, body] of macros) expect(verdict(await check(`SELECT ${body}`)), name).toBe('allowed')
})
