/** `quoted` is a quoted identifier. `invalid` is a stray character, or a quote or comment that is never closed. */
export type TokenKind = 'word' | 'quoted' | 'string' | 'number' | 'parameter' | 'symbol' | 'invalid'

/** Gives the end of a match at `start`, or 0 when there is none. */
type Scan = (sql: string, start: number) => number

export interface TokenRule {
  kind: TokenKind | 'blank'
  /** The characters that a match can start with. */
  first: RegExp
  scan: Scan
}

export function rule(kind: TokenRule['kind'], first: RegExp, match: RegExp | Scan): TokenRule {
  if (typeof match === 'function') return { kind, first, scan: match }
  const sticky = new RegExp(match, `${match.flags}y`)
  const scan: Scan = (sql, start) => {
    sticky.lastIndex = start
    return sticky.test(sql) ? sticky.lastIndex : 0
  }
  return { kind, first, scan }
}

export function nestedComment(marks: RegExp): Scan {
  return (sql, start) => {
    if (sql[start + 1] !== '*') return 0
    let depth = 1
    marks.lastIndex = start + 2
    for (let mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
      depth += mark[0] === '/*' ? 1 : -1
      if (depth === 0) return marks.lastIndex
    }
    return 0
  }
}
