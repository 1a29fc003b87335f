import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { newCall, useServer } from './harness.js'

const server = useServer(
  `
  CREATE SCHEMA hr;
  CREATE TABLE hr.pay (amount int);
  CREATE TABLE people (id int, name varchar(20), email text) PARTITION BY LIST (id);
  CREATE TABLE people_1 PARTITION OF people FOR VALUES IN (1);
  COMMENT ON TABLE people IS 'Everyone';
  COMMENT ON COLUMN people.name IS 'As on the badge';
  CREATE TABLE "Odd ""one" (n int);
  CREATE VIEW names AS SELECT upper(name) AS name FROM people;
  CREATE VIEW changing AS SELECT id FROM people;
  CREATE MATERIALIZED VIEW stored AS SELECT amount FROM hr.pay;
  CREATE EXTENSION pg_stat_statements; CREATE EXTENSION citext; CREATE EXTENSION dblink;
  CREATE FUNCTION lower(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
  CREATE FUNCTION two(int, int) RETURNS int LANGUAGE sql AS 'SELECT 1';
  CREATE FUNCTION badge(people, int DEFAULT 0) RETURNS int LANGUAGE sql AS 'SELECT 1';
  CREATE FUNCTION hr.elsewhere(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
  CREATE FUNCTION hr.broken() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT n FROM hr.gone); END';
  CREATE FUNCTION hr.chatty() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE 'no' USING DETAIL = 'canary', HINT = 'canary'; END $$`,
  { isOwn: true },
)

const POLICY = { tables: ['public.*'], denyColumns: ['people.email'], functions: ['hr.broken', 'hr.chatty'] }

describe('under a wildcard', () => {
  it.each([
    ['names', 'ok'],
    ['stored', 'blocked'],
    ['pg_stat_statements', 'blocked'],
    ['people_1', 'blocked'],
  ])('reading all of %s is %s', async (table, status) => {
    const guard = await server.guard(POLICY)
    expect(await guard.query({ sql: `SELECT * FROM ${table}` })).toMatchObject({ status })
  })

  it('a partition is readable where all of its parent is', async () => {
    const guard = await server.guard({ tables: ['public.*'] })
    expect(await guard.query({ sql: 'SELECT * FROM people_1' })).toMatchObject({ status: 'ok' })
  })

  it('a view is judged as it is defined now', async () => {
    const guard = await server.guard(POLICY)
    expect(await guard.query({ sql: 'SELECT id FROM changing' })).toMatchObject({ status: 'ok' })
    await server.run('CREATE OR REPLACE VIEW changing AS SELECT amount AS id FROM hr.pay')
    expect(await guard.query({ sql: 'SELECT id FROM changing' })).toMatchObject({ code: 'table_not_allowed' })
  })
})

it('describes a table with its types and comments', async () => {
  const { engine } = await server.engine()
  expect(await engine.describeTable(['postgres', 'public', 'people'], newCall())).toEqual({
    name: ['postgres', 'public', 'people'],
    kind: 'table',
    comment: 'Everyone',
    columns: [
      { name: 'id', type: 'integer' },
      { name: 'name', type: 'character varying(20)', comment: 'As on the badge' },
      { name: 'email', type: 'text' },
    ],
  })
  expect(await engine.describeTable(['other', 'public', 'people'], newCall())).toBeUndefined()
})

describe('user functions', () => {
  it('are those that an unqualified call or an attribute could reach', async () => {
    const { engine } = await server.engine()
    const { functions } = await engine.searchPath(newCall())
    const namesWhere = (isWanted) => [...functions.keys()].filter((name) => functions.get(name).some(isWanted))
    expect(namesWhere(({ origin }) => origin === 'user').sort()).toEqual(['badge', 'lower', 'two'])
    const attributes = namesWhere(({ isAttribute }) => isAttribute)
    expect(['badge', 'lower', 'dblink_exec', 'two', 'citext'].filter((name) => attributes.includes(name))).toEqual([
      'badge',
      'lower',
      'dblink_exec',
    ])
  })

  it('are read again behind a busy caller, and before an occasional one', async () => {
    vi.useFakeTimers({ toFake: ['performance'] })
    onTestFinished(() => void vi.useRealTimers())
    const { engine } = await server.engine()
    const knows = async (name) => (await engine.searchPath(newCall())).functions.has(name)
    const create = (name) => server.run(`CREATE FUNCTION ${name}(int) RETURNS int LANGUAGE sql AS 'SELECT 1'`)
    await knows('soon')
    await create('soon')
    vi.advanceTimersByTime(3000)
    expect(await knows('soon')).toBe(false)
    await vi.waitUntil(() => knows('soon'), { timeout: 5000 })
    await create('later')
    vi.advanceTimersByTime(11_000)
    expect(await knows('later')).toBe(true)
  })
})

