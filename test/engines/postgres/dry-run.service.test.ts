import { describe, expect, it } from 'vitest'
import { SLOW_QUERY, useServer } from './harness.js'

const server = useServer(`
  CREATE SCHEMA hidden;
  CREATE TABLE big AS SELECT id, md5(id::text) AS hash FROM generate_series(1, 50000) id;
  ALTER TABLE big ADD PRIMARY KEY (id);
  CREATE TABLE hidden.pay AS SELECT 1 AS amount;
  CREATE VIEW hidden.inner_view AS SELECT amount FROM hidden.pay;
  CREATE VIEW outer_view AS SELECT amount FROM hidden.inner_view;
  CREATE MATERIALIZED VIEW stored AS SELECT amount FROM hidden.pay;
  CREATE TABLE events (year int) PARTITION BY LIST (year);
  CREATE TABLE hidden.events_1 PARTITION OF events FOR VALUES IN (1);
  CREATE TABLE hidden.events_2 PARTITION OF events FOR VALUES IN (2);
  INSERT INTO events VALUES (1), (2);
  CREATE TABLE parent (n int);
  CREATE TABLE hidden.child () INHERITS (parent);
  CREATE FUNCTION inlined() RETURNS TABLE (amount int) STABLE LANGUAGE sql AS 'SELECT amount FROM hidden.pay';
  CREATE FUNCTION opaque() RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN NEXT 1; END';
  CREATE EXTENSION file_fdw;
  CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
  CREATE FOREIGN TABLE remote (n int) SERVER files OPTIONS (filename 'PG_VERSION');
  CREATE ROLE planner LOGIN;
  CREATE TABLE guarded (n int);
  GRANT SELECT ON guarded, hidden.pay TO planner;
  ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
  CREATE POLICY paid ON guarded USING (n IN (SELECT amount FROM hidden.pay));
  ANALYZE big, events`)

describe('tables', () => {
  it.each([
    ['SELECT 1', []],
    ['WITH big AS (SELECT 1) SELECT * FROM big', []],
    ['SELECT * FROM big WHERE false', ['public.big']],
    ['SELECT * FROM outer_view', ['hidden.inner_view', 'hidden.pay', 'public.outer_view']],
    ['SELECT * FROM stored', ['public.stored']],
    ['SELECT * FROM events, parent', ['public.events', 'public.parent']],
    ['SELECT * FROM hidden.events_1', ['hidden.events_1']],
    ['SELECT * FROM inlined()', []],
    ['SELECT (SELECT count(*) FROM pg_authid)', ['pg_catalog.pg_authid']],
    ['EXPLAIN (ANALYZE, FORMAT yaml) SELECT * FROM big', ['public.big']],
    ['EXPLAIN SELECT * FROM events, parent', ['public.events', 'public.parent']],
    ['EXPLAIN SELECT * FROM inlined()', ['hidden.pay']],
    ['SHOW TimeZone', []],
  ])('of %s', async (sql, expected) => {
    const { dryRun } = await server.engine()
    expect((await dryRun(sql)).tables.map((name) => name.join('.')).sort()).toEqual(expected)
  })

  it.each(['SELECT * FROM events', 'SELECT * FROM inlined()', 'SELECT * FROM outer_view', 'EXPLAIN SELECT * FROM big'])(
    'do not make the guard refuse %s',
    async (sql) => {
      const tables = ['events', 'outer_view', 'big']
      const guard = await server.guard({ tables, functions: ['inlined'], limits: { scan: '1MB' } })
      expect(await guard.query({ sql })).toMatchObject({ status: 'ok' })
    },
  )

  it('that a row-level security policy reads stop a plan, and not the query', async () => {
    const url = server.urlOf(server.database, 'planner')
    const guard = await server.guard({ tables: ['guarded'], limits: { scan: '1MB' } }, { url })
    expect(await guard.query({ sql: 'SELECT n FROM guarded' })).toMatchObject({ status: 'ok' })
    expect(await guard.query({ sql: 'EXPLAIN SELECT n FROM guarded' })).toMatchObject({ code: 'table_not_allowed' })
  })
})

