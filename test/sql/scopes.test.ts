import { describe, expect, it } from 'vitest'
import { SQL_DIALECTS } from '../../src/sql/dialects/index.js'
import { checker, itDecides, verdict } from './shop-policy.js'

const ALL = 'bigquery databricks duckdb postgres'

describe('a CTE hides a table only where the engine says so', () => {
  itDecides(
    ALL,
    'allowed',
    `
    WITH a AS (SELECT 1 AS x), b AS (SELECT x FROM a) SELECT x FROM B
    WITH a AS (SELECT 1 AS x) SELECT (SELECT max(x) FROM a) FROM (WITH b AS (SELECT x FROM a) SELECT x FROM b) s
    WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n
    WITH a AS (SELECT 1 AS x) SELECT x FROM a UNION ALL SELECT x FROM a`,
  )
  itDecides(
    ALL,
    'table_not_allowed',
    `
    WITH salaries AS (SELECT * FROM salaries) SELECT * FROM salaries
    WITH a AS (SELECT * FROM salaries), salaries AS (SELECT 1 AS x) SELECT * FROM a
    WITH salaries AS (SELECT 1 AS x) SELECT * FROM hr.salaries
    WITH unused AS (SELECT * FROM hr.salaries) SELECT 1
    SELECT 1 FROM (WITH salaries AS (SELECT 1 AS x) SELECT x FROM salaries) a, salaries
    (WITH salaries AS (SELECT 1 AS x) SELECT x FROM salaries) UNION ALL SELECT id FROM salaries`,
  )
  const forward = 'WITH RECURSIVE a AS (SELECT * FROM b), b AS (SELECT 1 AS x) SELECT * FROM a'
  itDecides('bigquery postgres', 'allowed', forward)
  itDecides('databricks duckdb', 'table_not_allowed', forward)
  itDecides(
    'duckdb',
    'table_not_allowed',
    `
    WITH RECURSIVE salaries AS (FROM salaries) FROM salaries
    WITH RECURSIVE salaries AS (FROM salaries UNION ALL SELECT 1, 2) FROM salaries
    WITH RECURSIVE salaries AS (SELECT 1, 2 EXCEPT FROM salaries) FROM salaries
    WITH salaries AS (SELECT 1) FROM (SHOW salaries)
    WITH "É" AS (SELECT 1) FROM "é"`,
  )
  itDecides('postgres', 'table_not_allowed', 'WITH "Salaries" AS (SELECT 1) SELECT * FROM Salaries')
})

