import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { useServer } from '../../engines/postgres/harness.js'
import { SCALE, searchForLeaks } from '../../sql/random-queries.mjs'

const server = useServer('SELECT 1', { jit: 'off' })

const EVERY_EXTENSION = `DO $$ DECLARE extension text; BEGIN
  FOR extension IN SELECT name FROM pg_available_extensions LOOP
    BEGIN EXECUTE format('CREATE EXTENSION IF NOT EXISTS %I CASCADE', extension); EXCEPTION WHEN OTHERS THEN END;
  END LOOP;
END $$;`

// `visits` has one row, because rows come in the order of their partitions, and no guard can hide that order.
const CATALOG = `
  CREATE DOMAIN whole AS shop.customers;
  CREATE DOMAIN wholly AS whole;
  CREATE FUNCTION contact(shop.customers) RETURNS text LANGUAGE sql AS 'SELECT $1.email';
  CREATE TABLE shop.vips () INHERITS (shop.customers);
  INSERT INTO shop.vips VALUES (3, 'Three', '', 'FR');
  CREATE TABLE shop.logins (LIKE shop.customers) PARTITION BY LIST (id);
  CREATE TABLE shop.logins_1 PARTITION OF shop.logins FOR VALUES IN (1);
  CREATE TABLE shop.logins_more PARTITION OF shop.logins DEFAULT;
  INSERT INTO shop.logins TABLE shop.customers;
  CREATE TABLE shop.visits (LIKE shop.customers) PARTITION BY LIST (email);
  CREATE TABLE shop.visits_m PARTITION OF shop.visits FOR VALUES IN ('m');
  CREATE TABLE shop.visits_more PARTITION OF shop.visits DEFAULT;
  INSERT INTO shop.visits VALUES (1, 'One', '', 'FR');
  CREATE VIEW shop.aliased AS SELECT id, email AS name FROM shop.vips;`

const FAMILY = ['customers', 'vips', 'logins', 'logins_1', 'logins_more', 'visits', 'visits_m', 'visits_more']

/** Every function that `row.name` can call, as the server itself lists them. */
const ROW_FUNCTIONS = `SELECT DISTINCT quote_ident(proname) FROM pg_proc WHERE pronargs - pronargdefaults = 1
  AND proargtypes[0] = ANY ('{record, anyelement, anynonarray, anycompatible, "\\"any\\"", shop.customers}'::regtype[]) ORDER BY 1`

test.each([
  ['a pattern', ['shop.*']],
  ['exact names', [...FAMILY, 'stores'].map((table) => `shop.${table}`)],
])(
  "with extensions, domains, partitions and children under %s, a denied column's values change no allowed answer",
  async (_, tables) => {
    const shop = await server.shop(EVERY_EXTENSION + CATALOG)
    const client = new pg.Client(shop.url)
    await client.connect()
    onTestFinished(() => client.end())
    const run = async (text) => (await client.query({ text, rowMode: 'array' })).rows
    const denyColumns = ['shop.customers.email', 'shop.logins_1.email', 'shop.logins_more.email', 'shop.visits.email']
    const { guard } = await shop.guardWith({ tables, denyColumns })

    const rowFunctions = (await run(ROW_FUNCTIONS)).flat()
    expect(rowFunctions).toEqual(expect.arrayContaining(['hstore', 'contact', 'to_json']))
    const grammar = {
      customers: [...FAMILY, 'aliased'].map((table) => `shop.${table}`),
      attribute: ['whole', 'wholly', 'hstore', 'contact', 'tableoid', 'ctid', 'xmin', '<anyname>'],
      anyname: rowFunctions,
      statement: ['SELECT c.<attribute>::text FROM <customers> c', 'SELECT c.<anyname>::text FROM <customers> c'],
      reference: ['<alias>.<attribute>'],
      value: ['<alias>.<attribute>::text', '(<alias>).<attribute>::text', '<attribute>::text'],
      item: ['<alias>.<attribute>::text AS <name>'],
      table: ['ONLY <customers> <alias>'],
    }
    const { answered, leaks, unguarded } = await searchForLeaks('postgres', 2500, (sql) => guard.check({ sql }), run, {
      grammar,
      tables: ['shop.customers', 'shop.logins', 'shop.visits'],
    })
    expect(leaks).toEqual([])
    expect(answered).toBeGreaterThan(50)
    expect(unguarded).not.toEqual([])
  },
  120_000 * SCALE,
)
