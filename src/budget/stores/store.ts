import type { Cost } from '../../core/budget.js'

/** The version of the stored format. */
export const LEDGER_VERSION = 1

/** How long a store may be locked or silent before it counts as down. */
export const STORE_TIMEOUT_MS = 5000

export interface CounterId {
  /** The end of its window, in the clock of `Date.now()`. */
  endsAt: number
  key: string
}

/** What has been charged to one counter, reservations included. */
export interface Tally extends Cost {
  /** The part of `timeMs` that running queries have reserved. After `until` a hold is simply spent. */
  holds: { timeMs: number; until: number }[]
}

export interface Change<Answer> {
  answer: Answer
  /** One for each counter. Absent when nothing is to be written. */
  tallies?: Tally[]
}

/** Keeps tallies and knows nothing of budgets. A counter that it does not have is `undefined`. */
export interface Store {
  /** No other update of these counters comes between the read and the write. `change` may be called again. */
  update<Answer>(
    counters: readonly CounterId[],
    change: (tallies: (Tally | undefined)[]) => Change<Answer>,
  ): Promise<Answer>
  /** Every counter that ends at that moment, by key. */
  list(endsAt: number): Promise<Map<string, Tally>>
  /** Deletes up to `most` counters that ended before that moment, and says how many. */
  prune(endedBefore: number, most: number): Promise<number>
  close(): Promise<void>
}

/** The columns in which both databases keep a tally: scan bytes, time, queries, and holds as JSON. */
export type TallyRow = [number | string, number | string, number | string, string]

export function toRow({ scanBytes, timeMs, queries, holds }: Tally): TallyRow {
  return [scanBytes, timeMs, queries, JSON.stringify(holds)]
}

export function fromRow([scanBytes, timeMs, queries, holds]: TallyRow): Tally {
  return { scanBytes: Number(scanBytes), timeMs: Number(timeMs), queries: Number(queries), holds: JSON.parse(holds) }
}

export function checkVersion(version: number): void {
  if (version === LEDGER_VERSION) return
  throw new Error(
    version > LEDGER_VERSION
      ? `its format (version ${version}) is newer than this release of Queryward can read`
      : 'it is not a Queryward ledger',
  )
}