it('a query on a table that is not granted costs nothing', async () => {
  const policy = { tables: ['big'], budgets: [{ per: 'source', queries: 1 }] }
  const guard = await server.guard(policy, { url: server.urlOf(server.database, 'planner') })
  expect(await guard.query({ sql: 'SELECT id FROM big' })).toMatchObject({ code: 'access_denied' })
  expect(await guard.query({ sql: 'SELECT 1' })).toMatchObject({ status: 'ok' })
})

describe('the estimate', () => {
  it.each([
    'SELECT * FROM big LIMIT 1',
    "SELECT * FROM big WHERE hash = 'x' ORDER BY id LIMIT 1",
    'SELECT * FROM big a JOIN big b USING (hash)',
    'SELECT (SELECT hash FROM big WHERE id = n) FROM generate_series(1, 40000) n',
    'EXPLAIN ANALYSE SELECT * FROM big',
    'EXPLAIN ("analyze") SELECT * FROM big',
  ])('is the whole table for %s', async (sql) => {
    const { dryRun } = await server.engine()
    const [{ bytes }] = await server.run("SELECT pg_table_size('big')::int AS bytes")
    expect((await dryRun(sql)).estimate).toEqual({ bytes, accuracy: 'rough' })
  })

  it('is small for an index look-up, and leaves out pruned partitions', async () => {
    const { dryRun } = await server.engine()
    const bytesOf = async (sql, params?) => (await dryRun(sql, params)).estimate.bytes
    expect(await bytesOf('SELECT * FROM big WHERE id = $1', { 1: 7 })).toSatisfy(
      (bytes) => bytes > 0 && bytes < 100_000,
    )
    expect(await bytesOf('SELECT * FROM events WHERE year = 1')).toBe(8192)
    expect(await bytesOf('SELECT * FROM events')).toBe(2 * 8192)
    expect(await bytesOf('EXPLAIN SELECT * FROM big')).toBe(0)
  })

  it.each(['SELECT * FROM remote', 'SELECT * FROM opaque()', "SELECT repeat(repeat('x', 1000), 40000) FROM big"])(
    'is unknown for %s',
    async (sql) => {
      const { dryRun } = await server.engine()
      expect((await dryRun(sql)).estimate).toEqual({ bytes: null, accuracy: 'unknown' })
    },
  )
})

it.each([
  ['WITH gone AS (DELETE FROM big RETURNING id) SELECT * FROM gone', 'DELETE'],
  ['SELECT * FROM big FOR SHARE', 'SELECT FOR UPDATE'],
  ['EXPLAIN ANALYZE UPDATE big SET id = 0', 'UPDATE'],
  [`EXPLAIN ANALYZE ${SLOW_QUERY}`, undefined],
])('tells the kind of %s without running it', async (sql, write) => {
  const { dryRun } = await server.engine()
  expect((await dryRun(sql)).write).toBe(write)
})

it.each(['query', 'check'])('with a spent budget, %s does not let the server plan the statement', async (method) => {
  const guard = await server.guard({ limits: { scan: '1GB' }, budgets: [{ per: 'source', queries: 1 }] })
  expect(await guard[method]({ sql: 'SELECT 1/0' })).toMatchObject({ error: 'division by zero' })
  expect(await guard.query({ sql: 'SELECT 1' })).toMatchObject({ status: 'ok' })
  expect(await guard[method]({ sql: 'SELECT 1/0' })).toMatchObject({ code: 'budget_exhausted' })
})

it('spends a time budget on statements that are only planned', async () => {
  const guard = await server.guard({ budgets: [{ per: 'source', time: '300ms' }] })
  const codes = []
  while (codes.length < 100 && !codes.includes('budget_exhausted'))
    codes.push((await guard.check({ sql: "SELECT length(repeat('x', 50000000))" })).code)
  expect(codes.at(-1)).toBe('budget_exhausted')
})