describe('a denied column', () => {
  itDecides(
    ALL,
    'column_not_allowed',
    `
    SELECT EMAIL FROM shop.customers
    SELECT customers.email FROM shop.customers
    SELECT shop.customers.email FROM shop.customers
    SELECT id FROM shop.customers ORDER BY email
    SELECT name AS email FROM shop.customers ORDER BY upper(email)
    SELECT name AS email FROM shop.customers c ORDER BY c.email
    SELECT name AS email, country AS email FROM shop.customers ORDER BY email
    SELECT 1 WHERE EXISTS (SELECT email.* FROM shop.customers)
    SELECT name AS email FROM shop.customers WHERE email > 'a'
    SELECT count(*) FROM shop.customers GROUP BY email
    SELECT country FROM shop.customers GROUP BY country HAVING max(email) > 'a'
    SELECT rank() OVER w FROM shop.customers WINDOW w AS (ORDER BY email)
    (SELECT id FROM shop.customers) ORDER BY email
    SELECT 1 FROM shop.customers c JOIN shop.stores s ON c.email = s.name
    SELECT 1 FROM shop.customers JOIN (SELECT 'a' AS email) guess USING (email)
    SELECT 1 FROM (SELECT 'a' AS email) guess JOIN shop.customers USING (email)
    SELECT (SELECT max(email) FROM shop.stores) FROM shop.customers
    SELECT (SELECT max(c.email) FROM shop.stores c) FROM shop.customers c
    SELECT (SELECT x FROM (SELECT email AS x) d) FROM shop.customers
    SELECT (SELECT d.email FROM (SELECT email) d) FROM shop.customers
    SELECT (WITH a AS (SELECT email AS x) SELECT x FROM a) FROM shop.customers
    SELECT (SELECT 1 FROM (SELECT 1 AS email) d, shop.stores a JOIN shop.orders b ON a.name = email) FROM shop.customers
    SELECT id FROM (SELECT * FROM shop.customers) c
    WITH c AS (SELECT * FROM shop.customers) SELECT id FROM c
    SELECT c.* FROM shop.orders o, shop.customers c
    SELECT customers FROM shop.customers
    SELECT shop.customers FROM shop.customers
    SELECT shop.customers FROM shop.customers, shop.orders shop
    SELECT (SELECT c FROM shop.stores LIMIT 1) FROM shop.customers c
    SELECT 1 WHERE EXISTS (SELECT DISTINCT * FROM shop.customers LIMIT 1 OFFSET 1)
    SELECT 1 WHERE EXISTS (SELECT * FROM shop.customers GROUP BY 1, 2, 3, 4)
    SELECT 1 WHERE EXISTS (SELECT * FROM shop.customers INTERSECT DISTINCT SELECT 1, 'a', 'b', 'c')
    SELECT 1 WHERE EXISTS (SELECT * FROM (SELECT * FROM shop.customers) c WHERE c.id = 1)`,
  )
  itDecides(
    'databricks duckdb postgres',
    'column_not_allowed',
    `
    SELECT id FROM shop.customers NATURAL JOIN shop.stores
    SELECT id FROM shop.stores NATURAL JOIN shop.customers
    SELECT x FROM shop.customers, LATERAL (SELECT email AS x) l
    SELECT (SELECT email FROM (SELECT 1 AS email) d(x)) FROM shop.customers
    SELECT j.email FROM (shop.customers c JOIN shop.stores s ON true) j
    SELECT z FROM (shop.customers c JOIN shop.stores s ON true) j(x, y, z)
    TABLE shop.customers`,
  )
  itDecides(
    'databricks duckdb',
    'column_not_allowed',
    `
    SELECT (SELECT max(email) FROM shop.stores SEMI JOIN (SELECT 1 AS email) d ON true) FROM shop.customers
    SELECT * FROM shop.customers SEMI JOIN shop.orders ON true`,
  )
  itDecides(
    'bigquery databricks',
    'column_not_allowed',
    `
    FROM shop.customers |> WHERE id > 1
    FROM shop.customers |> AS c |> SELECT c.email
    FROM shop.customers |> DROP name
    FROM shop.customers |> SELECT id |> WHERE email > 'a'
    FROM shop.customers c |> DROP email |> SELECT c.*
    FROM shop.orders |> JOIN shop.customers USING (id)
    SELECT (SELECT email FROM (SELECT * EXCEPT (email) FROM (SELECT 1 AS email, 2 AS x))) FROM shop.customers
    SELECT id FROM shop.customers PIVOT (count(id) FOR country IN ('FR'))`,
  )
})

