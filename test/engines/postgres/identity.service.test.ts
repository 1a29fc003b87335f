import { describe, expect, it } from 'vitest'
import { newCall, useServer } from './harness.js'

const LONGEST_ROLE = 'r'.repeat(63)
const ODD_ROLE = `Bo'; "b@example.com`
const server = useServer(`
  CREATE ROLE app LOGIN NOINHERIT;
  CREATE ROLE ann; CREATE ROLE "Bo'; ""b@example.com"; CREATE ROLE stranger; CREATE ROLE ${LONGEST_ROLE};
  GRANT ann, "Bo'; ""b@example.com", ${LONGEST_ROLE}, pg_read_all_data TO app;
  CREATE SCHEMA auth;
  CREATE TABLE auth.members (who name, team int);
  INSERT INTO auth.members VALUES ('ann', 1), ('Bo''; "b@example.com', 2);
  CREATE TABLE notes AS SELECT team, 'note ' || team AS note FROM generate_series(1, 2) team;
  ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
  CREATE POLICY own ON notes USING (team IN (SELECT team FROM auth.members WHERE who = current_user));
  GRANT SELECT ON notes, auth.members TO PUBLIC;
  CREATE TABLE diary (entry text, secret text);
  GRANT SELECT (entry) ON diary TO ann;
  CREATE TABLE auth.vault (n int);
  CREATE VIEW front WITH (security_invoker) AS SELECT n FROM auth.vault;
  GRANT SELECT ON front TO ann`)

const asUsers = () => ({ url: server.urlOf(server.database, 'app'), identity: 'user', poolSize: 1 })

describe('identity: user', () => {
  it('gives each user their own rows over one connection, under a policy that reads a hidden table', async () => {
    const guard = await server.guard({ tables: ['public.*'], limits: { scan: '1GB' } }, asUsers())
    const users = ['ann', ODD_ROLE, 'ann', LONGEST_ROLE]
    const results = await Promise.all(users.map((user) => guard.query({ sql: 'SELECT note FROM notes' }, { user })))
    expect(results.map((result) => result.rows ?? result)).toEqual([[['note 1']], [['note 2']], [['note 1']], []])
  })

  it.each([undefined, '', 'none', 'nobody', 'stranger', 'ANN', 'ann\0', `${LONGEST_ROLE}x`, 'pg_read_all_data'])(
    'refuses the user %j in every method',
    async (user) => {
      const { engine, execute } = await server.engine(asUsers())
      await engine.searchPath(newCall({ user: 'ann' }))
      const call = newCall({ user })
      for (const attempt of [
        () => execute('SELECT 1', { user }),
        () => engine.dryRun({ sql: 'SELECT 1', params: {} }, call),
        () => engine.dryRun({ sql: 'SHOW TimeZone', params: {} }, call),
        () => engine.definitions([['public', 'front']], call),
        () => engine.typeKinds({ names: [['public', 'front']], furtherSchemas: [] }, call),
        // With no user at all it is the login's, for the check of the policy at the start.
        ...(user === undefined ? [] : [() => engine.searchPath(call)]),
        () => engine.listTables(undefined, call),
        () => engine.describeTable(['public', 'notes'], call),
        () => engine.privileges([], call),
      ])
        await expect(attempt()).rejects.toMatchObject({ code: 'not_authorized', detail: { outcome: 'not_run' } })
    },
  )

  it('applies grants to queries, checks, listings and descriptions', async () => {
    const guard = await server.guard({ tables: ['diary', 'notes'], denyColumns: ['diary.secret'] }, asUsers())
    const seenBy = async (user) => {
      const request = { sql: 'SELECT entry FROM diary', table: 'diary' }
      const results = await Promise.all(
        [guard.query, guard.check, guard.getTableInfo].map((method) => method(request, { user })),
      )
      const { rows } = await guard.listTables({}, { user })
      return [...results.map((result) => result.code ?? result.status), ...rows.map(([table]) => table)]
    }
    expect(await seenBy('ann')).toEqual(['ok', 'allowed', 'ok', 'public.diary', 'public.notes'])
    expect(await seenBy(ODD_ROLE)).toEqual(['access_denied', 'access_denied', 'access_denied', 'public.notes'])
  })

  it('names a refused table only to the caller who named it', async () => {
    const { execute } = await server.engine(asUsers())
    await expect(execute('TABLE DIARY', { user: 'ann' })).rejects.toThrow('permission denied for table diary')
    await expect(execute('TABLE front', { user: 'ann' })).rejects.toThrow(/^permission denied for an object/)
  })
})

it('ignores the caller under identity: service', async () => {
  const { cell } = await server.engine()
  expect(await cell('SELECT current_user::text', { user: 'ann' })).toBe('postgres')
})
