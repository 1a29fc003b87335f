import { fork } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { Ledger } from '../../src/budget/ledger.js'
import { budgetOptions } from '../../src/budget/options.js'

export const ana = { source: 'shop', user: 'ana', session: 's1' }

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'queryward-budget-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Runs a script of this folder in a process of its own. */
export function startWorker(script, job) {
  const stdio = ['ignore', 'pipe', 'inherit', 'ipc']
  const worker = fork(new URL(script, import.meta.url), [JSON.stringify(job)], { execArgv: [], stdio })
  onTestFinished(() => void worker.kill('SIGKILL'))
  return worker
}

export function setClock(time) {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(time) })
  onTestFinished(() => void vi.useRealTimers())
}

/** A ledger that takes budgets as a policy writes them, and is closed when the test ends. */
export function testLedger(options) {
  const ledger = new Ledger(options)
  onTestFinished(() => ledger.close())
  const ask =
    (method) =>
    (budgets, { spender = ana, signal = new AbortController().signal, ...demand } = {}) =>
      ledger[method](
        budgets.map((budget) => budgetOptions.parse(budget)),
        spender,
        { scanBytes: 0, timeMs: 60_000, ...demand },
        signal,
      )
  const reserve = ask('reserve')
  return {
    reserve,
    preview: ask('preview'),
    close: () => ledger.close(),
    /** Reserves and settles. Gives what is left of each budget, or the code of the refusal. */
    async spend(budgets, request?, used = {}) {
      const outcome = await reserve(budgets, request)
      return outcome.code ?? (await outcome.settle(used)).map(({ left }) => left)
    },
  }
}
