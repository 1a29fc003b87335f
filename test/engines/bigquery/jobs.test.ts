import { describe, expect, test } from 'vitest'
import { openEngine } from '../../../src/core/engine.js'
import { methods, Problem } from '../../stand-ins/bigquery/index.js'
import { faults } from '../../stand-ins/faults.js'
import { answer, failureOf, MiB, newCall, useStandIn } from './fixture.js'

const bq = useStandIn({ location: 'europe-west2', pageSize: 4 })
const STORES = 'SELECT id FROM shop.stores ORDER BY id'
const numbers = (count: number) => `SELECT n FROM UNNEST(GENERATE_ARRAY(1, ${count})) AS n ORDER BY n`
const submitted = () => bq.standIn.requestsTo(methods.submit).map(({ body }) => body)

/** As the guard does it: the dry run tells the engine where the job will run. */
async function dryRunAndExecute(call = newCall()) {
  const statement = { sql: STORES, params: {} }
  await bq.engine.dryRun(statement, newCall())
  return bq.engine.execute(statement, { rows: 10, responseBytes: 1000 }, call)
}

describe('the job', () => {
  test('carries its id, limits and labels, and takes three requests', async () => {
    bq.engine = await openEngine(
      bq.spec({ dataset: 'shop', location: 'europe-west2', labels: { team: 'données', tier: 2 } }),
    )
    const call = newCall({ agent: `Sales Agent@${'x'.repeat(80)}`, user: 'a@example.com' })
    const sql = 'SELECT id FROM stores WHERE id = @id'
    expect(await bq.execute(sql, { params: { id: 2 }, scanBytes: 123_456_789, call })).toEqual({
      columns: [{ name: 'id', type: 'INT64' }],
      rows: [[2]],
      billedBytes: 10 * MiB,
    })
    expect(submitted()).toEqual([
      {
        jobReference: { projectId: 'test-project', jobId: `queryward_${call.id}`, location: 'europe-west2' },
        configuration: {
          jobTimeoutMs: expect.toSatisfy((ms) => /^\d+$/.test(ms) && ms > 0 && ms <= 60_000),
          labels: { team: 'données', tier: '2', queryward: 'true', queryward_agent: `sales_agent_${'x'.repeat(51)}` },
          query: {
            query: sql,
            useLegacySql: false,
            defaultDataset: { projectId: 'test-project', datasetId: 'shop' },
            maximumBytesBilled: '123456789',
            parameterMode: 'NAMED',
            queryParameters: [{ name: 'id', parameterType: { type: 'INT64' }, parameterValue: { value: '2' } }],
          },
        },
      },
    ])
    expect(bq.standIn.requests).toHaveLength(3)
  })

  test.each([
    [0, '1'],
    [1.5, '1'],
    [undefined, '2147483648'],
  ])('a scan limit of %j is sent as %s', async (scanBytes, sent) => {
    await bq.execute('SELECT 1', { scanBytes })
    expect(submitted()[0].configuration.query.maximumBytesBilled).toBe(sent)
  })
})

describe('pages', () => {
  test.each([
    [0, 5, 0, undefined, 1],
    [10, 10, 10, undefined, 3],
    [11, 10, 10, 'rows', 3],
    [1000, 8, 8, 'rows', 2],
    [1000, 2, 2, 'rows', 1],
  ])('%i rows under a cap of %i give %i, cut by %s, in %i requests', async (total, rows, kept, cut, requests) => {
    const result = await bq.execute(numbers(total), { rows })
    expect(result.rows.flat()).toEqual(Array.from({ length: kept }, (_, index) => index + 1))
    expect(result.truncatedBy).toBe(cut)
    expect(bq.standIn.requestsTo(methods.results)).toHaveLength(requests)
  })

  test('stop at the response limit', async () => {
    expect(await bq.execute(numbers(1000), { responseBytes: 9 })).toMatchObject({
      rows: [[1], [2]],
      truncatedBy: 'response',
    })
    expect(bq.standIn.requestsTo(methods.results)).toHaveLength(1)
  })

  test('may be empty, unfinished, or without a total', async () => {
    bq.standIn.script(methods.results, faults.reply(200, { jobComplete: false }), 2)
    bq.standIn.script(
      methods.results,
      faults.edit((page) => Object.assign(page, { rows: undefined, pageToken: '0', totalRows: undefined })),
    )
    expect(await bq.execute(numbers(5), { rows: 4 })).toMatchObject({ rows: [[1], [2], [3], [4]], truncatedBy: 'rows' })
  })

  test('that end before the total are no result', async () => {
    bq.standIn.script(
      methods.results,
      faults.edit((page) => delete page.pageToken),
    )
    expect(await failureOf(bq.execute(numbers(5)))).toMatchObject({
      code: 'unavailable',
      detail: { outcome: 'stopped' },
    })
  })

  test('may carry warnings', async () => {
    bq.standIn.script(
      methods.results,
      faults.edit((page) => Object.assign(page, { errors: [{ message: 'Careful.' }] })),
    )
    expect((await bq.execute(STORES)).rows).toEqual([[1], [2]])
  })
})

