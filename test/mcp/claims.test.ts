import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { duckdbBackEnd } from '../stand-ins/databricks/duckdb.mjs'
import { startDatabricks } from '../stand-ins/databricks/index.mjs'
import { startIssuer } from '../support/issuer.js'
import { auditIn, startHttp } from '../support/mcp.js'
import { scratch } from '../support/shop.js'

const folder = scratch()
const issuer = await startIssuer()
// No server then needs a DuckDB worker, which takes longer to start than all the rest.
const warehouse = await startDatabricks(
  await duckdbBackEnd({ setup: 'CREATE SCHEMA shop; CREATE TABLE shop.sales (n INT)' }),
)
const engine = {
  type: 'databricks',
  ...warehouse.options,
  catalog: 'main',
  schema: 'shop',
  identity: 'service',
  token: 'token-a',
}
afterAll(() => Promise.all([issuer.close(), warehouse.close()]))

const RESTRICTS = { tables: ['sales'], rules: [{ for: ['interns'], denyTables: ['sales'] }] }
const GRANTS = { tables: ['sales'], rules: [{ for: ['finance'], tables: ['books'] }] }
const OVERAGES = [
  { _claim_names: { groups: 'src1' }, _claim_sources: { src1: {} } },
  { hasgroups: true },
  { hasgroups: true, groups: [] },
]

async function serve(policy, ...flags) {
  const cwd = folder({ 'queryward.yaml': JSON.stringify({ sources: { s: { engine, policy } } }) })
  const server = await startHttp(cwd, [...issuer.flags, ...flags])
  onTestFinished(server.stop)
  async function outcomeFor(claims) {
    const response = await fetch(server.route('/v1/check'), {
      method: 'POST',
      headers: { authorization: `Bearer ${await issuer.token(claims)}`, 'content-type': 'application/json' },
      body: JSON.stringify({ sql: 'FROM sales' }),
    })
    const { code, status } = await response.json()
    return response.status === 401 ? 401 : (code ?? status)
  }
  return { cwd, server, outcomeFor }
}

test.each([
  ['realm_access.roles', (roles) => ({ realm_access: { roles } })],
  ['https://example.com/groups', (roles) => ({ 'https://example.com/groups': roles })],
  ['resource_access.sql.example.com.roles', (roles) => ({ resource_access: { 'sql.example.com': { roles } } })],
])('groups are found at %s, and a token without them is refused', async (path, claimsWith) => {
  const { cwd, server, outcomeFor } = await serve(RESTRICTS, '--groups-claim', path)
  expect(await outcomeFor(claimsWith(['interns']))).toBe('table_not_allowed')
  expect(await outcomeFor(claimsWith('interns'))).toBe('table_not_allowed')
  expect(await outcomeFor(claimsWith([]))).toBe('allowed')
  expect(auditIn(cwd).map(({ groups }) => groups)).toEqual([['interns'], ['interns'], []])
  for (const lost of [{}, claimsWith(null), claimsWith([{ name: 'interns' }]), claimsWith({ interns: true })])
    expect(await outcomeFor(lost), JSON.stringify(lost)).toBe(401)
  await vi.waitFor(() => expect(server.stderr()).toContain(`no claim "${path}"`), 20_000)
})

test.each([
  ['restrict', RESTRICTS, 401],
  ['grant', GRANTS, 401],
  ['do nothing', { tables: ['sales'] }, 'allowed'],
])("where groups %s, Entra's overage is %j", async (_, policy, expected) => {
  const { outcomeFor } = await serve(policy)
  for (const claims of OVERAGES) expect(await outcomeFor(claims)).toBe(expected)
})

test('a list that was written as one text is refused, and one name with a space or comma is not', async () => {
  const { outcomeFor } = await serve(RESTRICTS)
  for (const groups of ['interns,staff', 'staff interns', 'staff; interns', '["interns"]'])
    expect(await outcomeFor({ groups }), groups).toBe(401)
  for (const groups of ['Sales Team', 'CN=Sales,OU=Groups'])
    expect(await outcomeFor({ groups }), groups).toBe('allowed')
})

test('an overage of groups does not matter when another claim is read', async () => {
  const { outcomeFor } = await serve(RESTRICTS, '--groups-claim', 'roles')
  for (const claims of OVERAGES) expect(await outcomeFor({ ...claims, roles: [] })).toBe('allowed')
})

test.each([
  ['groups only grant', GRANTS, ['--groups-claim', 'roles']],
  ['no claim was named', RESTRICTS, []],
])('where %s, a token with no such claim is in no group, and the operator is told', async (_, policy, flags) => {
  const { server, outcomeFor } = await serve(policy, ...flags)
  expect(await outcomeFor({})).toBe('allowed')
  await vi.waitFor(() => expect(server.stderr()).toMatch(/--groups-claim/), 20_000)
})

test('the user may be at a path too', async () => {
  const { cwd, outcomeFor } = await serve(GRANTS, '--user-claim', 'profile.mail')
  expect([await outcomeFor({ profile: { mail: 'bo' } }), await outcomeFor({})]).toEqual(['allowed', 401])
  expect(auditIn(cwd)[0]).toMatchObject({ user: 'bo' })
})
