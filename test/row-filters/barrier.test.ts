// What the rewrite lets past a barrier. An engine shows most of these mistakes only under one plan, so the text is read.
import { expect, test } from 'vitest'
import { Naming } from '../../src/sql/naming.js'
import { rewrite } from '../../src/sql/rewrite/rewrite.js'
import { readRuleSql } from '../../src/sql/rewrite/rule-sql.js'

const TYPES = { id: 'integer', big: 'bigint', price: 'numeric', note: 'text', day: 'date', email: 'text' }
const columns = Object.entries(TYPES).map(([name, type]) => ({ name, type }))

/** `t` and the view `v` have a filter and a mask on `email`. `p` has neither. */
async function rewritten(sql, { params = {}, dialect = 'postgres', filter = '1 = 1' } = {}) {
  const naming = new Naming(dialect, { catalog: 'db', schema: 's' })
  const reader = await naming.dialect.loadReader()
  const version = {
    isGoverned: true,
    filters: [await readRuleSql({ written: filter, isFilter: true }, { naming, reader }, Error)],
    treatmentOf: (column) => (column === 'email' ? 'partial' : undefined),
    exclusions: () => [],
  }
  const { statement } = await rewrite(await reader.read(sql, naming.namespace), params, {
    naming,
    reader,
    attributes: {},
    versionOf: (name) => (name[2] === 'p' ? undefined : version),
    definitionOf: (name) => ({ name, columns, view: name[2] === 'v' ? {} : undefined }),
  })
  return statement.sql.replace(/["`]/g, '').replace(/\s+/g, ' ')
}

const copiesIn = (sql) =>
  /WHERE \(1 = 1\)(?: AND (.*?))?(?: OFFSET 0|\) visible|\) WHERE mono|\) SELECT)/.exec(sql)[1] ?? ''
const fencedIn = (sql) => /LATERAL \(SELECT ([^)]*?) ?OFFSET 0\) fenced/.exec(sql)?.[1].replaceAll('visible.', '')

test.each([
  'id = 1',
  '5 < id',
  'id <> -1',
  "id IN (1, '2')",
  "big = '9007199254740993'",
  'id BETWEEN 1 AND 2',
  'id IS NOT NULL',
  "note >= 'a''b'",
  "day = '2024-02-29'",
  "day < TIMESTAMP '2026-01-01 10:00:00+02'",
  "day = '2026-01-01'::date",
  "day = CAST('2026-01-01' AS DATE)",
  "day > now() - interval '7 days'",
  "day >= date_trunc('month', current_date)",
])('%s cannot fail, so it is repeated inside and needs no fence', async (condition) => {
  const sql = await rewritten(`SELECT price / 0 FROM t WHERE ${condition} ORDER BY note::int LIMIT 1`)
  expect([copiesIn(sql), fencedIn(sql)]).toEqual([condition, undefined])
})

test.each([
  ['price = 1', 'price'],
  ['id = 1.5', 'id'],
  ['id = 1::float8', 'id'],
  ['id = 1 / 0', 'id'],
  ["id = 'x'", 'id'],
  ["id = '99999999999'", 'id'],
  ['id = CAST(99999999999 AS integer)', 'id'],
  ['note = 1', 'note'],
  ["note LIKE 'a%'", 'note'],
  ["day = '2026-02-29'", 'day'],
  ["day > now() - interval '9999 years'", 'day'],
  ["email = 'a'", 'email'],
  ['id = price', 'id, price'],
  ['NOT id = 1', 'id'],
  ['id = 1 IS NOT TRUE', 'id'],
  ['id NOT IN (1)', 'id'],
  ['id = 1 OR big = 2', 'id, big'],
  ['id = 1 AND by OR true', 'id'],
  ['true BETWEEN false AND id = 1', 'id'],
  ['CASE WHEN true AND id = 1 AND true THEN true END', 'id'],
  ['(true, true AND id = 1) IS NULL', 'id'],
  ["t::text = ''", 'id, big, price, note, day, email'],
  ['t.checked', 'id, big, price, note, day, email'],
  ['1 / floor(random()) > 0', ''],
])('%s is not repeated, and fences %j', async (condition, fenced) => {
  const sql = await rewritten(`SELECT 1 FROM t WHERE ${condition}`)
  expect([copiesIn(sql), fencedIn(sql)]).toEqual(['', fenced])
})

