import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { DIALECTS } from '../../src/core/names.js'
import { SQL_DIALECTS } from '../../src/sql/dialects/index.js'
import { MAX_CHAIN, MAX_NESTING, MAX_SQL_BYTES } from '../../src/sql/lexer/limits.js'
import { screen } from '../../src/sql/lexer/screen.js'
import { tokenize } from '../../src/sql/lexer/tokenize.js'
import { findWrite } from '../../src/sql/lexer/writes.js'
import { redactLiterals } from '../../src/sql/redact-literals.js'

describe('redactLiterals', () => {
  it.each([
    ['bigquery', `a 'x\\'y' "z" b'1' RB"2" r'\\'' b`, 'a ? ? ? ? ? b'],
    ['bigquery', `a '''x'y''' """x\\""""  '' b`, 'a ? ? ? b'],
    ['bigquery', "a # it's\rb /* /* */ c -- d", 'a b c'],
    ['bigquery', 'a `x\\`1` 0xFF 1.5e-3 .5 2. d.2020_t @p1', 'a `x\\`1` ? ? ? ? d.2020_t @p1'],
    ['bigquery', "a '''secret' b", 'a ?'],
    ['databricks', `a 'x\\'y' r'\\' "z""w" X'1F' b`, 'a ? ? ? X? b'],
    ['databricks', 'a /* /* */ x */ b /* /*+ */ c -- x\\\ny\rd', 'a b c d'],
    ['databricks', "SELECT /*+ SKEW('t', 4) */ `a``1`", 'SELECT /*+ SKEW(?, ?) */ `a``1`'],
    ['databricks', '1L 2.5BD 3e2F 1a :p1', '? ? ? 1a :p1'],
    ['postgres', `a 'x\\' E'y\\'z' U&'w' "q""1" b`, 'a ? ? ? "q""1" b'],
    ['postgres', "E'a' -- c\n'b\\'secret' d", '? d'],
    ['postgres', 'a $$x$$ $t$ $$ $t$ $1 b$1$ 1_000 0x1F', 'a ? ? $1 b$1$ ? ?'],
    ['postgres', 'a +/* /* */ x */- b --x\rc', 'a + - b c'],
    ['postgres', 'a $t$ secret', 'a ?'],
    ['duckdb', "e''\n'\\' a `it's` b `secret", "? ? a `it's` b ?"],
    ['duckdb', "a\u00a0'x' $name größe", 'a ? $name größe'],
  ])('%s: %j', (dialect, sql, masked) => {
    expect(redactLiterals(SQL_DIALECTS[dialect], sql)).toBe(masked)
  })

  it.each(DIALECTS)('%s: masks to the end what is never closed', (dialect) => {
    expect(redactLiterals(SQL_DIALECTS[dialect], "SELECT 'secret, b")).toBe('SELECT ?')
    expect(redactLiterals(SQL_DIALECTS[dialect], 'SELECT /* secret')).toBe('SELECT ?')
    expect(redactLiterals(SQL_DIALECTS[dialect], `SELECT '${'secret'.repeat(2_000_000)}'`)).toBe('SELECT ?')
  })
})

