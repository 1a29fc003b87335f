import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { budgetOptions } from '../../src/budget/options.js'
import { openLog } from '../../src/reports/log-files.js'
import { readCalls } from '../../src/reports/read-log.js'
import { scratchFolder, startWorker, testLedger } from './helpers.js'

/** What a store that processes share must do. `emptyStore` gives the options of one that does not exist yet. */
export function testSharedStore(emptyStore) {
  test.each([
    ['queries', { queries: 600 }, { scanBytes: 0, timeMs: 60_000 }, {}],
    ['scan', { scan: 6000 }, { scanBytes: 10, timeMs: 60_000 }, { scanBytes: 10 }],
    ['time', { time: `${600 * 20}s` }, { scanBytes: 0, timeMs: 60_000 }, { timeMs: 20_000 }],
  ])('8 processes racing 1,000 calls use all of a %s budget and no more', async (_, limit, demand, used) => {
    const options = await emptyStore()
    const tally = { per: 'source', queries: 1000 }
    const budgets = [{ per: 'user', ...limit }, tally].map((budget) => budgetOptions.parse(budget))
    const racers = Array.from({ length: 8 }, (_, index) =>
      // Half name their budgets in the other order, which is how deadlocks begin.
      startWorker('racer.mjs', {
        options,
        budgets: index % 2 ? budgets : budgets.toReversed(),
        calls: 125,
        demand,
        used,
      }),
    )
    await Promise.all(racers.map((racer) => once(racer, 'message')))
    for (const racer of racers) racer.send('go')
    const reports = await Promise.all(racers.map((racer) => once(racer, 'message')))
    const outcomes = reports.flatMap(([report]) => report)

    expect(outcomes.sort()).toEqual([...Array(400).fill('budget_exhausted'), ...Array(600).fill('reserved')])
    expect(await testLedger(options).spend([tally], {}, { queries: 0 })).toEqual([{ queries: 400 }])
  })

  test('after kill -9 it opens and never under-counts, and every returned result has its audit line', async () => {
    const folder = scratchFolder()
    const budgets = [{ per: 'user', queries: 1e6, time: '1000h' }]
    const job = { ledger: await emptyStore(), audit: join(folder, 'audit.jsonl'), data: join(folder, 't.csv'), budgets }
    writeFileSync(job.data, 'n\n1\n')
    const returned = []
    async function runUntilKilled(moment) {
      const caller = startWorker('caller.mjs', job)
      let output = ''
      caller.stdout.on('data', (text) => {
        output += text
      })
      await once(caller, 'message')
      // The earliest kills are meant for the ledger's creation, and the rest for its use.
      if (moment > 20) await once(caller.stdout, 'data')
      await sleep(moment)
      caller.kill('SIGKILL')
      await once(caller, 'close')
      returned.push(...output.split('\n').filter(Boolean))
    }
    const moments = fc.sample(fc.noBias(fc.integer({ min: 21, max: 150 })), { seed: 5, numRuns: 6 })
    for (const round of [[1, 8, 15], moments.slice(0, 3), moments.slice(3)])
      await Promise.all(round.map(runUntilKilled))

    const logged = new Set()
    for await (const calls of readCalls([openLog(job.audit)], () => {})) {
      for (const { status, session } of calls) logged.add(`${status} ${session}`)
    }
    const [{ queries }] = await testLedger(job.ledger).spend(budgets, {}, { queries: 0 })
    expect(returned.length).toBeGreaterThanOrEqual(6)
    expect(returned.filter((result) => !result.startsWith('ok ') || !logged.has(result))).toEqual([])
    expect(1e6 - queries).toBeGreaterThanOrEqual(logged.size)
    // Each of the nine callers had at most one call under way.
    expect(1e6 - queries).toBeLessThanOrEqual(returned.length + 9)
  })

  test('time given back in one ledger reaches a call that waits in another', async () => {
    const options = await emptyStore()
    const budgets = [{ per: 'user', time: '10s' }]
    const [one, other] = [testLedger(options), testLedger(options)]
    const { settle } = await one.reserve(budgets)
    await other.preview(budgets)
    const waiting = other.reserve(budgets)
    await other.preview(budgets)
    await settle({ timeMs: 1000 })
    expect((await waiting).granted).toEqual({ timeMs: 9000 })
  })
}
