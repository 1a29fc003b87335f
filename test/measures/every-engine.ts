import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { salesGuard } from './sales.js'

const where = (dimension, operator, ...values) => ({ filters: [{ dimension, operator, values }] })

/** The same questions, with answers worked out by hand. `start` gives `{ engine, stop }` with the sales loaded. */
export function measuresOn(name, start) {
  describe(`measures on ${name}`, () => {
    let guard: Awaited<ReturnType<typeof salesGuard>>['guard']
    let stop: () => unknown
    beforeAll(async () => {
      const started = await start()
      stop = started.stop
      guard = (await salesGuard(started.engine)).guard
    })
    afterAll(async () => {
      await guard?.close()
      await stop?.()
    })

    const callerIn = (group) => ({ user: 'u', token: 'stand-in-token', groups: group ? [group] : [] })
    // Which sums are decimals, and so strings, differs by engine.
    const plain = (cell) => (/^[\d.]+$/.test(cell) ? Number(Number(cell).toFixed(5)) : cell)
    function rowsOf(result) {
      expect(result, JSON.stringify(result)).toMatchObject({ status: 'ok' })
      return result.rows.map((row) => row.map(plain))
    }
    const ask = async (question, group?) =>
      rowsOf(await guard.queryMeasures({ measures: ['qty'], ...question }, callerIn(group)))

    test('ratios divide after aggregating, and keep their fraction', async () => {
      const measures = ['return_rate', 'direct_rate', 'twice_kept', 'revenue', 'lines']
      expect(await ask({ measures, ...where('brand', 'equals', 'Aurora') })).toEqual([[0.25, 0.25, 18, 60.5, 3]])
    })

    test('a group whose name is also a column of the source means the expression', async () => {
      expect(await ask({ group_by: ['price'], measures: ['revenue', 'qty'] })).toEqual([
        ['high', 1270, 314],
        ['low', 35.5, 16],
      ])
    })

    test.each([
      [where('brand', 'equals', 'Aurora', 'Birch'), 20],
      [where('brand', 'not_equals', 'Aurora'), 318],
      [where('brand', 'equals', "x' OR '1'='1"), null],
      [where('brand', 'contains', 'ROR'), 12],
      [where('brand', 'contains', '%'), null],
      [where('brand', 'is_null'), 10],
      [where('brand', 'is_not_null'), 320],
      [where('store', 'equals', '1', 2), 20],
      [where('store', 'gt', '1.5'), 324],
      [where('store', 'lt', '10'), 20],
      [where('promo', 'equals', 'TRUE'), 8],
      [where('promo', 'not_equals', true), 322],
      [where('any_store', 'equals', '2'), 14],
      [where('any_store', 'gte', '2'), 324],
      [where('any_promo', 'equals', true), 8],
      [where('sold_on', 'equals', '2026-05-03', '2026-05-31'), 12],
      [where('sold_at', 'equals', '2026-05-31'), 8],
      [where('sold_at', 'not_equals', '2026-05-31'), 322],
      [where('sold_at', 'gt', '2026-05-31'), 210],
      [where('any_time', 'lte', '2026-05-03'), 6],
      [{ date_from: '2026-05-03', date_to: '2026-05-31' }, 118],
      [{ date_from: '2026-05-01', date_to: '2026-05-31', time_dimension: 'sold_at' }, 118],
      [{ date_to: '9999-12-31' }, 330],
      [{ measures: ['promoted_qty'], ...where('brand', 'equals', 'Birch') }, 8],
    ])('%j', async (question, total) => {
      expect(await ask(question)).toEqual([[total]])
    })

    test.each([
      ['day', { '2026-04-30': 2, '2026-05-03': 4, '2026-05-04': 6, '2026-05-10': 100 }],
      ['week', { '2026-04-27': 6, '2026-05-04': 106 }],
      ['month', { '2026-04-01': 2, '2026-05-01': 110 }],
      ['quarter', { '2026-04-01': 112 }],
      ['year', { '2026-01-01': 112 }],
    ])('a %s is the same for a date and a timestamp', async (grain, totals) => {
      for (const time_dimension of ['sold_on', 'sold_at']) {
        expect(await ask({ grain, time_dimension, date_to: '2026-05-10' })).toEqual(Object.entries(totals))
      }
    })

    test('sorts NULL last in both directions, and limits after sorting', async () => {
      const byTier = (direction) => ask({ group_by: ['tier'], order_by: [{ name: 'tier', direction }] })
      expect((await byTier('asc')).map(([tier]) => tier)).toEqual([1, 2, null])
      expect((await byTier('desc')).map(([tier]) => tier)).toEqual([2, 1, null])
      const top = { group_by: ['store'], order_by: [{ name: 'units sold', direction: 'desc' }], limit: 1 }
      expect(await ask(top)).toEqual([[10, 310]])
    })

    test('rows with a denied value are in no total, group or share, and NULL rows stay', async () => {
      expect(await ask({}, 'agency')).toEqual([[30]])
      expect(await ask(where('brand', 'contains', 'zen'), 'agency')).toEqual([[null]])
      expect(await ask({ group_by: ['shouted'], measures: ['qty', 'share'] }, 'agency')).toEqual([
        ['AURORA', 12, 0.4],
        ['BIRCH', 8, 0.26667],
        [null, 10, 0.33333],
      ])
    })

    test('a denied number matches a decimal that prints with more digits', async () => {
      expect(await ask({}, 'untiered')).toEqual([[324]])
    })

    test('an integer parameter fits where a literal would, small or large', async () => {
      const tool = guard.tools().find((candidate) => candidate.name === 'short_brand')
      expect(rowsOf(await tool.run({ id: 2, letters: 3 }, { caller: callerIn() }))).toEqual([['Aur']])
      expect(rowsOf(await tool.run({ id: 2 ** 31, letters: 3 }, { caller: callerIn() }))).toEqual([])
    })

    test('a template binds each type, its defaults and NULL', async () => {
      const tool = guard.tools().find((candidate) => candidate.name === 'largest_sales')
      const ids = async (args) => rowsOf(await tool.run(args, { caller: callerIn() })).map(([id]) => id)
      expect(await ids({ since: '2026-05-01' })).toEqual([6, 5])
      expect(await ids({ since: '2026-01-01', brand: 'Aurora', least: 20.5, rows: 5 })).toEqual([3, 2])
      expect(rowsOf(await tool.run({ since: '2026-05-01', promo: true }, { caller: callerIn() }))).toEqual([
        [3, ':since'],
      ])
    })
  })
}
