import { type Facts, NO_FACTS, type Rejection } from '../core/facts.js'
import type { Namespace } from '../core/names.js'
import type { SqlDialect } from './dialect.js'
import { screen } from './lexer/screen.js'
import type { Token } from './lexer/tokenize.js'
import { RejectedSql } from './rejections.js'

export interface SqlReader {
  /** Never throws and never hangs: whatever goes wrong becomes the `rejection` of the facts. */
  inspect(sql: string, namespace: Namespace): Promise<Facts>
}

/** `read` is given only a text that has passed `screen`, and may throw. */
export function createReader(
  dialect: SqlDialect,
  read: (sql: string, tokens: readonly Token[], namespace: Namespace) => Facts | Promise<Facts>,
): SqlReader {
  return {
    async inspect(sql, namespace) {
      try {
        const { tokens, rejection } = screen(dialect, sql)
        if (rejection) throw new RejectedSql(rejection)
        return await read(sql, tokens, namespace)
      } catch (error) {
        return { ...NO_FACTS, rejection: rejectionOf(error) }
      }
    },
  }
}

function rejectionOf(error: unknown): Rejection {
  if (error instanceof RejectedSql) return error.rejection
  if (error instanceof RangeError) return { code: 'too_large', error: 'The statement nests too deeply.' }
  return { code: 'unsupported_sql', error: 'The statement could not be analysed.' }
}
