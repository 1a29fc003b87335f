import { cast } from '../bindings.js'
import type { SqlDialect } from '../dialect.js'

/** 128 bits. Cutting the digest short also keeps anyone from extending a hash to that of a longer value. */
const HASH_LENGTH = 32

/** Each is NULL for NULL, and none can fail on a value. `key` gives the placeholder of the key for `hash`. */
export function maskedValue(
  mask: 'blank' | 'partial' | 'hash',
  column: string,
  dialect: SqlDialect,
  key: () => string,
): string {
  // The branch that is never taken gives the NULL the column's type.
  if (mask === 'blank') return `CASE WHEN FALSE THEN ${column} END`
  const text = cast(dialect, column, 'string')
  if (mask === 'hash') {
    return `SUBSTR(${dialect.rewriting.sha256(`${cast(dialect, key(), 'string')} || ${text}`)}, 1, ${HASH_LENGTH})`
  }
  return [
    `CASE WHEN LENGTH(${text}) >= 10 THEN LEFT(${text}, 1) || '***' || RIGHT(${text}, 4)`,
    `WHEN LENGTH(${text}) >= 6 THEN '***' || RIGHT(${text}, 2)`,
    `WHEN LENGTH(${text}) >= 0 THEN '***' END`,
  ].join(' ')
}