describe('what does not reach a denied column', () => {
  itDecides(
    ALL,
    'allowed',
    `
    SELECT name AS email FROM shop.customers ORDER BY email
    SELECT country, count(*) AS customers FROM shop.customers GROUP BY 1 ORDER BY customers DESC
    SELECT country, count(*) AS customers FROM shop.customers c GROUP BY 1 HAVING customers > 1
    SELECT customers.customers, o.customers FROM shop.customers, shop.orders o
    SELECT s.email FROM shop.customers c JOIN shop.stores s ON s.id = c.id
    SELECT email FROM shop.stores WHERE id IN (SELECT id FROM shop.customers)
    SELECT email FROM (SELECT name AS email FROM shop.customers) named
    SELECT id FROM shop.customers WHERE name IN (SELECT email FROM (SELECT 'a' AS email) guess)
    WITH g AS (SELECT 'a' AS email) SELECT id FROM shop.customers WHERE name IN (SELECT email FROM (SELECT * FROM g) h)
    WITH t AS (SELECT count(*) AS customers FROM shop.orders) SELECT t.customers FROM shop.customers, t
    SELECT email FROM shop.stores UNION ALL SELECT name FROM shop.customers ORDER BY email
    SELECT id FROM shop.orders o WHERE EXISTS (SELECT * FROM shop.customers c WHERE c.id = o.customer_id)
    SELECT id FROM shop.orders o WHERE NOT EXISTS (SELECT c.* FROM shop.customers c LIMIT 1)
    SELECT id, (SELECT count(*) FROM (SELECT * FROM shop.orders) o) FROM shop.customers
    SELECT * FROM (SELECT id, name FROM shop.customers) c
    SELECT (SELECT c.* FROM (SELECT 1 AS x) c) FROM shop.customers c`,
  )
  itDecides(
    'bigquery databricks postgres',
    'allowed',
    'SELECT c.id FROM shop.customers c, (SELECT email FROM shop.stores) s',
  )
  itDecides(
    'databricks duckdb',
    'allowed',
    'SELECT * FROM shop.orders o SEMI JOIN shop.customers c ON c.id = o.customer_id',
  )
  itDecides(
    'bigquery databricks',
    'allowed',
    `
    FROM shop.customers |> DROP email
    FROM shop.customers |> SELECT name AS email |> WHERE email > 'a'
    FROM shop.customers |> AGGREGATE count(*) AS n GROUP BY country`,
  )
})

describe('count(t.*), which reads no value', () => {
  itDecides('duckdb postgres', 'allowed', 'SELECT count(c.*) FROM shop.orders o LEFT JOIN shop.customers c USING (id)')
  itDecides(
    'duckdb postgres',
    'column_not_allowed',
    `
    SELECT count(DISTINCT c.*) FROM shop.customers c
    SELECT count(c.*) FILTER (WHERE email > 'c') FROM shop.customers c
    SELECT count(c.*) OVER (ORDER BY email) FROM shop.customers c
    SELECT count(email.*) FROM shop.customers
    SELECT max(c.*) FROM shop.customers c`,
  )
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT count(COLUMNS(c.*)) FROM shop.customers c
    SELECT count(c.* REPLACE (email AS id)) FROM shop.customers c`,
  )
})

describe('a name that DuckDB gives to no column hides none', () => {
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT (SELECT email FROM range(1) x(a, email)) FROM shop.customers
    SELECT c FROM shop.customers c, unnest([1]) x(a, c)
    WITH x(a, email) AS (SELECT 1 AS b) SELECT (SELECT email FROM x) FROM shop.customers
    WITH x(a, email) AS (SELECT 1) SELECT (SELECT x.email FROM x) FROM shop.customers x
    WITH RECURSIVE x(a, email) AS (SELECT 1 UNION SELECT a FROM x) SELECT (SELECT email FROM x) FROM shop.customers
    SELECT (SELECT email FROM (SELECT * REPLACE (unnest({'a': 1}) AS email) FROM (SELECT 1 email))) FROM shop.customers`,
  )
  itDecides(
    'duckdb',
    'allowed',
    `
    SELECT (SELECT email FROM range(1) x(email)) FROM shop.customers
    WITH x(a, email) AS (SELECT id, name FROM shop.stores) SELECT (SELECT max(email) FROM x) FROM shop.customers`,
  )
})

