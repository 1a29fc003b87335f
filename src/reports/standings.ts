import { existsSync } from 'node:fs'
import { type Account, accountsOf, budgetLeft, spent } from '../budget/arithmetic.js'
import { AMOUNTS, type Counter, counterOf, countersOf, spenderOf } from '../budget/counters.js'
import type { LedgerOptions } from '../budget/options.js'
import { openStore } from '../budget/stores/open.js'
import type { Tally } from '../budget/stores/store.js'
import type { Budget, Cost, Spender } from '../core/budget.js'
import { messageOf } from '../core/errors.js'
import type { BudgetLeft } from '../core/result.js'

/** Where one spender stands with one budget, in its current window. */
export interface Standing extends Spender, BudgetLeft {
  limit: Partial<Cost>
  spent: Partial<Cost>
}

/** Everyone who has spent from the source's budgets, or only the user and session of `wanted`. Charges nothing. */
export async function readStandings(
  options: LedgerOptions,
  budgets: readonly Budget[],
  wanted: Spender,
): Promise<Standing[]> {
  const isUnused = options.type === 'sqlite' && !existsSync(options.path)
  const store = await openStore(isUnused ? { type: 'memory' } : options)
  const now = Date.now()
  const standings: Standing[] = []
  try {
    for (const counter of countersOf(budgets, wanted, now)) {
      const tallies = [...(await store.list(counter.endsAt))].filter(([key]) => isWanted(key, counter, wanted))
      // A spender who is fully named has a standing before spending anything.
      const entries: [string, Tally?][] = tallies.length || !wanted[counter.per] ? tallies : [[counter.key]]
      const accounts = accountsOf(
        entries.map(([key]) => ({ ...counter, key })),
        entries.map(([, tally]) => tally),
      )
      for (const standing of accounts.map(standingOf).sort(nearestToLimitFirst)) standings.push(standing)
    }
    return standings
  } catch (error) {
    const where = options.type === 'sqlite' ? options.path : 'in PostgreSQL'
    throw new Error(`the ledger ${where} cannot be read: ${messageOf(error) || (error as { code?: string }).code}`)
  } finally {
    await store.close()
  }
}

function isWanted(key: string, budget: Counter, wanted: Spender): boolean {
  const { user, session } = spenderOf(key)
  return key === counterOf(budget, { ...wanted, user: wanted.user ?? user, session: wanted.session ?? session }, 0).key
}

function standingOf(account: Account): Standing {
  const { key, limit } = account.counter
  const limited = AMOUNTS.filter((amount) => limit[amount] !== undefined)
  const amounts = Object.fromEntries(limited.map((amount) => [amount, spent(account, amount)]))
  return { ...spenderOf(key), ...budgetLeft(account), limit, spent: amounts }
}

export function shareSpent({ spent, limit }: Standing, amount: keyof Cost): number {
  return limit[amount] === 0 ? 1 : (spent[amount] ?? 0) / (limit[amount] ?? Infinity)
}

function nearestToLimitFirst(one: Standing, other: Standing): number {
  const greatestShare = (standing: Standing): number => Math.max(...AMOUNTS.map((each) => shareSpent(standing, each)))
  return greatestShare(other) - greatestShare(one)
}
