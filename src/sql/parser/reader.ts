import type { Token } from '../lexer/tokenize.js'
import { findWrite } from '../lexer/writes.js'
import { createReader, type SqlReader } from '../reader.js'
import { RejectedSql } from '../rejections.js'
import type { Statement } from '../tree.js'
import { Cursor } from './cursor.js'
import type { Grammar } from './grammar.js'

export function readerOf(grammar: Grammar): SqlReader {
  return createReader(grammar.dialect, (sql, tokens) => parse(grammar, sql, tokens))
}

function parse(grammar: Grammar, sql: string, tokens: readonly Token[]): Statement {
  const cursor = new Cursor(sql, tokens, grammar)
  try {
    const statement = grammar.readStatement(cursor)
    if (cursor.peek()) throw cursor.unexpected()
    return statement
  } catch (error) {
    // The grammar has no rule for any write, so one shows as a syntax error.
    const write = error instanceof RejectedSql && findWrite(tokens)
    throw write ? new RejectedSql(write) : error
  }
}
