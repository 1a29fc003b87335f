// Finds the plain comparisons that a WHERE or an ON requires, such as `o.id = 7` in `WHERE o.id = 7 AND f(note)`.
import { Conjuncts } from './conjuncts.js'
import type { Span, Text } from './text.js'

export const COMPARISON = /^(=|<>|!=|<=?|>=?)$/
/** These end a condition, but may also be a name or part of a type. So they count only after a whole comparison. */
const MAY_FOLLOW = /^(,|LIMIT|OFFSET|FETCH|WINDOW|QUALIFY|INNER|LEFT|RIGHT|FULL|CROSS|NATURAL|SEMI|ANTI)$/
const ARRAY_TEST = /^(ANY|UNNEST)$/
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
  const conjuncts = new Conjuncts(text)
  const found = new Map<number, Comparison>()
  for (const [index, key] of conjuncts.keywords.entries()) {
    if (key !== 'WHERE' && key !== 'ON') continue
    for (const one of comparisonsFrom(conjuncts, index + 1)) for (const { first } of one.operands) found.set(first, one)
  }
  return found
}

function comparisonsFrom(conjuncts: Conjuncts, start: number, closer?: number): Comparison[] {
  return (conjuncts.from(start, closer) ?? []).flatMap((conjunct) => {
    const all = conjuncts.partsOf(conjunct)
    const follower = all.findIndex(({ first }, at) => at > 0 && MAY_FOLLOW.test(conjuncts.keywords[first] ?? ''))
    const parts = follower > 0 ? all.slice(0, follower) : all
    const keys = parts.map(({ first }) => conjuncts.keywords[first] ?? '')
    const span = spanning(parts)
    if (keys.join() === '(') return comparisonsFrom(conjuncts, span.first + 1, span.last)

    const at = keys.findIndex((key) => COMPARISON.test(key) || /^(BETWEEN|IN|IS)$/.test(key))
    const right = at > 0 && operandsAfter(conjuncts, keys.slice(at), parts.slice(at + 1))
    if (!right) return []
    const operator =
      keys[at] === 'IS' ? keys.slice(at).join(' ') : ARRAY_TEST.test(keys[at + 1] ?? '') ? 'ANY' : (keys[at] ?? '')
    const operands = [spanning(parts.slice(0, at)), ...right].map((operand) => conjuncts.withoutBrackets(operand))
    return { span, operator, operands }
  })
}

/** `keys` start with the operator, and `parts` after it. */
function operandsAfter(conjuncts: Conjuncts, keys: readonly string[], parts: readonly Span[]): Span[] | undefined {
  const [operator, next = ''] = keys
  const [first] = parts
  if (!first) return undefined
  if (operator === 'IS') return /^IS (NOT )?NULL$/.test(keys.join(' ')) ? [] : undefined
  if (ARRAY_TEST.test(next)) return /^(= ANY|IN UNNEST) \($/.test(keys.join(' ')) ? parts.slice(1) : undefined
  if (operator === 'BETWEEN') {
    const and = keys.indexOf('AND') - 1
    return and > 0 && and < parts.length - 1
      ? [spanning(parts.slice(0, and)), spanning(parts.slice(and + 1))]
      : undefined
  }
  if (operator !== 'IN') return [spanning(parts)]
  const inner = conjuncts.partsOf({ first: first.first + 1, last: first.last - 1 })
  const commas = inner.flatMap((part) => (conjuncts.keywords[part.first] === ',' ? part.first : []))
  if (keys.join(' ') !== 'IN (' || commas.length >= MOST_CONSTANTS) return undefined
  return [first.first, ...commas].map((before, at) => ({ first: before + 1, last: (commas[at] ?? first.last) - 1 }))
}

function spanning(parts: readonly Span[]): Span {
  return { first: parts[0]?.first ?? 0, last: parts.at(-1)?.last ?? 0 }
}
