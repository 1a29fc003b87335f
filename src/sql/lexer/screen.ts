import type { Rejection } from '../../core/facts.js'
import type { SqlDialect } from '../dialect.js'
import { multipleStatements, noStatement } from '../rejections.js'
import { shapeRejection, sizeRejection } from './limits.js'
import { type Token, tokenize } from './tokenize.js'
import { findWrite, leadingWrite } from './writes.js'

/** Without a rejection, `tokens` are those of the only statement, less its semicolon. */
interface Screened {
  tokens: readonly Token[]
  rejection?: Rejection
}

/** The checks that come before any parser: the limits, one statement, and no command for a first word. */
export function screen(dialect: SqlDialect, sql: string): Screened {
  const tooLong = sizeRejection(sql)
  if (tooLong) return { tokens: [], rejection: tooLong }
  const tokens = tokenize(dialect, sql)
  const statements = splitStatements(sql, tokens)
  return {
    tokens: statements[0] ?? [],
    rejection: shapeRejection(tokens) ?? statementRejection(statements) ?? textRejection(sql),
  }
}

function splitStatements(sql: string, tokens: Token[]): Token[][] {
  if (tokens.length > 0 && !sql.includes(';')) return [tokens]
  const statements: Token[][] = []
  for (let start = 0, end = 0; end <= tokens.length; end++) {
    if (end < tokens.length && tokens[end]?.key !== ';') continue
    if (end > start) statements.push(tokens.slice(start, end))
    start = end + 1
  }
  return statements
}

function statementRejection(statements: readonly Token[][]): Rejection | undefined {
  const [first, second] = statements
  if (!first) return noStatement().rejection
  if (!second) return leadingWrite(first)
  for (const statement of statements) {
    const write = findWrite(statement)
    if (write) return write
  }
  return multipleStatements(statements.length).rejection
}

/** A parser written in C stops at NUL, and half a surrogate pair changes on its way to the engine. */
function textRejection(sql: string): Rejection | undefined {
  if (!/[\0\p{Surrogate}]/u.test(sql)) return undefined
  return { code: 'unsupported_sql', error: 'The SQL holds a NUL character or broken Unicode.', hint: 'Remove it.' }
}
