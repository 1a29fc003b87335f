// Costs and faults as BigQuery reports them, through the whole guard.
import { describe, expect, test } from 'vitest'
import { sqlGuardCallback } from '../../../src/adapters/adk/index.js'
import { methods, Problem } from '../../stand-ins/bigquery/index.js'
import { faults } from '../../stand-ins/faults.js'
import { guardOver } from '../../support/shop.js'
import { answer, MiB, SHOP, useStandIn } from './fixture.js'

const GiB = 2 ** 30
const bq = useStandIn({
  setup: `${SHOP}
    CREATE TABLE shop.regional AS SELECT 1 AS id;
    CREATE TABLE hr.staff AS SELECT 1 AS id, 'a' AS ssn, 'b' AS team, DATE '2026-01-01' AS day;
    CREATE VIEW shop.staff AS SELECT id, ssn, team FROM hr.staff;
    CREATE VIEW shop.renamed AS SELECT id, ssn AS number, team FROM hr.staff;
    CREATE VIEW shop.numbers AS SELECT ssn AS number FROM hr.staff`,
  tables: {
    'shop.regional': { bytes: 2 * GiB, accuracy: 'LOWER_BOUND' },
    'shop.staff': { policyTags: { ssn: 'hr.staff.ssn' } },
    'shop.renamed': { policyTags: { number: 'hr.staff.ssn' } },
    'shop.numbers': { policyTags: { number: 'hr.staff.ssn' } },
  },
})
const caller = { user: 'ana', token: 'token' }
const COUNT = 'SELECT COUNT(*) FROM shop.stores'
const STORES = 'SELECT id FROM shop.stores'

async function guarded(policy = {}, options = {}) {
  const { guard, lines } = await guardOver(bq.spec(options), { tables: ['shop.*'], ...policy })
  return { guard, lines, ask: (sql) => guard.query({ sql }, caller) }
}
const underBudget = (scan) => guarded({ budgets: [{ per: 'user', scan }] })
const caps = () =>
  bq.standIn.requestsTo(methods.submit).map(({ body }) => Number(body.configuration.query.maximumBytesBilled))
const leftAfter = async (asking) => (await asking).usage.budgets[0].left.scanBytes

describe('a query of unknown size', () => {
  test.each([
    [GiB, GiB],
    [5 * GiB, 2 * GiB],
  ])('under a budget of %i bytes is capped at %i, and charged what it billed', async (budget, cap) => {
    const { guard, ask } = await underBudget(budget)
    expect((await guard.check({ sql: COUNT }, caller)).status).toBe('allowed')
    expect(await leftAfter(ask(COUNT))).toBe(budget)
    expect(caps()).toEqual([cap])
  })

  test('makes the others wait, where it holds all that is left', async () => {
    const { ask } = await underBudget(GiB)
    expect(await Promise.all([COUNT, COUNT, STORES, COUNT].map(ask))).toMatchObject(Array(4).fill({ status: 'ok' }))
  })

  test('fails free of charge if it would pass what is left, and does not run when nothing is', async () => {
    const { ask } = await underBudget(10 * MiB)
    expect((await ask('SELECT id FROM shop.regional')).code).toBe('too_expensive')
    expect(await leftAfter(ask(STORES))).toBe(0)
    expect((await ask(COUNT)).code).toBe('budget_exhausted')
  })

  test('still needs the whole cap when another tool is to run it', async () => {
    const { guard } = await underBudget(GiB)
    const call = {
      tool: { name: 'execute_sql' },
      args: { query: 'SELECT id FROM shop.regional' },
      context: { userId: 'ana', state: new Map() },
    }
    expect(await sqlGuardCallback(guard, { caller: () => caller })(call)).toMatchObject({ code: 'budget_exhausted' })
  })
})

