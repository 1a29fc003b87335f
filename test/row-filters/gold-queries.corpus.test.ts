// Every table of the gold databases gets a row filter, and its last text column a mask. The twin is a copy of the
// database from which those rows are deleted, and in which that column is overwritten.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { useServer } from '../engines/postgres/harness.js'
import { parseLines } from '../support/command.js'

const corpus = process.env.QUERYWARD_GOLD_QUERIES
if (!corpus) throw new Error('Set QUERYWARD_GOLD_QUERIES to a folder of gold queries, as CONTRIBUTING.md describes.')
const read = (file: string) => readFileSync(join(corpus, file), 'utf8')
const gold = parseLines(read('queries.jsonl'))

const TABLES = `
  SELECT format('%I.%I', n.nspname, c.relname) AS name, (
    SELECT quote_ident(attname) FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 1 AND NOT attisdropped
      AND atttypid IN ('text'::regtype, 'varchar'::regtype) AND NOT EXISTS (
        SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype <> 'n' AND a.attnum = ANY (conkey))
    ORDER BY attnum DESC LIMIT 1) AS masked
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind = 'r' AND n.nspname !~ '^(pg_|information_schema)'`

const base = { tables: ['*'], limits: { rows: 10_000, response: '10MB' } }
/** A number that follows the clock is the same to four digits a moment later. */
const steady = (rows) =>
  JSON.stringify(rows, (_, cell) => (/^-?\d+\.\d{5,}$/.test(cell) ? Number(cell).toPrecision(4) : cell))

const gist = ({ error, columns, rows }) => ({
  error,
  names: columns?.map(({ name }) => name),
  rows: rows?.map(steady).sort(),
})

describe('gold queries under row filters and masks', () => {
  const server = useServer('SELECT', { isOwn: true, autovacuum: 'off' })

  it.each([...new Set(gold.map(({ database }) => database))])("on %s give the twin's answers", async (database) => {
    const twin = `${database}_twin`
    await server.run(`CREATE DATABASE ${database}`)
    await server.run(read(`${database}.sql`), database)
    const tables = await server.run(TABLES, database)
    const each = (sql) => tables.map(sql).join(';')
    // One row in four is another tenant's.
    const addTenant = ({ name }) =>
      `ALTER TABLE ${name} ADD tenant_id int; UPDATE ${name} SET tenant_id = least(abs(hashtext(ctid::text)) % 4, 1)`
    await server.run(each(addTenant), database)
    await server.run(`CREATE DATABASE ${twin} TEMPLATE ${database}`)
    const makeTwin = ({ name, masked }) =>
      `DELETE FROM ${name} WHERE tenant_id = 0; ${masked ? `UPDATE ${name} SET ${masked} = left(${masked}, 12);` : ''}
       ALTER TABLE ${name} DROP tenant_id`
    await server.run(`SET session_replication_role = replica; ${each(makeTwin)}`, twin)

    const masks = tables.flatMap(({ name, masked }) =>
      masked ? [[`${name}.${masked}`, { sql: `left(${masked}, 12)` }]] : [],
    )
    const policy = {
      ...base,
      rowFilters: { '*': 'tenant_id = :tenant' },
      masks: { ...Object.fromEntries(masks), '*.tenant_id': 'hide' },
    }
    const guard = await server.guard(policy, { url: server.urlOf(database) })
    const twinGuard = await server.guard(base, { url: server.urlOf(twin) })

    const askBoth = async (sql) =>
      (await Promise.all([guard.query({ sql }, { attributes: { tenant: 1 } }), twinGuard.query({ sql })])).map(gist)
    for (const { sql } of gold.filter((query) => query.database === database)) {
      let [result, expected] = await askBoth(sql)
      expect.soft(result.rows?.length, sql).toBe(expected.rows.length)
      // Where a LIMIT cuts through a tie, any of the tied rows is right. Then all that it chose from must be the same.
      if (String(result.rows) !== String(expected.rows))
        [result, expected] = await askBoth(sql.replace(/ LIMIT \d+;?$/, ''))
      expect.soft(result, sql).toEqual(expected)
    }
  })
})