test.each([
  ["SELECT 1 FROM t JOIN p ON t.id = p.big WHERE p.note LIKE 'a%'", ''],
  ['SELECT 1 FROM t JOIN p USING (id) WHERE p.price > 0', ''],
  ["SELECT (SELECT max(price) FROM t WHERE t.id = p.id) FROM p WHERE p.note ~ 'a'", ''],
  ['SELECT 1 FROM p, LATERAL (SELECT 1 FROM t WHERE t.id = p.id) l WHERE p.price > 0', ''],
  ['SELECT 1 FROM p WHERE EXISTS (SELECT FROM t WHERE t.id = p.id)', ''],
  ['SELECT n FROM (SELECT note::int AS n FROM t) s', undefined],
  ['WITH s AS (SELECT id FROM t) SELECT 1 FROM s JOIN p ON p.id = s.id', undefined],
  ['WITH s AS (SELECT id AS k FROM p) SELECT (SELECT max(price) FROM t WHERE t.id = s.k) FROM s', undefined],
  ['WITH s AS (SELECT price AS id FROM t) SELECT 1 FROM s WHERE id = 1', 'price'],
  ['SELECT 1 FROM t JOIN p USING (price)', 'price'],
  ['SELECT 1 FROM t NATURAL JOIN p', 'id, big, price, note, day, email'],
  ['SELECT 1 FROM t JOIN p ON t.id = p.id JOIN p q ON q.big = p.id WHERE q.big = (SELECT 1 / 0)', 'id'],
  ['SELECT 1 FROM t JOIN (SELECT 1 / big AS k FROM p) s ON t.id = s.k', 'id'],
  ['SELECT 1 FROM t JOIN v ON t.id = v.id', 'id'],
  ['SELECT 1 FROM t WHERE EXISTS (SELECT FROM p WHERE p.id = t.id AND 1 / p.big > 0)', 'id'],
  ['SELECT 1 FROM t WHERE (SELECT 1 / t.big) > 0', 'big'],
  ['SELECT 1 FROM (SELECT note AS n FROM t) s WHERE n::int > 0', 'note'],
  ['WITH s AS (SELECT note FROM t) SELECT 1 FROM s WHERE note::int > 0', 'note'],
  ['SELECT 1 FROM t GROUP BY note HAVING note::int > 0', 'note'],
  ['SELECT 1 FROM t x (price, id) WHERE price = 1', 'id, big, price, note, day, email'],
])('%s fences %j', async (sql, fenced) => {
  expect(fencedIn(await rewritten(sql))).toBe(fenced)
})

test.each([
  ['id = $1', [1], 'id = $1'],
  ['id = $1', ['1'], 'id = $1'],
  ['id = ANY($1)', [[1, 2]], 'id = ANY($1)'],
  ['id = $1', ['x'], ''],
  ['id = $1', [1.5], ''],
  ['$1::oid > 0 AND big = $1', ['1'], ''],
])('%s with %j is repeated as %j', async (condition, [value], copy) => {
  expect(copiesIn(await rewritten(`SELECT 1 FROM t WHERE ${condition}`, { params: { 1: value } }))).toBe(copy)
})

test.each([
  ['postgres', 'SELECT 1 FROM p LEFT JOIN t ON t.id = 1 WHERE t.big IS NULL', 'id = 1'],
  ['postgres', 'SELECT 1 FROM t LEFT JOIN p ON t.id = 1', ''],
  ['postgres', 'SELECT 1 FROM t FULL JOIN p ON t.id = 1 WHERE (t.big = 2 AND p.id = 3)', 'big = 2'],
  ['postgres', 'SELECT 1 FROM t WHERE EXISTS (SELECT FROM p WHERE t.id = 1)', ''],
  ['postgres', 'SELECT count(*) FILTER (WHERE id = 1) FROM t', ''],
  ['postgres', 'SELECT 1 FROM v WHERE id = 1', ''],
  ['duckdb', "SELECT 1 FROM t WHERE id = 1 AND note -> 'a' = 1", ''],
  ['duckdb', 'SELECT 1 FROM t WHERE id = 1 USING SAMPLE 5', ''],
  ['duckdb', 'SELECT 1 FROM t WHERE id = 1 GROUP BY 1 USING SAMPLE 5', ''],
  ['databricks', 'SELECT 1 FROM t WHERE id = 1 AND note::MAP<INT, INT> IS NULL OR true', ''],
  ['databricks', 'FROM t |> LIMIT 5 |> WHERE id = 1', ''],
])('on %s, %s repeats %j', async (dialect, sql, copy) => {
  expect(copiesIn(await rewritten(sql, { dialect }))).toBe(copy)
})

test('on PostgreSQL a view is fenced whole, and no subquery of a filter can become a join', async () => {
  expect(await rewritten('SELECT id FROM v')).toContain('WHERE (1 = 1) OFFSET 0)')
  expect(
    await rewritten('SELECT id FROM t', { filter: 'id > 0 AND id IN (SELECT id FROM p) AND EXISTS (SELECT 1)' }),
  ).toContain(
    '(id > 0 AND EXISTS (SELECT FROM (SELECT id FROM s.p ) in list (in item) WHERE id = in item) IS TRUE AND (EXISTS (SELECT 1)) IS TRUE)',
  )
})

test('on BigQuery every value is NULL in a hidden row', async () => {
  expect(await rewritten('SELECT id FROM s.t WHERE id = 1', { dialect: 'bigquery' })).toContain(
    'SELECT CASE WHEN qw_visible THEN id END AS id FROM (SELECT id, (1 = 1) AS qw_visible FROM s.t WHERE (1 = 1) AND id = 1)',
  )
})

test('a statement with a great many tables is refused', async () => {
  await expect(
    rewritten(`SELECT 1 FROM t, ${Array.from({ length: 1000 }, (_, at) => `p p${at}`)}`),
  ).rejects.toMatchObject({
    rejection: { code: 'too_large' },
  })
})
