import { parseDuration } from '../core/units.js'

export const DAY_MS = 86_400_000
/** The first Monday after the epoch. */
const A_MONDAY = 4 * DAY_MS

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i

/** `end` is the first moment after it. A moment starts and ends at once. */
interface Period {
  start: number
  end: number
}

/** A date, a time (UTC unless it says otherwise), a span back from now, `today`, `yesterday`, `week` or `month`. */
export function parsePeriod(written: string, now: number): Period | undefined {
  const text = written.trim()
  const days = (start: number, count: number): Period => ({ start, end: start + count * DAY_MS })
  const [, date, time, zone = 'Z'] = ISO_TIME.exec(text) ?? []
  if (date) {
    const start = Date.parse(`${date}T${time ?? '00:00'}${zone.toUpperCase()}`)
    // Date.parse takes 30 February for a day in March.
    const isReal = !Number.isNaN(start) && new Date(date).toISOString().startsWith(date)
    return isReal ? days(start, time ? 0 : 1) : undefined
  }
  const today = new Date(now)
  const monthStart = (ahead: number): number => Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + ahead)
  switch (text.toLowerCase().replace(/^this[ -]/, '')) {
    case 'today':
      return days(startOf(now, DAY_MS), 1)
    case 'yesterday':
      return days(startOf(now, DAY_MS) - DAY_MS, 1)
    case 'week':
      return days(startOf(now, 7 * DAY_MS), 7)
    case 'month':
      return { start: monthStart(0), end: monthStart(1) }
  }
  const span = parseDuration(text.replace(/ ago$/i, ''))
  return span !== undefined && span >= 0 ? days(now - span, 0) : undefined
}

/** The start of the stretch of that length which holds `time`. Weeks start on Monday, in UTC. */
export function startOf(time: number, lengthMs: number): number {
  return Math.floor((time - A_MONDAY) / lengthMs) * lengthMs + A_MONDAY
}

/** `2030-01-31 09:30:00`, in UTC. */
export function formatTime(time: string | number): string {
  return new Date(time).toISOString().slice(0, 19).replace('T', ' ')
}
