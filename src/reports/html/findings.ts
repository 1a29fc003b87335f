import type { AuditLine } from '../../audit/line.js'
import { bySpend, clipped, Summary } from '../summary.js'
import { TopN } from '../top-n.js'
import { Timeline } from './timeline.js'

const LISTED_CALLS = 1000
const DEAREST_QUERIES = 8
const LONGEST_SQL = 2000

/** A call cut down to what the page shows, so that its size is bounded. */
export interface ListedCall extends Pick<AuditLine, 'status' | 'chargedBytes' | 'durationMs'> {
  time: number
  code: string
  user: string
  agent: string
  tool: string
  tables: string
  sql: string
}

/** All that the report says of a log, gathered in one pass. */
export class Findings {
  readonly summary = new Summary()
  readonly timeline = new Timeline()
  readonly latest = new TopN<ListedCall>(LISTED_CALLS, (one, other) => one.time - other.time)
  /** The dearest run of each statement. */
  readonly dearest = new TopN<ListedCall>(DEAREST_QUERIES, bySpend, ({ sql }) => sql)

  add(call: AuditLine): void {
    this.summary.add(call)
    this.timeline.add(call, this.summary.last - this.summary.first)
    const listed: ListedCall = {
      time: Date.parse(call.time),
      status: call.status,
      chargedBytes: call.chargedBytes,
      durationMs: call.durationMs,
      code: clipped(call.code ?? ''),
      user: clipped(call.user ?? ''),
      agent: clipped(call.agent ?? ''),
      tool: clipped(call.tool ?? ''),
      tables: clipped(call.tables.join(', ')),
      sql: clipped(call.sql ?? '', LONGEST_SQL),
    }
    this.latest.add(listed)
    if (hasRun(call)) this.dearest.add(listed)
  }
}

/** Whether the call's query reached the engine, as far as its line tells. */
export function hasRun({ sql, status, code, chargedBytes }: AuditLine): boolean {
  return chargedBytes > 0 || (sql !== null && (status === 'ok' || code === 'timeout' || code === 'resource_limit'))
}
