import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { useServer } from './harness.js'
import { startProxy } from './proxy.js'

const file = join(tmpdir(), `queryward-must-not-exist-${process.pid}`)
const server = useServer(`
  CREATE TABLE t AS SELECT 1 AS n;
  CREATE SEQUENCE counter;
  CREATE FUNCTION writes() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (2) RETURNING n';
  CREATE ROLE other;
  CREATE FUNCTION meddle(divisor int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_advisory_lock(7), set_config('TimeZone', 'Asia/Tokyo', false), set_config('role', 'other', false);
    RETURN 1 / divisor;
  END $$;
  CREATE SCHEMA "Odd, ""schema";
  CREATE TABLE "Odd, ""schema".t AS SELECT 9 AS n;
  CREATE FUNCTION "Odd, ""schema".lower(text) RETURNS text LANGUAGE sql AS $$ SELECT 'shadowed' $$;
  CREATE ROLE quirky LOGIN SUPERUSER;
  ALTER ROLE quirky SET standard_conforming_strings = off;
  ALTER ROLE quirky SET search_path = "Odd, ""schema", pg_catalog;
  ALTER ROLE quirky SET DateStyle = 'German';
  ALTER ROLE quirky SET IntervalStyle = 'sql_standard';
  ALTER ROLE quirky SET array_nulls = off;
  ALTER ROLE quirky SET client_encoding = 'SJIS'`)

describe('on a superuser login, with no check of the text', () => {
  it.each([
    'INSERT INTO t VALUES (2)',
    'WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone',
    'SELECT * INTO made FROM t',
    'SELECT * FROM t FOR UPDATE',
    "SELECT nextval('counter')",
    'SELECT writes()',
    'EXPLAIN ANALYZE DELETE FROM t',
    'EXPLAIN (ANALYZE) CREATE TABLE made AS SELECT 1',
    'DROP TABLE t',
    'COMMIT',
    'COMMIT AND CHAIN',
    'SET TRANSACTION READ WRITE',
    "PREPARE TRANSACTION 'kept'",
    'PREPARE kept AS SELECT 1',
    'LOCK t',
    'CHECKPOINT',
    'ANALYZE t',
    "LOAD 'plpgsql'",
    `COPY t TO '${file}'`,
    `/* /* */ SELECT */ COPY (SELECT 1) TO PROGRAM 'touch ${file}'`,
    `DO $$ BEGIN COPY t TO '${file}'; END $$`,
    'COPY t FROM STDIN',
  ])('refuses %s', async (sql) => {
    const { execute } = await server.engine()
    await expect(execute(sql)).rejects.toMatchObject({ code: 'not_read_only' })
    expect(existsSync(file)).toBe(false)
    expect(await server.run("SELECT n, to_regclass('made') AS made FROM t")).toEqual([{ n: 1, made: null }])
  })

  it.each([
    ['SELECT 1; COMMIT; DELETE FROM t', /multiple commands/],
    ["SELECT set_config('transaction_read_only', 'off', true), writes()", /read-write mode/],
  ])('fails %s', async (sql, message) => {
    const { execute } = await server.engine()
    await expect(execute(sql)).rejects.toThrow(message)
    expect(await server.run('SELECT n FROM t')).toEqual([{ n: 1 }])
  })

  it.each([
    '(VALUES (1))',
    '; TABLE t;',
    '-- why\nEXPLAIN (SELECT 1)',
    'EXPLAIN ANALYZE VERBOSE TABLE t',
    'SHOW TimeZone',
  ])('runs %s', async (sql) => {
    const { execute } = await server.engine()
    expect((await execute(sql)).rows).not.toEqual([])
  })
})

describe.each([
  ['directly', false],
  ['behind a pooler', true],
])('connected %s', (_, asPooler) => {
  it.each([1, 0])('keeps no lock, setting or role after a function that divides by %i', async (divisor) => {
    const { url } = await startProxy(server, { asPooler })
    const { execute, cell } = await server.engine({ url, poolSize: 1 })
    const state = "SELECT ARRAY[pg_backend_pid()::text, current_user::text, current_setting('TimeZone')]"
    const before = await cell(state)
    const outcome = await execute(`SELECT meddle(${divisor})`).catch((error) => error)
    expect(outcome).toMatchObject(divisor ? { rows: [[1]] } : { message: 'division by zero' })
    expect(
      await server.run(
        "SELECT FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
      ),
    ).toEqual([])
    expect(
      await server.run(
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND state ~ 'idle in transaction'",
      ),
    ).toEqual([])
    expect(await cell(state)).toEqual(before)
  })

  it('reads and prints alike whatever the role and the URL set', async () => {
    const proxy = await startProxy(server, { asPooler })
    const options = encodeURIComponent('-c TimeZone=Asia/Tokyo -c bytea_output=escape -c extra_float_digits=-5')
    const { execute } = await server.engine({ url: `${proxy.url.replace('postgres@', 'quirky@')}?options=${options}` })
    const { rows } = await execute(`
      SELECT 'é\\', n, lower('A'), TIMESTAMPTZ '01/02/2024 03:04', INTERVAL '1 day', 'a'::bytea, pi(), '{NULL}'::text[]
      FROM t`)
    expect(rows).toEqual([['é\\', 1, 'a', '2024-01-02T03:04:00Z', 'P1D', 'YQ==', Math.PI, [null]]])
  })

  it('takes one round trip for a query, and prepares nothing behind a pooler', async () => {
    const proxy = await startProxy(server, { asPooler })
    const { cell } = await server.engine({ url: proxy.url })
    await cell('SELECT 1')
    proxy.roundTrips = 0
    expect(await cell('SELECT count(*) > $1 FROM pg_prepared_statements', { params: { 1: 0 } })).toBe(!asPooler)
    expect(proxy.roundTrips).toBe(1)
  })
})

it('looks for built-ins first, and then in the configured schema', async () => {
  const { execute } = await server.engine({ schema: 'Odd, "schema' })
  expect((await execute("SELECT n, lower('A') FROM t")).rows).toEqual([[9, 'a']])
})

it('works in a database that has taken advisory locks away from the login', async () => {
  await server.run('CREATE DATABASE hardened')
  await server.run('CREATE ROLE hardened LOGIN; REVOKE ALL ON FUNCTION pg_advisory_unlock_all FROM PUBLIC', 'hardened')
  const { cell } = await server.engine({ url: server.urlOf('hardened', 'hardened') })
  expect(await cell('SELECT 1')).toBe(1)
})
