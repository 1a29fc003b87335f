import { screen } from '../lexer/screen.js'
import { findWrite } from '../lexer/writes.js'
import type { SqlReader } from '../reader.js'
import { factsOrRejection, RejectedSql } from '../rejections.js'
import { analyze } from '../scope/analyze.js'
import type { Statement } from '../tree.js'
import { Cursor } from './cursor.js'
import type { Grammar } from './grammar.js'

export function readerOf(grammar: Grammar): SqlReader {
  return {
    inspect: (sql, namespace) => factsOrRejection(() => analyze(parse(grammar, sql), grammar.dialect, namespace)),
  }
}

function parse(grammar: Grammar, sql: string): Statement {
  const { tokens, rejection } = screen(grammar.dialect, sql)
  if (rejection) throw new RejectedSql(rejection)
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