describe('a relation that a join of DuckDB drops hides no name', () => {
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT (SELECT email FROM (SELECT 1 email) x SEMI JOIN (SELECT 1 y) X ON true) FROM shop.customers
    SELECT (SELECT c.email FROM (SELECT 1 email) c ANTI JOIN (SELECT 1 y) c ON false) FROM shop.customers c
    SELECT (SELECT email FROM (SELECT 1 y) x JOIN BY (TYPE RIGHT_SEMI) (SELECT 1 email) x ON true) FROM shop.customers
    SELECT (SELECT email FROM (SELECT 1 email) SEMI JOIN (SELECT 1 y) unnamed_subquery ON true) FROM shop.customers
    SELECT (SELECT email FROM (SELECT 1 email) range SEMI JOIN range(1) ON true) FROM shop.customers
    SELECT (SELECT email FROM (SELECT 1 email) stores SEMI JOIN shop.stores ON true) FROM shop.customers
    SELECT q.* FROM shop.customers c, (SELECT c.* FROM shop.stores c SEMI JOIN shop.orders c ON true) q
    SELECT c FROM shop.customers c, (SELECT 1 c) x SEMI JOIN (SELECT 1 y) x ON true`,
  )
  itDecides(
    'duckdb',
    'unsupported_sql',
    `
    SELECT (SELECT email FROM shop.stores JOIN BY (TYPE MARK) (SELECT 1 email, 1 id) x USING (id)) FROM shop.customers`,
  )
  itDecides(
    'duckdb',
    'allowed',
    `
    WITH t AS (SELECT 1 AS id, 2 AS customers) SELECT customers FROM t SEMI JOIN shop.customers USING (id)
    SELECT * EXCLUDE (c.email) FROM shop.customers c ANTI JOIN (SELECT 1 AS id) USING (id)
    SELECT c.id FROM shop.customers c FULL JOIN shop.stores s USING (id) RIGHT JOIN shop.orders o USING (id)`,
  )
})

describe('the alias of a star, which may yield no column on DuckDB, hides no name', () => {
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT count(*), s.* EXCLUDE (id, name) AS email FROM shop.customers, shop.stores s GROUP BY ALL HAVING email > 'd'
    SELECT (SELECT 1, COLUMNS(s.* EXCLUDE (id, name)) + 1 AS email FROM shop.stores s HAVING email > 'd') FROM shop.customers
    SELECT (SELECT email FROM (SELECT 1, [COLUMNS(* EXCLUDE (a)) FOR x IN [1]] AS email FROM (SELECT 1 a))) FROM shop.customers
    SELECT id, apply([1], lambda x: COLUMNS(s.* EXCLUDE (a))) AS email FROM shop.customers, (SELECT 1 a) s ORDER BY email`,
  )
  itDecides(
    'duckdb',
    'allowed',
    `
    SELECT country, list(name).apply(lambda x: upper(x)) AS customers FROM shop.customers GROUP BY 1 HAVING customers > []`,
  )
})

describe("DuckDB's ORDER BY may not find an output that is called after a dotted name", () => {
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT x.email, id FROM shop.customers, (SELECT {'email': 1} x) ORDER BY email
    SELECT s.email, c.id FROM shop.customers c, shop.stores s, (SELECT {'email': 1} s) ORDER BY email
    SELECT x.a.email, id FROM shop.customers, (SELECT {'email': 1} a) x ORDER BY email
    SELECT q.* FROM (SELECT 1 email) x, (SELECT x.email, x.*, id FROM shop.customers ORDER BY email LIMIT 1) q`,
  )
  itDecides(
    'duckdb',
    'allowed',
    `
    SELECT x.email AS email, id FROM shop.customers, (SELECT {'email': 1} x) ORDER BY email
    SELECT s.email FROM shop.customers c JOIN shop.stores s USING (id) ORDER BY s.email
    SELECT c.name FROM shop.customers c ORDER BY name
    WITH t AS (SELECT count(*) AS customers FROM shop.orders) SELECT t.customers FROM shop.customers, t ORDER BY customers
    SELECT s.email FROM shop.stores s UNION ALL SELECT name FROM shop.customers ORDER BY email`,
  )
})

describe("DuckDB's HAVING tries the item behind an alias on the outer queries, and an error gives a column's type", () => {
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT (SELECT email AS z FROM (SELECT 1 email, 2 k) c GROUP BY k HAVING z + 1 > 1) FROM shop.customers c
    SELECT (SELECT #1 AS z FROM (SELECT 1 email, 2 k) c GROUP BY k HAVING z + 1 > 1) FROM shop.customers c
    SELECT (SELECT COLUMNS(c.*) AS z FROM (SELECT 1 email) c HAVING z + 1 > 1) FROM shop.customers c`,
  )
  itDecides(
    'duckdb',
    'allowed',
    `
    WITH t AS (SELECT 1 AS id, 2 AS customers) SELECT sum(customers) AS n FROM t JOIN shop.customers USING (id) HAVING n > 1
    SELECT name FROM shop.customers JOIN (SELECT customer_id AS id, count(*) AS n FROM shop.orders GROUP BY 1 HAVING n > 1) USING (id)`,
  )
})

