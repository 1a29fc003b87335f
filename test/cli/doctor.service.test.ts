import { expect, test } from 'vitest'
import { useServer } from '../engines/postgres/harness.js'
import { SHOP_POLICY } from '../support/catalog.js'
import { queryward } from '../support/command.js'
import { scratch } from '../support/shop.js'

const folder = scratch()
const server = useServer(
  'CREATE ROLE reader LOGIN IN ROLE pg_read_all_data; CREATE ROLE plain IN ROLE pg_read_all_data',
)

async function doctor(url, policy) {
  const cwd = folder({
    'queryward.yaml': JSON.stringify({ sources: { app: { engine: { type: 'postgres', url }, policy } } }),
  })
  const { status, stdout } = await queryward(cwd, ['doctor', '--json'])
  return { ...JSON.parse(stdout), status }
}

const SECURED = `
  CREATE TABLE notes (tenant int) PARTITION BY LIST (tenant);
  CREATE TABLE notes_2 PARTITION OF notes FOR VALUES IN (2);
  INSERT INTO notes VALUES (2);
  ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
  CREATE POLICY own ON notes USING (tenant = 1);`
const INVOKER = 'WITH (security_invoker = true)'

test.each([
  ['the table itself', 'notes', '', undefined],
  ['a partition', 'notes_2', '', /shares its rows/],
  ['a partition with its own', 'notes_2', 'ALTER TABLE notes_2 ENABLE ROW LEVEL SECURITY', undefined],
  [
    'a partition with the same policy',
    'notes_2',
    'ALTER TABLE notes_2 ENABLE ROW LEVEL SECURITY; CREATE POLICY same ON notes_2 USING (tenant = 1)',
    undefined,
  ],
  [
    'a partition with a wider policy',
    'notes_2',
    'ALTER TABLE notes_2 ENABLE ROW LEVEL SECURITY; CREATE POLICY everyone ON notes_2 USING (true)',
    /other policies/,
  ],
  [
    'the parent of a secured child',
    'v',
    `CREATE TABLE v (n int); CREATE TABLE child () INHERITS (v); INSERT INTO child VALUES (1);
    ALTER TABLE child ENABLE ROW LEVEL SECURITY`,
    /shares its rows/,
  ],
  ["a superuser's view", 'v', 'CREATE VIEW v AS TABLE notes', /security_invoker/],
  [
    "a view of the table's owner",
    'v',
    'CREATE VIEW v AS TABLE notes; ALTER VIEW v OWNER TO plain; ALTER TABLE notes OWNER TO plain',
    /security_invoker/,
  ],
  [
    'a view whose owner the policy holds for',
    'v',
    'CREATE VIEW v AS TABLE notes; ALTER VIEW v OWNER TO plain',
    undefined,
  ],
  ["an invoker's view", 'v', `CREATE VIEW v ${INVOKER} AS TABLE notes`, undefined],
  ["an invoker's view of a partition", 'v', `CREATE VIEW v ${INVOKER} AS TABLE notes_2`, /shares its rows/],
  [
    "an invoker's view of another",
    'v',
    `CREATE VIEW w AS TABLE notes; CREATE VIEW v ${INVOKER} AS TABLE w`,
    /public.w/,
  ],
  ['a materialized view', 'v', 'CREATE MATERIALIZED VIEW v AS TABLE notes', /holds a copy/],
])('row-level security, read through %s', async (_, table, more, gap) => {
  const shop = await server.shop(SECURED + more)
  const { status, rowSecurityGaps } = await doctor(server.urlOf(shop.name, 'reader'), { tables: [table] })
  expect([status, rowSecurityGaps]).toEqual(gap ? [1, [expect.stringMatching(gap)]] : [0, []])
  // The server agrees: the hidden row comes through exactly where a gap is reported.
  expect(await shop.run(`SET ROLE reader; TABLE ${table}`)).toHaveLength(gap ? 1 : 0)
})

test.each([
  ['a rule', { rules: [{ for: ['finance'], tables: ['notes_2'] }] }],
  ['a group', { groups: { finance: { tables: ['public.*'] } } }],
])('row-level security is checked for what only %s grants', async (_, grant) => {
  const shop = await server.shop(SECURED)
  const { status, rowSecurityGaps } = await doctor(server.urlOf(shop.name, 'reader'), { tables: ['notes'], ...grant })
  expect([status, rowSecurityGaps]).toEqual([1, [expect.stringContaining('notes_2')]])
})

test('the grants leave out denied columns, on a partition too', async () => {
  const shop = await server.shop(`CREATE TABLE shop.logins (id int, "Key" text) PARTITION BY LIST (id);
    CREATE TABLE shop.logins_1 PARTITION OF shop.logins FOR VALUES IN (1)`)
  const { leastPrivilege } = await doctor(shop.url, {
    tables: [...SHOP_POLICY.tables, 'shop.logins', 'shop.logins_1'],
    denyColumns: ['shop.*.email', 'shop.logins."Key"'],
  })
  await shop.run(leastPrivilege.join('\n'))
  const read = (sql) => shop.run(`SET ROLE queryward_reader; SELECT ${sql}`)
  for (const sql of ['name FROM shop.customers', '* FROM shop.orders', 'id FROM shop.logins_1']) await read(sql)
  for (const sql of ['email FROM shop.customers', '"Key" FROM shop.logins', '"Key" FROM shop.logins_1'])
    await expect(read(sql)).rejects.toThrow('permission denied')
})

test('the grants add what a row filter reads, and leave out a hidden column', async () => {
  const shop = await server.shop()
  const { leastPrivilege, readableOutsidePolicy } = await doctor(shop.url, {
    tables: ['shop.customers'],
    rowFilters: { 'shop.customers': "country = 'FR' AND id IN (SELECT id FROM hr.salaries)" },
    masks: { 'shop.customers.email': 'hide', 'shop.customers.country': 'hide' },
  })
  expect(leastPrivilege.filter((line) => line.startsWith('GRANT SELECT'))).toEqual([
    expect.stringContaining('("id", "name", "country") ON "shop"."customers"'),
    expect.stringContaining('ON "hr"."salaries"'),
  ])
  expect(readableOutsidePolicy).not.toContain('hr.salaries')
})