describe('errors', () => {
  it.each([
    ['SELECT nme FROM people', /Did you mean name\?/],
    ['SELECT name + 1 FROM people', /explicit type casts/],
    ['SELECT * FROM (SELECT 1) t (a, b)', /has 1 columns available/],
  ])('help with %s', async (sql, help) => {
    const { code, error, hint } = await (await server.guard(POLICY)).query({ sql })
    expect([code, error + hint]).toEqual(['invalid_query', expect.stringMatching(help)])
  })

  it.each(['SELECT emal FROM people', 'SELECT hr.broken()', 'SELECT hr.chatty()'])(
    'of %s name nothing hidden',
    async (sql) => {
      const result = await (await server.guard(POLICY)).query({ sql })
      expect(result.code).toBe('invalid_query')
      expect(JSON.stringify(result)).not.toMatch(/email|gone|canary/)
    },
  )
})

describe('privileges', () => {
  let roles = 0
  async function privilegesAfter(grants: string) {
    const role = `role_${++roles}`
    await server.run(`CREATE ROLE ${role} LOGIN NOINHERIT; ${grants.replaceAll('WHO', role)}`)
    const { engine } = await server.engine({ url: server.urlOf('postgres', role) })
    return engine.privileges([], newCall())
  }

  it.each([
    ['ALTER ROLE WHO SUPERUSER', /is a superuser/],
    ['ALTER ROLE WHO CREATEROLE', /may create roles/],
    ['GRANT pg_execute_server_program TO WHO', /member of pg_execute_server_program/],
    ['GRANT CREATE ON SCHEMA hr TO WHO', /CREATE on schema hr/],
    ['GRANT CREATE ON DATABASE postgres TO WHO', /CREATE on database/],
    ['GRANT UPDATE (name) ON people TO WHO', /UPDATE on public.people/],
    ['CREATE ROLE writer; GRANT TRUNCATE ON people TO writer; GRANT writer TO WHO', /TRUNCATE on public.people/],
    ['CREATE SEQUENCE counter; GRANT USAGE ON counter TO WHO', /USAGE on public.counter/],
    ['CREATE TABLE mine (); ALTER TABLE mine OWNER TO WHO; REVOKE ALL ON mine FROM WHO', /owner of public.mine/],
  ])('finds the write in %s', async (grants, evidence) => {
    const found = await privilegesAfter(grants)
    expect([found.canWrite, found.evidence[0]]).toEqual([true, expect.stringMatching(evidence)])
  })

  it('cannot tell where a function runs as its owner', async () => {
    const grants = `CREATE FUNCTION hr.sudo() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT 1';
      GRANT USAGE ON SCHEMA hr TO WHO`
    expect(await privilegesAfter(grants)).toMatchObject({ canWrite: 'unknown' })
  })

  it.each([
    ['service', 'queryward_reader', undefined],
    ['user', 'queryward_login', 'Ann "A"'],
  ])('prints lines that make a %s identity which only reads', async (identity, login, user) => {
    const table = ['postgres', 'public', 'Odd "one']
    await server.run('GRANT CREATE ON SCHEMA public TO PUBLIC')
    if (user) await server.run('CREATE ROLE "Ann ""A"""')
    const { leastPrivilege } = await (await server.engine({ identity })).engine.privileges(
      [{ name: table }],
      newCall({ user }),
    )
    await server.run(leastPrivilege.join('\n'))
    const { engine } = await server.engine({ identity, url: server.urlOf('postgres', login) })
    const found = await engine.privileges([{ name: table }], newCall({ user }))
    await server.run('DROP OWNED BY queryward_reader; DROP ROLE queryward_reader')
    expect(found).toMatchObject({ identity: user ?? login, canWrite: false, evidence: [] })
    expect(found.readableTables.filter((name) => !name[2].startsWith('pg_stat'))).toEqual([table])
  })
})