describe('a retry never runs the query twice', () => {
  test.each([
    ['429 on submit', methods.submit, faults.rateLimit()],
    ['503 on submit', methods.submit, faults.outage()],
    ['a reset after submit', methods.submit, faults.afterServing(faults.reset())],
    ['503 after submit', methods.submit, faults.afterServing(faults.outage())],
    ['503 on results', methods.results, faults.outage()],
    ['a reset on results', methods.results, faults.reset()],
    ['503 on statistics', methods.getJob, faults.outage()],
  ])('%s', async (_, method, fault) => {
    bq.standIn.script(method, fault)
    expect(await dryRunAndExecute()).toMatchObject({ rows: [[1], [2]], billedBytes: 10 * MiB })
    expect(bq.standIn.jobs).toHaveLength(1)
  })

  test('a job that a rate limit turned away is followed by another', async () => {
    bq.standIn.scriptJob(new Problem('rateLimitExceeded', 'Too many concurrent queries.'))
    expect((await bq.execute(STORES)).rows).toEqual([[1], [2]])
    expect(bq.standIn.jobs.map(({ billedBytes }) => billedBytes)).toEqual([0, 10 * MiB])
  })

  test('a job that failed on the server is not, if it was billed', async () => {
    bq.standIn.scriptJob(new Problem('backendError', 'Lost a worker.'))
    bq.standIn.script(
      methods.getJob,
      faults.edit((job) => Object.assign(job.statistics.query, { totalBytesBilled: '5' })),
    )
    const detail = { outcome: 'stopped', billedBytes: 5 }
    expect(await failureOf(bq.execute(STORES))).toMatchObject({ code: 'unavailable', detail })
    expect(bq.standIn.jobs).toHaveLength(1)
  })
})

describe('what is charged', () => {
  const overLimit = new Problem(
    'bytesBilledLimitExceeded',
    'Query exceeded limit for bytes billed: 1. 9 or higher required.',
  )

  test.each([
    ['HTTP 400 on submit', methods.submit, answer(overLimit)],
    ['HTTP 500 on submit', methods.submit, answer(overLimit, 500)],
    [
      'HTTP 200 on submit',
      methods.submit,
      faults.reply(200, { status: { state: 'DONE', errorResult: overLimit.proto } }),
    ],
    ['HTTP 500 on results', methods.results, answer(overLimit, 500)],
    ['HTTP 200 on results', methods.results, faults.reply(200, { jobComplete: true, errors: [overLimit.proto] })],
  ])('nothing for a job over its byte limit, as %s', async (_, method, fault) => {
    bq.standIn.script(method, fault)
    const error = await failureOf(bq.execute(STORES, { scanBytes: 1 }))
    expect(error).toMatchObject({ code: 'too_expensive', detail: { outcome: 'not_run' } })
    expect(submitted()).toHaveLength(1)
  })

  test('nothing for a submit that was only ever turned away', async () => {
    bq.standIn.script(methods.submit, faults.rateLimit(3600))
    expect(await failureOf(bq.execute(STORES))).toMatchObject({ code: 'unavailable', detail: { outcome: 'not_run' } })
    expect(bq.standIn.requestsTo(methods.cancel)).toEqual([])
  })

  test('an unknown cost when an earlier submit may have arrived, and the job is cancelled', async () => {
    bq.standIn.scriptJob('stall')
    bq.standIn.script(methods.submit, faults.afterServing(faults.reset()))
    bq.standIn.script(methods.submit, faults.rateLimit(3600))
    expect(await failureOf(dryRunAndExecute())).toMatchObject({ code: 'unavailable', detail: { outcome: 'unknown' } })
    await bq.standIn.jobs[0].ended
    expect(bq.standIn.jobs[0].problem?.message).toContain('User requested cancellation')
  })

  test('an unknown cost when the token expires while the job runs', async () => {
    bq.standIn.scriptJob('stall')
    bq.standIn.script(methods.results, answer(new Problem('authError', 'Expired.')))
    expect(await failureOf(bq.execute(STORES))).toMatchObject({
      code: 'not_authorized',
      detail: { outcome: 'unknown' },
    })
  })

  test('no bytes for a job that failed while it ran', async () => {
    const { code, detail } = await failureOf(bq.execute("SELECT ERROR(CONCAT('no ', id)) AS x FROM shop.stores"))
    expect([code, detail.outcome, detail.billedBytes]).toEqual(['invalid_query', 'stopped', 0])
  })

  test.each([
    ['hidden', faults.edit((job) => delete job.statistics.query.totalBytesBilled)],
    ['never sent', faults.hang()],
    ['forbidden', answer(new Problem('accessDenied', 'No.'))],
    ['not final', faults.edit((job) => Object.assign(job.status, { state: 'RUNNING' }))],
  ])('unknown bytes, beside the rows, when the statistics are %s', async (_, fault) => {
    bq.standIn.script(methods.getJob, fault)
    const { rows, billedBytes } = await bq.execute(STORES)
    expect([rows, billedBytes]).toEqual([[[1], [2]], undefined])
  })
})

