import { readFileSync } from 'node:fs'
import { onTestFinished, vi } from 'vitest'
import { parseLines } from './command.js'

const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), 'utf8')

export const SHOP = fixture('shop.sql')
export const SHOP_POLICY = {
  tables: ['shop.orders', 'shop.stores', 'shop.customers', 'shop.pay_bands'],
  denyColumns: ['shop.customers.email'],
}

/** Statements that only the catalog can decide, each with its set-up and the outcomes that are right. */
export const liveCases = (dialect) =>
  parseLines(fixture('live.jsonl'))
    .filter((one) => one.dialect === dialect)
    .map((one) => ({ policy: SHOP_POLICY, ...one, right: one.expect === 'allow' ? ['ok'] : one.expect }))

/** A statement's code, or `ok`. */
export async function outcome(guard, sql, caller = {}) {
  const { code, status } = await guard.query({ sql }, caller)
  return code ?? status
}

/** The outcomes of the statements that are the keys of `expected`, to compare with it. */
export async function outcomesOf(guard, expected, caller = {}) {
  const found = {}
  for (const sql of Object.keys(expected)) found[sql] = await outcome(guard, sql, caller)
  return found
}

/** Gives a function that returns what the operator has been told so far in this test. */
export function operatorLog() {
  const spy = vi.spyOn(console, 'error').mockImplementation(() => {})
  onTestFinished(() => spy.mockRestore())
  return () => spy.mock.calls.join('\n')
}

/** Gives a function that ages the guard's copy of the catalog by some seconds, with no wait and no poll. */
export function catalogClock() {
  const now = performance.now.bind(performance)
  let skipped = 0
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => now() + skipped)
  onTestFinished(() => spy.mockRestore())
  return (seconds) => {
    skipped += seconds * 1000
  }
}
