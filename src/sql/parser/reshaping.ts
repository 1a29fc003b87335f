// PIVOT, UNPIVOT and MATCH_RECOGNIZE. Each counts as a use of every column of its input.

import { words } from '../lexer/words.js'
import { unsupported } from '../rejections.js'
import { type FromItem, reshaped, type Term } from '../tree.js'
import type { Cursor } from './cursor.js'
import { readDetached, readExpression, readNamedExpressions } from './expressions.js'
import { atBoundary, readAliasName } from './lookahead.js'
import { readPartitioning } from './ordering.js'

const PATTERN_SYMBOLS = words('( ) | || * + ? { } , ^ $')

const READERS = new Map([
  ['PIVOT', readPivot],
  ['UNPIVOT', readPivot],
  ['MATCH_RECOGNIZE', readMatchRecognize],
])

/** Gives `input` itself when no such operator follows it. */
export function acceptReshaping(cursor: Cursor, input: FromItem): FromItem {
  const construct = cursor.key()
  const terms = acceptReshapingTerms(cursor)
  if (!terms) return input
  // In `UNPIVOT (…) SEMI JOIN t` Spark takes SEMI for an alias. That leaves an inner join, which returns t's columns.
  if (cursor.grammar.keywordsCanBeAliases && (cursor.at('SEMI') || cursor.at('ANTI'))) {
    throw unsupported(`${cursor.key()} after ${construct} may be an alias.`, `Write LEFT ${cursor.key()} JOIN.`)
  }
  const alias = cursor.grammar.readTableAlias(cursor)
  return { ...reshaped(input, construct, terms, alias), lateral: 'lateral' in input && input.lateral }
}

export function acceptReshapingTerms(cursor: Cursor): Term[] | undefined {
  const read = READERS.get(cursor.key())
  if (!read || !atBoundary(cursor)) return undefined
  cursor.take()
  if (cursor.acceptOneOf('INCLUDE', 'EXCLUDE')) cursor.expect('NULLS')
  const terms: Term[] = []
  cursor.inParentheses(() => read(cursor, terms))
  return terms
}

function readPivot(cursor: Cursor, terms: Term[]): void {
  readNamedExpressions(cursor, terms)
  cursor.expect('FOR')
  readExpression(cursor, terms, 'IN')
  cursor.expect('IN', '(')
  cursor.list(() => {
    readExpression(cursor, terms)
    // BigQuery's UNPIVOT labels a column with a literal.
    if (cursor.at('AS') && !cursor.isWord(1)) cursor.take()
    if (!cursor.acceptKind('string') && !cursor.acceptKind('number')) readAliasName(cursor)
  })
  cursor.expect(')')
}

function readMatchRecognize(cursor: Cursor, terms: Term[]): void {
  readPartitioning(cursor, terms)
  if (cursor.accept('MEASURES')) readNamedExpressions(cursor, terms)
  if (!cursor.accept('ONE', 'ROW', 'PER', 'MATCH') && cursor.accept('ALL', 'ROWS', 'PER', 'MATCH'))
    cursor.accept('SHOW', 'EMPTY', 'MATCHES')
  if (cursor.accept('AFTER', 'MATCH', 'SKIP') && !cursor.accept('PAST', 'LAST', 'ROW'))
    cursor.expect('TO', 'NEXT', 'ROW')
  cursor.expect('PATTERN')
  const end = cursor.index + cursor.pastParentheses(0)
  while (cursor.index < end) {
    const isPart = PATTERN_SYMBOLS.has(cursor.peek()?.text ?? '') || cursor.isName()
    if (isPart) cursor.take()
    else if (!cursor.acceptKind('number') && !cursor.acceptKind('parameter')) throw cursor.unexpected()
  }
  cursor.expect('DEFINE')
  cursor.list(() => {
    cursor.name()
    cursor.expect('AS')
    readExpression(cursor, terms)
  })
  if (cursor.accept('OPTIONS')) readDetached(cursor, terms)
}