describe.each(DIALECTS)('screen: %s', (dialect) => {
  const rejection = (sql) => screen(SQL_DIALECTS[dialect], sql).rejection

  it('keeps every character of any text in order', () => {
    const text = fc.string({ unit: fc.constantFrom(...'\'"`\\/*-+#$@re1.;é \n\r\0') })
    const inOrder = (sql) => {
      let end = 0
      for (const token of tokenize(SQL_DIALECTS[dialect], sql)) {
        expect(token.start).toBeGreaterThanOrEqual(end)
        end = token.start + token.text.length
        expect(sql.slice(token.start, end)).toBe(token.text)
      }
    }
    fc.assert(fc.property(text, inOrder), { seed: 1, numRuns: 500 })
  })

  it('counts the size in UTF-8 bytes', () => {
    expect(rejection(`SELECT '${'x'.repeat(MAX_SQL_BYTES - 9)}'`)).toBeUndefined()
    expect(rejection(`SELECT '${'é'.repeat(MAX_SQL_BYTES / 2)}'`).code).toBe('too_large')
  })

  it.each([
    ['(', ')'],
    ['[', ']'],
    ['CASE WHEN a THEN ', ' END'],
  ])('limits nesting with %s', (open, close) => {
    const nested = (depth) => `SELECT ${open.repeat(depth)}1${close.repeat(depth)}`
    expect(rejection(nested(MAX_NESTING))).toBeUndefined()
    expect(rejection(nested(MAX_NESTING + 1)).code).toBe('too_large')
  })

  it.each([' + 1', ' OR a = 1', ' UNION ALL SELECT 1, 2', ' JOIN t ON a = b', '[1]', '.b', ' IS NULL'])(
    'limits a chain of %j',
    (link) => {
      expect(rejection(`SELECT a${link.repeat(MAX_CHAIN - 2)}`)).toBeUndefined()
      expect(rejection(`SELECT a${link.repeat(MAX_CHAIN + 1)}`).code).toBe('too_large')
    },
  )

  it('adds up chains that sit inside each other', () => {
    expect(rejection(`SELECT ((1${`${' + 1'.repeat(400)})`.repeat(2)}${' + 1'.repeat(400)}`).code).toBe('too_large')
  })

  it('lets long flat lists through', () => {
    expect(rejection(`SELECT a IN (${'-1, '.repeat(30_000)}1)`)).toBeUndefined()
    expect(rejection(`VALUES ${"(1 + 1, 'a'), ".repeat(10_000)}(1, 'a')`)).toBeUndefined()
    expect(rejection(`SELECT CASE ${'WHEN a = 1 AND b THEN -1 '.repeat(5000)} END`)).toBeUndefined()
  })

  it.each([
    ['SELECT 1;;', undefined],
    ["SELECT ';' -- ; DROP", undefined],
    ['EXPLAIN (ANALYZE) SELECT 1', undefined],
    ['SELECT 1; SELECT 2', 'multiple_statements'],
    ['SELECT 1; DROP TABLE t', 'not_read_only'],
    ['SELECT 1; WITH a AS (SELECT 1) DELETE FROM t', 'not_read_only'],
    ['/* a */ explain analyze delete from t', 'not_read_only'],
    ['EXPLAIN (ANALYZE, COSTS) UPDATE t SET a = 1', 'not_read_only'],
    ['; -- nothing', 'unsupported_sql'],
    ["SELECT '\0'", 'unsupported_sql'],
    ["SELECT '\ud800'", 'unsupported_sql'],
  ])('%j is %s', (sql, code) => {
    expect(rejection(sql)?.code).toBe(code)
  })

  it.each([
    ['drop table t', 'DROP TABLE'],
    ['WITH a AS (UPDATE t SET x = 1) SELECT 1', 'UPDATE'],
    ['WITH a AS (SELECT 1) MERGE INTO t', 'MERGE'],
    ['FROM t INSERT OVERWRITE u SELECT 1', 'INSERT'],
    ['SELECT 1 INTO t', 'SELECT INTO'],
    ['SELECT 1 FROM t FOR NO KEY UPDATE', 'FOR NO KEY UPDATE'],
  ])('names the write in %j', (sql, construct) => {
    expect(findWrite(tokenize(SQL_DIALECTS[dialect], sql)).error).toMatch(new RegExp(`^${construct} is`))
  })

  it('finds no write in a name or a string', () => {
    expect(
      findWrite(tokenize(SQL_DIALECTS[dialect], "SELECT t.into, max(update), 'DELETE FROM t' FROM t")),
    ).toBeUndefined()
    expect(findWrite(tokenize(SQL_DIALECTS[dialect], 'FROM (UNPIVOT t ON a INTO NAME k VALUE v)'))).toBeUndefined()
  })
})
