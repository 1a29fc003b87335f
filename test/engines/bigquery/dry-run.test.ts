import { describe, expect, test } from 'vitest'
import { methods, Problem } from '../../stand-ins/bigquery/index.js'
import { faults } from '../../stand-ins/faults.js'
import { answer, failureOf, MiB, named, newCall, SHOP, useStandIn } from './fixture.js'

const bq = useStandIn({
  setup: `${SHOP}
    CREATE MACRO hr.band(amount) AS amount > 50000;
    CREATE TABLE hr.shifts AS SELECT 1 AS id, DATE '2026-01-01' AS day, 5 AS site;
    CREATE TABLE hr.sites AS SELECT 5 AS site;
    CREATE VIEW shop.rota AS SELECT id, day AS worked_on FROM hr.shifts JOIN hr.salaries USING (id);
    CREATE VIEW shop.site_list AS SELECT sites.site FROM hr.sites, hr.salaries;
    CREATE VIEW shop.shift_ids AS SELECT id FROM hr.shifts`,
  tables: { 'hr.shifts': { partitionFilter: 'day' }, 'hr.sites': { partitionFilter: 'site' } },
})

function reporting(statistics: object) {
  const edit = faults.edit((job) => {
    job.statistics = { query: { ...job.statistics.query, ...statistics } }
  })
  bq.standIn.script(methods.dryRun, edit)
  return bq.dryRun('SELECT id FROM shop.orders')
}

const references = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ projectId: 'p', datasetId: 'd', tableId: `t${index}` }))

test('is one request, in GoogleSQL with the cache off, and starts no job', async () => {
  const sql = 'SELECT id FROM shop.orders -- {{projectId}}'
  expect(await bq.dryRun(sql)).toEqual({
    tables: [named('shop.orders')],
    routines: [],
    incomplete: false,
    estimate: { bytes: 24, accuracy: 'exact' },
    billableBytes: 10 * MiB,
  })
  expect(bq.standIn.requests.map(({ body }) => body.configuration)).toEqual([
    { dryRun: true, query: { query: sql, useLegacySql: false, useQueryCache: false } },
  ])
  expect(bq.standIn.requests[0].body.jobReference.jobId).toMatch(/^[\w-]+$/)
  expect(bq.standIn.jobs).toEqual([])
})

test('reports views, what is behind them, and routines', async () => {
  expect(await bq.dryRun('SELECT hr.band(1) FROM shop.pay_bands')).toMatchObject({
    tables: [named('hr.salaries'), named('shop.pay_bands')],
    routines: [named('hr.band')],
  })
})

test.each([
  ['DELETE', 'DELETE'],
  ['SCRIPT', 'SCRIPT'],
  [undefined, 'UNKNOWN'],
  ['', 'UNKNOWN'],
])('the statement type %j is a write', async (statementType, write) => {
  expect((await reporting({ statementType })).write).toBe(write)
})

test.each([
  ['49 tables', { referencedTables: references(49) }, false],
  ['50 tables', { referencedTables: references(50) }, true],
  ['50 views', { referencedLogicalViews: references(50) }, true],
  ['50 routines', { referencedRoutines: references(50).map((one) => ({ ...one, routineId: 'f' })) }, true],
  ['a table without a dataset', { referencedTables: [{ projectId: 'p', tableId: 't' }] }, true],
  ['a property graph', { referencedPropertyGraphs: [{ propertyGraphId: 'g' }] }, true],
  ['an external service', { externalServiceCosts: [{ externalService: 'x' }] }, true],
  ['a cache hit', { cacheHit: true, referencedTables: undefined }, true],
])('%s: incomplete is %j', async (_, statistics, incomplete) => {
  expect((await reporting(statistics)).incomplete).toBe(incomplete)
})

test.each([
  [{ totalBytesProcessedAccuracy: 'UPPER_BOUND' }, 24, 'upper_bound'],
  [{ totalBytesProcessedAccuracy: undefined }, 24, 'upper_bound'],
  [{ totalBytesProcessedAccuracy: 'LOWER_BOUND' }, null, 'unknown'],
  [{ totalBytesProcessedAccuracy: 'UNKNOWN' }, null, 'unknown'],
  [{ totalBytesProcessedAccuracy: 'SOMETHING_NEW' }, null, 'unknown'],
  [{ totalBytesProcessed: undefined }, null, 'unknown'],
  [{ totalBytesProcessed: '-1' }, null, 'unknown'],
  [{ totalBytesProcessed: '0' }, null, 'unknown'],
  [{ totalBytesProcessed: '0', referencedTables: [] }, 0, 'exact'],
])('%j estimates %j, %s', async (statistics, bytes, accuracy) => {
  expect((await reporting(statistics)).estimate).toEqual({ bytes, accuracy })
})

