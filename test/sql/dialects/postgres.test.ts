import { describe, expect, it } from 'vitest'
import { loadReader } from '../../../src/sql/dialects/postgres/reader.js'
import { itDecides } from '../shop-policy.js'

const decides = (expected, statements, policy?) => itDecides('postgres', expected, statements, policy)
const EVERYTHING = { tables: ['*'] }
const inspect = async (sql) => (await loadReader()).inspect(sql, { schema: 'public' })

describe('reads in all their forms', () => {
  decides(
    'allowed',
    `
    VALUES (1, B'01'), (2.5, NULL) ORDER BY 1 USING <
    TABLE ONLY shop.orders
    SELECT FROM shop.orders TABLESAMPLE bernoulli (5) REPEATABLE (1) OFFSET $1 FETCH FIRST 2 ROWS ONLY
    SELECT DISTINCT ON (1) grouping(qty), greatest(1, 2), nullif(1, 2), ROW(1), (ARRAY[1])[1:2] FROM shop.orders GROUP BY ROLLUP (qty)
    SELECT 1 IS NULL, true IS UNKNOWN, 'a' COLLATE "C", 'a' SIMILAR TO 'b' ESCAPE 'c', 'a' LIKE 'b' ESCAPE 'c', 1 = ANY ('{1}')
    SELECT current_date, current_user, system_user, now() AT LOCAL, 'a' IS NORMALIZED, COLLATION FOR ('a'), make_interval(days => 1)
    SELECT extract(year FROM now()), trim(BOTH 'a'), overlay('a' PLACING 'b' FROM 1), (now(), now()) OVERLAPS (now(), now())
    SELECT 1::numeric(4, 1), '{}'::_int4, 'a'::"char", 'english'::regconfig, interval '1' day, 1 OPERATOR(pg_catalog.+) 1
    SELECT 'paid'::shop.status, '{paid,open}'::shop.status[], '[1,2]'::vector
    SELECT id FROM shop.orders WHERE note::status = 'paid' OR note::citext LIKE 'a%' OR note::status IN ('a', 'b')
    SELECT id FROM shop.orders WHERE note = ANY (ARRAY['a']::shop.status[]) ORDER BY note::status, note <=> $1::vector(3)
    SELECT id FROM shop.orders WHERE abs(hashtext(note)) % 10 = 0
    SELECT unnest(enum_range(NULL::shop.status)), enum_first(NULL::shop.status)
    SELECT xmlelement(NAME a, xmlattributes(1 AS b)), xmlserialize(CONTENT '<a/>' AS text), xmlexists('a' PASSING '<a/>')
    SELECT * FROM xmltable(XMLNAMESPACES('u' AS n), '/a' PASSING '<a/>' COLUMNS i FOR ORDINALITY, b int PATH 'b' DEFAULT 1)
    SELECT * FROM json_table('[]', '$[*]' PASSING 1 AS p COLUMNS (a int PATH '$' DEFAULT 1 ON EMPTY, NESTED '$.b' COLUMNS (c text)))
    SELECT json_object('a': 1), json_array(1), json_array(SELECT 1), json('1'), json_scalar(1), json_serialize('1'), '1' IS JSON
    SELECT json_objectagg('a': 1), json_arrayagg(1 ORDER BY 1) OVER (), json_value('1', '$' RETURNING int), json_exists('1', '$')
    SELECT * FROM ROWS FROM (generate_series(1, 2), json_to_record('{}') AS (a int)) WITH ORDINALITY, CAST(1 AS int) c
    WITH RECURSIVE t(n) AS (SELECT 1 UNION SELECT n FROM t) SEARCH DEPTH FIRST BY n SET o CYCLE n SET seen USING p TABLE t
    EXPLAIN (ANALYZE, FORMAT json) SELECT id FROM shop.customers
    SELECT pg_typeof(total) FROM shop.orders WHERE pg_typeof(qty)::text = 'integer'
    SHOW TIME ZONE`,
  )
})

describe('denied columns', () => {
  decides(
    'column_not_allowed',
    `
    SELECT U&"em\\0061il" FROM shop.customers
    SELECT (c).email FROM shop.customers c
    SELECT (c.*).name FROM shop.customers c
    SELECT (c).* FROM shop.customers c
    SELECT c.row_to_json FROM shop.customers c
    SELECT (c).to_jsonb FROM shop.customers c
    SELECT shop.customers.concat FROM shop.customers
    SELECT c.record_out FROM shop.customers c
    SELECT (email).upper FROM shop.customers
    SELECT (SELECT (email).upper FROM (SELECT 1 AS upper) email) FROM shop.customers
    SELECT (SELECT email FROM (SELECT (s).* AS email FROM shop.stores s) d) FROM shop.customers
    SELECT pg_typeof(email) FROM shop.customers
    SELECT 1 FROM shop.customers WHERE email::status = 'a'
    SELECT 1 FROM shop.customers ORDER BY email::status
    SELECT ROW(c.*) FROM shop.customers c
    SELECT x FROM shop.customers, upper(email) x
    SELECT 1 FROM shop.customers, json_table(email::jsonb, '$' COLUMNS (a int))
    SELECT (NULL::shop.customers).*
    EXPLAIN VERBOSE SELECT count(*) FROM shop.customers`,
  )
  decides(
    'allowed',
    `
    SELECT (c).name, c.count, c.rank, c.cash_out, c.trigger FROM shop.customers c
    SELECT o.row_to_json, (NULL::shop.orders).id FROM shop.orders o, shop.customers c
    EXPLAIN VERBOSE SELECT id FROM shop.orders`,
  )

  const long = 'a'.repeat(63)
  decides('column_not_allowed', `SELECT ${long}_and_more FROM t`, { tables: ['t'], denyColumns: [`t.${long}`] })
  decides('column_not_allowed', `SELECT ${long} FROM t`, { tables: ['t'], denyColumns: [`t.${long}_and_more`] })
})

