import type { Execution } from '../core/engine.js'
import type { Limits } from '../core/policy.js'
import { type Failure, failure, type OkResult, type Usage } from '../core/result.js'
import { jsonBytes } from '../core/row-collector.js'
import { formatBytes } from '../core/units.js'

/** An ok result whose whole JSON is within the response limit. `extra` fields count toward it. */
export function respond<Extra extends object>(
  { columns, rows, truncatedBy }: Execution,
  usage: Usage,
  limits: Limits,
  extra: Extra,
): (OkResult & Extra) | Failure {
  const envelope = (cut: Execution['truncatedBy']): OkResult & Extra => ({
    status: 'ok',
    columns,
    rows: [],
    truncated: cut !== undefined,
    ...(cut && { truncatedBy: cut, hint: truncationHint(cut, limits) }),
    ...extra,
    usage,
  })
  const whole = { ...envelope(truncatedBy), rows }
  if (jsonBytes(whole) <= limits.responseBytes) return whole

  const cut = envelope('response')
  let room = limits.responseBytes - jsonBytes(cut)
  if (room < 0) {
    const error = `The names of the columns alone pass the response limit of ${formatBytes(limits.responseBytes)}.`
    return failure('resource_limit', error, 'Select fewer columns, with short aliases.')
  }
  for (const row of rows) {
    room -= jsonBytes(row) + 1
    if (room < 0) break
    cut.rows.push(row)
  }
  return cut
}

function truncationHint(cut: 'rows' | 'response', { rows, responseBytes }: Limits): string {
  return cut === 'rows'
    ? `Cut at the limit of ${rows} rows. Aggregate or filter for the rest.`
    : `Cut at the response limit of ${formatBytes(responseBytes)}. Select fewer columns, or shorten long text with substr.`
}