describe('stopping', () => {
  async function abortOn(method, reason?: unknown) {
    const abort = new AbortController()
    const failure = failureOf(dryRunAndExecute(newCall({ signal: abort.signal })))
    await bq.standIn.arrival(method)
    abort.abort(reason)
    return failure
  }

  async function expectCancelled() {
    await bq.engine.close()
    await bq.standIn.jobs[0].ended
    expect(bq.standIn.jobs[0].problem?.message).toContain('User requested cancellation')
  }

  test('an abort cancels a job that never ends', async () => {
    bq.standIn.scriptJob('stall')
    expect(await abortOn(methods.results)).toMatchObject({ code: 'cancelled', detail: { outcome: 'unknown' } })
    await expectCancelled()
  })

  test('so does the deadline, in case the server overruns its own', async () => {
    bq.standIn.scriptJob('stall')
    expect((await abortOn(methods.results, new DOMException('', 'TimeoutError'))).code).toBe('timeout')
    await expectCancelled()
  })

  test("the server's timeout is a timeout", async () => {
    bq.standIn.scriptJob('stall')
    const { code, detail } = await failureOf(bq.execute(STORES, { call: newCall({ deadline: Date.now() + 100 }) }))
    expect([code, detail.billedBytes]).toEqual(['timeout', undefined])
  })

  test('a job is cancelled before its submit is answered, where the dry run said that it would run', async () => {
    bq.standIn.scriptJob('stall')
    bq.standIn.script(methods.submit, faults.afterServing(faults.hang()))
    expect((await abortOn(methods.submit)).code).toBe('cancelled')
    await expectCancelled()
  })

  test('a cancel that overtakes the submit is sent again', async () => {
    bq.standIn.scriptJob('stall')
    bq.standIn.script(methods.submit, (serve) =>
      bq.standIn.arrival(methods.cancel).then(() => faults.delay(10)(serve, undefined)),
    )
    await abortOn(methods.submit)
    await expectCancelled()
  })

  test('the caller does not wait for a slow cancel, but closing does', async () => {
    let release = () => {}
    const released = new Promise<void>((resolve) => {
      release = resolve
    })
    bq.standIn.scriptJob('stall')
    bq.standIn.script(methods.cancel, (serve) => released.then(serve))
    await abortOn(methods.results)
    const closing = bq.engine.close()
    expect(await Promise.race([closing, new Promise((resolve) => setImmediate(resolve, 'open'))])).toBe('open')
    release()
    await expectCancelled()
  })

  test('a call that is already aborted sends nothing', async () => {
    const error = await failureOf(bq.execute(STORES, { call: newCall({ signal: AbortSignal.abort() }) }))
    expect(error).toMatchObject({ code: 'cancelled', detail: { outcome: 'not_run' } })
    expect(bq.standIn.requests).toEqual([])
  })
})