describe('hidden tables', () => {
  decides(
    'table_not_allowed',
    `
    SELECT * FROM shop."Orders"
    SELECT (NULL::hr.salaries).*
    SELECT to_json('(1,2)'::hr.salaries)
    SELECT to_json(hr.salaries ' (1,2)')
    SELECT (('{}'::hr.salaries[])[1]).*
    SELECT (('{ null }'::hr._salaries)[1]).*
    SELECT (('[1:1]={NULL}'::hr.salaries[])[1]).*
    SELECT note::hr.salaries FROM shop.orders
    SELECT to_json(mode() WITHIN GROUP (ORDER BY note::hr.salaries)) FROM shop.orders
    SELECT to_json(nullif(note::hr.salaries, NULL)) FROM shop.orders
    SELECT to_json(ARRAY[note]::hr.salaries[] || NULL) FROM shop.orders
    SELECT 1 FROM shop.orders WHERE to_json(note::hr.salaries)::text = 'a' ORDER BY 1
    SELECT 1 WHERE (SELECT 'a' FROM hr.salaries)::status = 'a'
    SELECT * FROM json_populate_record(NULL::hr.salaries, '{}')
    SELECT * FROM json_to_record('{}') AS (a hr.salaries)
    SELECT json_query('{}', '$' RETURNING hr.salaries)
    SELECT * FROM xmltable('/a' PASSING '<a/>' COLUMNS b int DEFAULT (SELECT 1 FROM hr.salaries))
    SELECT json_array(SELECT 1 FROM hr.salaries)
    SELECT 1 FROM shop.orders TABLESAMPLE system ((SELECT 1 FROM hr.salaries))`,
  )
  decides('table_not_allowed', 'SELECT * FROM pg_authid\nSELECT * FROM pg_toast.t\nSELECT NULL::pg_authid', EVERYTHING)
})

describe('functions', () => {
  decides(
    'function_not_allowed',
    `
    SELECT pg_catalog.pg_sleep(1)
    SELECT public.upper('a')
    SELECT "UPPER"('a')
    SELECT email(c) FROM c
    SELECT ('fixture.txt'::text).pg_read_file
    SELECT (1).abs.pg_sleep
    SELECT (seconds).pg_sleep FROM t
    SELECT s.pg_sleep FROM generate_series(1, 2) s
    SELECT (s.pg_advisory_lock).x FROM generate_series(1, 2) s
    SELECT (1).pg_function_of_another_version
    SELECT ('hr.salaries'::text).regclass
    SELECT 'hr.salaries'::regclass
    SELECT ARRAY[pg_typeof(1), '16390']::text
    SELECT pg_typeof(1) UNION SELECT '16390'
    SELECT coalesce((1).pg_typeof, 16390)
    SELECT 1::pg_catalog.regrole
    SELECT 1 WHERE 'hr.salaries'::regclass > 16390
    SELECT '{1}'::_regclass
    SELECT * FROM json_to_record('{}') AS (a regclass)
    SELECT 1 OPERATOR(hr.+) 1
    SELECT 1 OPERATOR(hr.=) ANY (SELECT 1)
    SELECT 1 AS a ORDER BY a USING OPERATOR(hr.<)
    SELECT 1 FROM t TABLESAMPLE system_time (1000)
    WITH RECURSIVE t(n) AS (SELECT 1 UNION SELECT n FROM t) CYCLE n SET c TO regclass 'a' DEFAULT regclass 'b' USING p TABLE t`,
    EVERYTHING,
  )
  decides('allowed', 'SELECT hr.pay(1), m.pg_rating FROM movies m', { tables: ['*'], functions: ['hr.pay'] })

  it('leaves to the engine the calls that a user function could take over', async () => {
    const { functions } = await inspect('SELECT upper(t."A"), pg_catalog.lower(b) FROM t')
    expect(functions).toEqual([
      { name: ['upper'], kind: 'safe' },
      { name: ['a'], kind: 'attribute', written: 'A' },
    ])
  })
})

decides('unsupported_sql', 'SHOW ALL\nSHOW primary_conninfo\nSELEC 1\nSELECT DEFAULT', EVERYTHING)

it.each([
  ['SELECT (WITH d AS (INSERT INTO t VALUES (1) RETURNING 1) TABLE d)', 'INSERT'],
  ['WITH n AS (SELECT 1) MERGE INTO t USING n ON true WHEN MATCHED THEN DELETE', 'MERGE'],
  ['EXPLAIN (ANALYZE) CREATE TABLE t AS SELECT 1', 'CREATE TABLE'],
  ['SELECT 1 INTO t UNION SELECT 2 UNION SELECT 3', 'SELECT INTO'],
  ['(SELECT 1 UNION SELECT 2 FOR SHARE) UNION SELECT 3', 'FOR SHARE'],
  ['SELECT 1 FROM (SELECT 1 FROM t FOR NO KEY UPDATE) s', 'FOR NO KEY UPDATE'],
  ['WITH d AS (DELETE t) SELECT 1', 'DELETE'],
])('names the write in %s', async (sql, construct) => {
  expect((await inspect(sql)).rejection).toMatchObject({
    code: 'not_read_only',
    error: expect.stringContaining(construct),
  })
})

it('tells a plan and a setting from a query', async () => {
  const all = await Promise.all(['TABLE t', 'EXPLAIN TABLE t', 'SHOW timezone'].map(inspect))
  expect(all.map(({ kind }) => kind)).toEqual(['query', 'plan', 'description'])
})