test.each([
  ['invalidQuery', 0],
  ['resourcesExceeded', 0],
  ['stopped', 10 * MiB],
])('a job that ends in %s is charged %i bytes', async (reason, charged) => {
  const { ask, lines } = await underBudget(GiB)
  bq.standIn.scriptJob(new Problem(reason, 'It ended.'))
  expect((await ask(STORES)).status).toBe('error')
  expect(lines[0].chargedBytes).toBe(charged)
  expect(await leftAfter(ask(COUNT))).toBe(GiB - charged)
})

test.each(['jobBackendError', 'jobInternalError'])('a job that ends in %s is run again', async (reason) => {
  const { ask } = await underBudget(GiB)
  bq.standIn.scriptJob(new Problem(reason, 'Retrying may solve the problem.'))
  expect(await leftAfter(ask(STORES))).toBe(GiB - 10 * MiB)
  expect(new Set(bq.standIn.jobs.map(({ request }) => request.jobReference.jobId)).size).toBe(2)
})

describe.each([[['shop.*']], [['shop.stores']]])('with the tables %j', (tables) => {
  const reply = (status, reason, message) => faults.reply(status, { error: { message, errors: [{ reason, message }] } })

  test.each([
    [
      reply(403, 'insufficientPermissions', 'Request had insufficient authentication scopes.'),
      'not_authorized',
      /scope/,
    ],
    [reply(403, 'accessNotConfigured', 'BigQuery API has not been used in project 1.'), 'unavailable', /not set up/],
    [reply(400, 'invalid', 'The project test-project has not enabled BigQuery.'), 'unavailable', /API off/],
    [reply(404, 'notFound', 'Not found: Project test-project'), 'unavailable', /mistyped/],
    [reply(403, 'policyViolation', 'VPC Service Controls: Request is prohibited.'), 'access_denied', /Tell the user/],
    [faults.reply(404, '<html>Not Found</html>'), 'unavailable', /not set up/],
  ])('a fault of the set-up is no empty list and no missing table (%#)', async (fault, code, hint) => {
    const { guard, ask } = await guarded({ tables })
    bq.standIn.script(/./, fault, 99)
    const results = [guard.listTables({}, caller), guard.getTableInfo({ table: 'shop.stores' }, caller), ask(STORES)]
    expect(await Promise.all(results)).toMatchObject(Array(3).fill({ code, hint: expect.stringMatching(hint) }))
  })
})

test.each([
  ['SELECT team FROM shop.staff', 'ok'],
  ['SELECT team FROM shop.renamed', 'ok'],
  ['SELECT COUNT(*) FROM shop.numbers', 'ok'],
  ['SELECT ssn FROM shop.staff', 'access_denied'],
])('with a policy tag on a column of a named view, %s is %s', async (sql, outcome) => {
  const { code, status } = await (await guarded({ tables: ['shop.staff', 'shop.renamed', 'shop.numbers'] })).ask(sql)
  expect(code ?? status).toBe(outcome)
})

test.each([
  [49, 49, 'ok'],
  [50, 0, 'blocked'],
  [1, 50, 'blocked'],
])('a dry run that lists %i tables and %i views is %s', async (tables, views, status) => {
  const listOf = (length) =>
    Array.from({ length }, (_, at) => ({ projectId: 'test-project', datasetId: 'shop', tableId: `t${at}` }))
  const lists = { referencedTables: listOf(tables), referencedLogicalViews: listOf(views) }
  bq.standIn.script(
    methods.dryRun,
    faults.edit((job) => Object.assign(job.statistics.query, lists)),
  )
  expect((await (await guarded()).ask(STORES)).status).toBe(status)
})

test('a table on Sheets that the token cannot reach says which scope it needs', async () => {
  const problem = new Problem(
    'accessDenied',
    'Access Denied: BigQuery: Permission denied while getting Drive credentials.',
  )
  bq.standIn.script(methods.submit, answer(problem))
  expect((await (await guarded()).ask(STORES)).hint).toContain('auth/drive.readonly')
})
