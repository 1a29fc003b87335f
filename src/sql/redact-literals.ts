import type { SqlDialect } from './dialect.js'
import { MAX_SQL_BYTES } from './lexer/limits.js'
import { scanTokens } from './lexer/tokenize.js'

/**
 * The SQL as the audit log keeps it: `?` for each literal and for whatever cannot be read, and one space for each run
 * of spaces and comments. Text past the size limit is dropped.
 */
export function redactLiterals(dialect: SqlDialect, sql: string): string {
  let redacted = ''
  let previousEnd = 0
  scanTokens(dialect, sql.slice(0, MAX_SQL_BYTES), (kind, start, end) => {
    if (start > previousEnd && redacted) redacted += ' '
    redacted += kind === 'string' || kind === 'number' || kind === 'invalid' ? '?' : sql.slice(start, end)
    previousEnd = end
  })
  return redacted
}