test.each([
  [0, 0, 10],
  [1, 1, 10],
  [1, 3, 30],
  [50 * MiB + 1, 1, 51],
  [50 * MiB, 2, 60],
])('%i bytes in %i tables may be billed as %i MiB', async (bytes, tables, billable) => {
  const report = await reporting({ totalBytesProcessed: String(bytes), referencedTables: references(tables) })
  expect(report.billableBytes).toBe(billable * MiB)
})

describe('what a view over a table that requires a partition filter reads', () => {
  test.each([
    ['a renamed date', 'shop.rota', ['hr.shifts', 'hr.salaries']],
    ['an integer', 'shop.site_list', ['hr.sites', 'hr.salaries']],
    ['left out', 'shop.shift_ids', ['hr.shifts']],
  ])('where the column is %s', async (_, view, tables) => {
    const reads = await bq.engine.readsOf?.(named(view), newCall())
    expect(reads?.tables).toEqual(expect.arrayContaining(tables.map(named)))
  })
})

describe('errors', () => {
  const refusedWith = (reason, message: string, status?: number) => {
    bq.standIn.script(methods.dryRun, answer(new Problem(reason, message), status))
    return failureOf(bq.dryRun('SELECT 1'))
  }

  test.each([
    ['invalidQuery', 400, 'invalid_query'],
    ['notFound', 404, 'invalid_query'],
    ['accessDenied', 403, 'access_denied'],
    ['policyViolation', 403, 'access_denied'],
    ['quotaExceeded', 403, 'resource_limit'],
    ['resourcesExceeded', 400, 'resource_limit'],
    ['authError', 401, 'not_authorized'],
    ['somethingNew', 418, 'unavailable'],
  ])('%s with HTTP %i is %s, and is not retried', async (reason, status, code) => {
    expect(await refusedWith(reason, 'No.', status)).toMatchObject({ code, detail: { outcome: 'not_run' } })
    expect(bq.standIn.requests).toHaveLength(1)
  })

  test.each([
    ['429', faults.rateLimit()],
    ['503', faults.outage()],
    ['a 403 that is a rate limit', answer(new Problem('rateLimitExceeded', 'Slow down.'))],
    ['a reset', faults.reset()],
    ["a proxy's page with HTTP 200", faults.reply(200, '<html>')],
    ['a backend error in HTTP 200', faults.reply(200, { status: { errorResult: { reason: 'backendError' } } })],
  ])('%s is retried', async (_, fault) => {
    bq.standIn.script(methods.dryRun, fault)
    expect((await bq.dryRun('SELECT 1')).write).toBeUndefined()
  })

  test('a missing table is told by its message where there is no reason', async () => {
    bq.standIn.script(methods.dryRun, faults.reply(404, { error: { message: 'Not found: Table p:d.t' } }))
    expect((await failureOf(bq.dryRun('SELECT 1'))).code).toBe('invalid_query')
  })

  test('an error inside HTTP 200 is an error', async () => {
    const errorResult = { reason: 'invalidQuery', message: 'Bad.' }
    bq.standIn.script(
      methods.dryRun,
      faults.edit((job) => Object.assign(job.status, { errorResult })),
    )
    expect(await failureOf(bq.dryRun('SELECT 1'))).toMatchObject({ code: 'invalid_query', message: 'Bad.' })
  })

  test('suggestions leave the message', async () => {
    expect(await failureOf(bq.dryRun('SELECT emal FROM shop.customers'))).toMatchObject({
      message: 'Unrecognized name: emal at [1:1]',
      detail: { suggestedColumns: ['email'] },
    })
    expect(await refusedWith('invalidQuery', 'Table not found: hr.salary; Did you mean `hr.salaries`?')).toMatchObject({
      message: 'Table not found: hr.salary',
      detail: { suggestedTables: [['hr', 'salaries']] },
    })
    const builtIn = 'Function not found: flor; Did you mean floor? at [1:8]'
    expect((await refusedWith('invalidQuery', builtIn)).message).toBe(builtIn)
  })

  test.each([
    ['Not found: Table my-p:hr.pay was not found in location US', [['my-p', 'hr', 'pay']]],
    ['Access Denied: Table example.com:p:hr.pay: No.', [['example.com:p', 'hr', 'pay']]],
    ["Cannot query over table 'my-p.hr.pay' without a filter", [['my-p', 'hr', 'pay']]],
    ["Bad name; failed to parse view 'hr.pay' at [1:15]", [['hr', 'pay']]],
    ['Error while reading table: my-p.hr.pay, error message: bad CSV', [['my-p', 'hr', 'pay']]],
    ['No permission for policy tag "x" on column my-p.hr.pay.amount.', [['my-p', 'hr', 'pay']]],
    ['SELECT list expression references o.item.id which is neither grouped nor aggregated', []],
  ])('finds the tables in: %s', async (message, tables) => {
    expect((await refusedWith('invalidQuery', message)).detail.mentionedTables).toEqual(tables)
  })
})
