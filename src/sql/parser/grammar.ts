// BigQuery and Databricks have no parser that runs in Node, so this folder reads the queries of both by recursive
// descent, straight into the neutral tree. It skips no token: each is a keyword in its place, a literal or a name, or
// else the statement is refused. It accepts a little more than either engine, which will refuse the excess itself.

import type { FunctionUse } from '../../core/facts.js'
import type { Name } from '../../core/names.js'
import type { SqlDialect } from '../dialect.js'
import type { Source, Statement, Term } from '../tree.js'
import type { Cursor } from './cursor.js'

/** Where the two dialects differ. */
export interface Grammar {
  dialect: SqlDialect
  /** Words that are names only when quoted, or after a dot. */
  reserved: ReadonlySet<string>
  /** Symbols and words that stand between two operands. */
  operators: ReadonlySet<string>
  /** Types whose name before a string makes a literal. */
  literalTypes: ReadonlySet<string>
  /** For each function that takes a bare keyword such as MONTH: where it stands, and among how many arguments. */
  keywordArguments: ReadonlyMap<string, KeywordArgument>
  /** Picks between the two where they differ by a line, as in what PIVOT applies to or whether VALUES starts a query. */
  isSpark: boolean
  unquote(identifier: string): string
  functionUse(name: Name): FunctionUse
  readStatement(cursor: Cursor): Statement
  /** An entry of FROM with its alias, unless it starts with a parenthesis. */
  readSource(cursor: Cursor): Source
  /** The name of a table, as after TABLE. */
  readTable(cursor: Cursor): Source
  /** Reads an operand of the dialect's own, and says whether there was one. */
  readOperand(cursor: Cursor, terms: Term[]): boolean
  /** The same for a cast, collation or JSON path after an operand. */
  readPostfix?(cursor: Cursor): boolean
}

export interface KeywordArgument {
  position: number
  /** Where it is given, a call with another number of arguments has a column in that position. */
  arity?: number
  keywords: ReadonlySet<string>
}
