import { type Facts, NO_FACTS, type Rejection } from '../core/facts.js'
import type { Namespace } from '../core/names.js'
import type { SqlDialect } from './dialect.js'
import { screen } from './lexer/screen.js'
import type { Token } from './lexer/tokenize.js'
import { RejectedSql } from './rejections.js'
import { analyze, type TablesByNode } from './scope/analyze.js'
import type { Statement } from './tree.js'

/** A text as it was read. With a rejection it has no tokens, tree or tables. */
export interface Reading {
  sql: string
  facts: Facts
  tokens: readonly Token[]
  tree?: Statement
  tables: TablesByNode
}

/** Neither method throws or hangs: whatever goes wrong becomes the `rejection` of the facts. */
export interface SqlReader {
  read(sql: string, namespace: Namespace): Promise<Reading>
  inspect(sql: string, namespace: Namespace): Promise<Facts>
}

/** `parse` is given only a text that has passed `screen`. It may throw, and so may `vet`. */
export function createReader(
  dialect: SqlDialect,
  parse: (sql: string, tokens: readonly Token[]) => Statement | Promise<Statement>,
  vet?: (facts: Facts) => Promise<void>,
): SqlReader {
  async function read(sql: string, namespace: Namespace): Promise<Reading> {
    try {
      const { tokens, rejection } = screen(dialect, sql)
      if (rejection) throw new RejectedSql(rejection)
      const tree = await parse(sql, tokens)
      const { facts, tables } = analyze(tree, dialect, namespace)
      if (vet) await vet(facts)
      return { sql, facts, tokens, tree, tables }
    } catch (error) {
      return { sql, facts: { ...NO_FACTS, rejection: rejectionOf(error) }, tokens: [], tables: new Map() }
    }
  }
  return { read, inspect: async (sql, namespace) => (await read(sql, namespace)).facts }
}

function rejectionOf(error: unknown): Rejection {
  if (error instanceof RejectedSql) return error.rejection
  if (error instanceof RangeError) return { code: 'too_large', error: 'The statement nests too deeply.' }
  return { code: 'unsupported_sql', error: 'The statement could not be analysed.' }
}
