// Finds the plain comparisons that a WHERE or an ON requires, such as `o.id = 7` in `WHERE o.id = 7 AND f(note)`.
// They are spelled alike in every dialect, and the tree keeps no operators, so they are read from the tokens.
import { isName, type Span, type Text } from './text.js'

const OPERATOR = /^(=|<>|!=|<=?|>=?)$/
/** No expression holds one of these outside its brackets. */
const CLAUSE_END = /^(\)|SELECT|WHERE|JOIN|ON|UNION|INTERSECT|EXCEPT|HAVING|\|>)$/
const BEFORE_BY = /^(GROUP|ORDER|SORT|CLUSTER|DISTRIBUTE)$/
/** These end a condition too, but may also be a name or part of a type. So they count only after a whole comparison. */
const MAY_FOLLOW = /^(,|LIMIT|OFFSET|FETCH|WINDOW|QUALIFY|INNER|LEFT|RIGHT|FULL|CROSS|NATURAL|SEMI|ANTI)$/
const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}', CASE: 'END' }
const MOST_CONSTANTS = 1000

export interface Comparison {
  span: Span
  /** Such as `<`, `BETWEEN`, `IN`, `IS NOT NULL`, or `ANY` for a test against an array. */
  operator: string
  /** Each without its brackets. */
  operands: Span[]
}

/** By the first token of each operand. */
export function comparisonsIn(text: Text): Map<number, Comparison> {
  const reader = new ConditionReader(text)
  const comparisons = text.tokens.flatMap((_, index) =>
    /^(WHERE|ON)$/.test(reader.keyword(index)) ? reader.comparisonsFrom(index + 1) : [],
  )
  return new Map(comparisons.flatMap((one) => one.operands.map(({ first }) => [first, one] as const)))
}

export function isPath(text: Text, { first, last }: Span): boolean {
  return isName(text.tokens[first]) && text.endOfPath(first) === last
}

class ConditionReader {
  /** For each opening bracket and each CASE, where it ends. */
  readonly #ends = new Map<number, number>()

  constructor(private readonly text: Text) {
    const open: number[] = []
    for (let index = 0; index < text.tokens.length; index++) {
      const key = this.keyword(index)
      if (CLOSERS[key]) open.push(index)
      else if (key === CLOSERS[text.key(open.at(-1) ?? -1)]) this.#ends.set(open.pop() as number, index)
    }
  }

  /** Empty for a word that is a name because of what it follows. */
  keyword(index: number): string {
    return /^(\.|AS|:)$/.test(this.text.key(index - 1)) && isName(this.text.tokens[index]) ? '' : this.text.key(index)
  }

  /** Those that are joined by AND at the top of the condition that starts at `first`. */
  comparisonsFrom(first: number, closer?: number): Comparison[] {
    const conjuncts: Span[] = []
    let [start, index, betweens] = [first, first, 0]
    for (; !this.#endsClause(index); index = this.#after(index)) {
      const key = this.keyword(index)
      const isUnpaired = key === 'END' || (CLOSERS[key] && !this.#ends.has(index))
      // Brackets that hold more than one condition are a row.
      if (key === ',' && closer !== undefined) return []
      if (isUnpaired || this.text.dialect.rewriting.looseOperators.test(key)) return []
      if (key === 'BETWEEN') betweens++
      else if (key === 'AND' && betweens > 0) betweens--
      else if (key === 'AND') {
        conjuncts.push({ first: start, last: index - 1 })
        start = index + 1
      }
    }
    if (closer !== undefined && index !== closer) return []
    return [...conjuncts, { first: start, last: index - 1 }].flatMap((conjunct) => this.#comparisonsOf(conjunct))
  }

  #comparisonsOf(conjunct: Span): Comparison[] {
    const parts = this.#partsOf(conjunct)
    const follower = parts.findIndex(({ first }, at) => at > 0 && MAY_FOLLOW.test(this.keyword(first)))
    if (follower > 0) parts.length = follower
    const [head] = parts
    if (!head) return []
    if (parts.length === 1)
      return this.text.key(head.first) === '(' ? this.comparisonsFrom(head.first + 1, head.last) : []

    const keys = parts.map(({ first }) => this.keyword(first))
    const at = keys.findIndex((key) => OPERATOR.test(key) || /^(BETWEEN|IN|IS)$/.test(key))
    const operator = keys[at] ?? ''
    const right = at > 0 && this.#operandsAfter(operator, parts.slice(at + 1), keys.slice(at + 1))
    if (!right) return []
    const operands = [spanning(parts.slice(0, at)), ...right].map((operand) => this.#bare(operand))
    const name =
      operator === 'IS' ? keys.slice(at).join(' ') : /^(ANY|UNNEST)$/.test(keys[at + 1] ?? '') ? 'ANY' : operator
    return [{ span: spanning(parts), operator: name, operands }]
  }

  #operandsAfter(operator: string, parts: readonly Span[], keys: readonly string[]): Span[] | undefined {
    const [first, second] = parts
    if (!first) return undefined
    if (operator === 'IS') return /^(NOT )?NULL$/.test(keys.join(' ')) ? [] : undefined
    if (/^(ANY|UNNEST)$/.test(keys[0] ?? '')) {
      return second && /^(= ANY|IN UNNEST) \($/.test([operator, ...keys].join(' ')) ? [second] : undefined
    }
    if (operator === 'BETWEEN') {
      const and = keys.indexOf('AND')
      return and > 0 && and < parts.length - 1
        ? [spanning(parts.slice(0, and)), spanning(parts.slice(and + 1))]
        : undefined
    }
    if (operator !== 'IN') return [spanning(parts)]
    return keys.join() === '(' ? this.#items({ first: first.first + 1, last: first.last - 1 }) : undefined
  }

  #items(list: Span): Span[] | undefined {
    const commas = this.#partsOf(list).flatMap(({ first }) => (this.text.key(first) === ',' ? first : []))
    if (commas.length >= MOST_CONSTANTS) return undefined
    return [list.first - 1, ...commas].map((before, at) => ({
      first: before + 1,
      last: (commas[at] ?? list.last + 1) - 1,
    }))
  }

  /** Single tokens, and whole groups in brackets. */
  #partsOf({ first, last }: Span): Span[] {
    const parts: Span[] = []
    for (let index = first; index <= last; index = this.#after(index)) {
      parts.push({ first: index, last: this.#after(index) - 1 })
    }
    return parts
  }

  #bare({ first, last }: Span): Span {
    const isBracketed = this.text.key(first) === '(' && this.#ends.get(first) === last
    return isBracketed ? this.#bare({ first: first + 1, last: last - 1 }) : { first, last }
  }

  #after(index: number): number {
    return (this.#ends.get(index) ?? index) + 1
  }

  #endsClause(index: number): boolean {
    const key = this.keyword(index)
    return (
      !this.text.tokens[index] || CLAUSE_END.test(key) || (BEFORE_BY.test(key) && this.text.key(index + 1) === 'BY')
    )
  }
}

function spanning(parts: readonly Span[]): Span {
  return { first: parts[0]?.first ?? 0, last: parts.at(-1)?.last ?? 0 }
}
