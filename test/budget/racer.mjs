// One of several processes that spend from one ledger. It starts on a word from its parent, and reports what it got.
import { once } from 'node:events'
import { Ledger } from '../../dist/budget/ledger.js'

const { options, budgets, calls, demand, used } = JSON.parse(process.argv[2])
const ledger = new Ledger(options)
const outcomes = []
process.send('ready')
await once(process, 'message')

let started = 0
async function spend() {
  while (started++ < calls) {
    const outcome = await ledger.reserve(budgets, { source: 'shop', user: 'ana' }, demand, new AbortController().signal)
    outcomes.push(outcome.code === 'budget_exhausted' ? outcome.code : (outcome.error ?? outcome.status))
    await outcome.settle?.(used)
  }
}
await Promise.all([spend(), spend(), spend()])
await ledger.close()
process.send(outcomes, () => process.disconnect())