describe("with no engine, DuckDB's default catalog may own a table", () => {
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT memory.customers FROM shop.customers, shop.stores memory
    SELECT TEMP.customers.to_json() FROM shop.customers, shop.stores temp`,
  )
  itDecides(
    'duckdb',
    'allowed',
    `
    SELECT memory.name FROM shop.customers, shop.stores memory
    SELECT temp.customers FROM shop.customers, (SELECT 1 AS customers) temp`,
  )
})

describe("DuckDB's HAVING prefers an alias outside an aggregate", () => {
  itDecides(
    'duckdb',
    'allowed',
    `
    SELECT country, count(*) AS customers FROM shop.customers GROUP BY 1 HAVING customers BETWEEN 1 AND 5
    SELECT country, count(*) AS customers FROM shop.customers GROUP BY 1 HAVING customers NOT IN (1, 2) OR customers IS NULL`,
  )
  itDecides(
    'duckdb',
    'column_not_allowed',
    `
    SELECT country, count(*) AS email FROM shop.customers GROUP BY 1 HAVING 'd' BETWEEN min(email) AND 'z'
    SELECT country, count(*) AS email FROM shop.customers GROUP BY 1 HAVING NOT 'd' IN ('a', max(email))
    SELECT country, count(*) AS n FROM shop.customers GROUP BY ALL HAVING email IS NULL`,
  )
})

describe("BigQuery's array paths", () => {
  itDecides(
    'bigquery',
    'allowed',
    `
    SELECT item FROM shop.orders o, o.items AS item
    SELECT (SELECT count(*) FROM o.items) FROM shop.orders o`,
  )
  itDecides('bigquery', 'column_not_allowed', 'SELECT e FROM shop.customers c, c.email AS e')
  itDecides(
    'bigquery',
    'table_not_allowed',
    `
    SELECT 1 FROM hr.salaries, shop.orders hr
    FROM shop.orders hr |> EXTEND 1 AS hr |> DROP hr |> CROSS JOIN hr.salaries
    SELECT 1 FROM shop.orders hr, \`hr.salaries\`
    SELECT 1 FROM shop.orders hr, (SELECT * FROM hr.salaries)
    SELECT 1 FROM shop.orders hr JOIN (hr.salaries JOIN shop.stores ON true) ON true
    SELECT (WITH a AS (SELECT * FROM hr.salaries) SELECT count(*) FROM a) FROM shop.orders hr`,
  )
})

it('reports each reference to a table, resolved in the namespace', async () => {
  const reader = await SQL_DIALECTS.postgres.loadReader()
  const sql = 'WITH w AS (SELECT 1) SELECT a.x, y FROM t a, w, s.t WHERE EXISTS (SELECT FROM t)'
  const { tables } = await reader.inspect(sql, { catalog: 'db', schema: 'public' })
  expect(tables.map(({ name }) => name.parts.join('.'))).toEqual(['db.public.t', 'db.s.t', 'db.public.t'])
  expect(tables.map(({ columns }) => columns.includes('x'))).toEqual([true, false, false])
  expect(tables.map(({ columns }) => columns.includes('y'))).toEqual([true, true, false])
})

it('gives up on thousands of names over hundreds of tables', async () => {
  const list = (count, prefix) => Array.from({ length: count }, (_, index) => prefix + index).join(', ')
  const check = await checker('postgres', { tables: ['*'] })
  expect(verdict(await check(`SELECT ${list(3000, 'c')} FROM ${list(500, 't')}`))).toBe('too_large')
  expect(verdict(await check(`SELECT ${list(3000, 'c')} FROM ${list(60, 't')}`))).toBe('allowed')
})
