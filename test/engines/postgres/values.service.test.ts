import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { useServer } from './harness.js'

const server = useServer(`
  CREATE TYPE mood AS ENUM ('sad', 'so, so');
  CREATE DOMAIN positive AS bigint CHECK (VALUE > 0);
  CREATE DOMAIN days AS date[];
  CREATE TYPE pair AS (word text, words text[]);
  CREATE TYPE nest AS (one pair, many pair[], "__proto__" positive);
  CREATE TYPE growing AS (a int);
  CREATE TABLE things (id int, day date, mood mood, price numeric);
  INSERT INTO things VALUES (1, '2024-02-29', 'sad', 1.5), (2, '2024-03-01', 'so, so', 2.5)`)

describe('values', () => {
  it.each([
    ["'1.50'::numeric", 'numeric', '1.50'],
    ["'-Infinity'::numeric", 'numeric', '-Infinity'],
    ['0.1::real', 'real', 0.1],
    ["'-0'::float8", 'double precision', 0],
    ["'infinity'::date", 'date', 'Infinity'],
    ["'-infinity'::timestamptz", 'timestamp with time zone', '-Infinity'],
    ["'0044-03-15 BC'::date", 'date', '-000043-03-15'],
    ["'0001-12-31 12:00+00 BC'::timestamptz", 'timestamp with time zone', '0000-12-31T12:00:00Z'],
    ["'12345-01-02 03:04'::timestamp", 'timestamp without time zone', '+012345-01-02T03:04:00'],
    ["'12:00+02'::timetz", 'time with time zone', '12:00:00+02:00'],
    ["'12:00-05:30'::timetz", 'time with time zone', '12:00:00-05:30'],
    ["'1 year -3 days 4.5 seconds'::interval", 'interval', 'P1Y-3DT4.5S'],
    [`'{"n": 9007199254740993}'::jsonb`, 'jsonb', '{"n": 9007199254740993}'],
    ["'10.0.0.1/8'::inet", 'inet', '10.0.0.1/8'],
    ['int4range(1, 5)', 'int4range', '[1,5)'],
    ["'1 2'::int2vector", 'int2vector', '1 2'],
    ["'{}'::int[]", 'integer[]', []],
    ["'[0:1][3:3]={{1},{NULL}}'::int[]", 'integer[]', [[1], [null]]],
    ["ARRAY['\\x00ff'::bytea]", 'bytea[]', ['AP8=']],
    ["ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)']", 'box[]', ['(1,1),(0,0)', '(2,2),(0,0)']],
    ["ARRAY['sad', 'so, so']::mood[]", 'mood[]', ['sad', 'so, so']],
    ['ARRAY[7]::positive[]', 'positive[]', [7]],
    ["ARRAY['{infinity}'::days]", 'days[]', [['Infinity']]],
    ["ROW(NULL, '{}')::pair", 'pair', { word: null, words: [] }],
    ["ROW(1, 'a b')", 'record', '(1,"a b")'],
  ])('%s', async (sql, type, value) => {
    const { execute } = await server.engine()
    const { columns, rows } = await execute(`SELECT ${sql} AS v`)
    expect({ columns, rows }).toEqual({ columns: [{ name: 'v', type }], rows: [[value]] })
  })

  it('brings any text back out of nested arrays and composites', async () => {
    const { cell } = await server.engine()
    const awkward = fc.constantFrom(...'"\\,(){} \né;', 'NULL')
    const text = fc.option(fc.string({ unit: awkward, maxLength: 5 }))
    const sql = 'SELECT ROW(p, ARRAY[p, NULL], 1)::nest FROM (SELECT ROW($1::text, $2::text[])::pair AS p) s'
    await fc.assert(
      fc.asyncProperty(text, fc.array(text, { maxLength: 3 }), async (word, words) => {
        expect(Object.entries(await cell(sql, { params: { 1: word, 2: words } }))).toEqual([
          ['one', { word, words }],
          ['many', [{ word, words }, null]],
          ['__proto__', 1],
        ])
      }),
      { seed: 1, numRuns: 150 },
    )
  })

  it('reads a long quoted element', async () => {
    const { cell } = await server.engine()
    const value = await cell("SELECT ROW('', ARRAY[repeat('a ', 6000000)])::pair", { responseBytes: 20e6 })
    expect(value.words[0]).toHaveLength(12e6)
  })

  it('follows a composite type that has changed', async () => {
    const { cell } = await server.engine()
    expect(await cell("SELECT ARRAY['(1)'::growing]")).toEqual([{ a: 1 }])
    await server.run('ALTER TYPE growing DROP ATTRIBUTE a, ADD ATTRIBUTE b text')
    expect(await cell("SELECT ARRAY['(1)'::growing]")).toEqual([{ b: '1' }])
  })
})

describe('parameters', () => {
  it.each([
    ['day = $1', '2024-02-29'],
    ['day = $1', new Date('2024-02-29')],
    ['mood = ANY($1)', ['sad']],
    ['id = ANY($1)', [1, null, 7n]],
    ['id < $1', 1.5],
    ['price = $1', 1.5],
    ['day + $1 = DATE $$2024-03-01$$', 1],
    ['id = 1 AND id < $1', 2n ** 70n],
    ['id = 1 AND id < $1', Number.POSITIVE_INFINITY],
    ["id = 1 AND $1 = TIMESTAMPTZ '0044-03-15 00:00+00 BC'", new Date('-000043-03-15T00:00:00Z')],
  ])('%s with %s', async (filter, value) => {
    const { execute } = await server.engine()
    expect((await execute(`SELECT id FROM things WHERE ${filter}`, { params: { 1: value } })).rows).toEqual([[1]])
  })

  it.each([
    ['SELECT $1', { id: 1 }, /value for \$1.*"id"/],
    ['SELECT $1, $3', { 1: 1, 3: 3 }, /value for \$2/],
    ['SELECT $1::int, $2::int', { 1: 1 }, /needs 2 parameter values and was given 1/],
    ['SELECT 1\0', {}, /NUL/],
    ['SELECT 1', Object.fromEntries(Array.from({ length: 65_536 }, (_, at) => [at + 1, 0])), /at most 65535/],
  ])('refuses case %#', async (sql, params, message) => {
    const { execute } = await server.engine()
    await expect(execute(sql, { params })).rejects.toMatchObject({
      code: 'invalid_query',
      message: expect.stringMatching(message),
    })
  })
})
