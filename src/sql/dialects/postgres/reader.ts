import { hasSqlDetails, loadModule, type ParseResult, parseSync } from 'libpg-query'
import { NESTING_REJECTION } from '../../lexer/limits.js'
import { screen } from '../../lexer/screen.js'
import type { Token } from '../../lexer/tokenize.js'
import { findWrite } from '../../lexer/writes.js'
import type { SqlReader } from '../../reader.js'
import { factsOrRejection, RejectedSql, rejectedFacts, syntaxError } from '../../rejections.js'
import { analyze } from '../../scope/analyze.js'
import { toStatement } from './statements.js'

const reader: SqlReader = {
  inspect: (sql, namespace) =>
    factsOrRejection(() => {
      const { tokens, rejection } = screen('postgres', sql)
      if (rejection) return rejectedFacts(rejection)
      return analyze(toStatement(parse(sql, tokens)), 'postgres', namespace)
    }),
}

export async function loadReader(): Promise<SqlReader> {
  await loadModule()
  return reader
}

function parse(sql: string, tokens: readonly Token[]): ParseResult {
  try {
    return parseSync(sql)
  } catch (error) {
    if (!hasSqlDetails(error)) throw error
    if (/^(stack depth limit exceeded|memory exhausted)/.test(error.message)) throw new RejectedSql(NESTING_REJECTION)
    const write = findWrite(tokens)
    throw write ? new RejectedSql(write) : syntaxError('PostgreSQL', error.message)
  }
}
