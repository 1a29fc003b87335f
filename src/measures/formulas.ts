import { nearest } from '../core/nearest.js'
import type { Fragment } from '../sql/fragment.js'
import { MAX_SQL_BYTES } from '../sql/lexer/limits.js'
import { fieldNamed } from './model.js'
import type { FieldEntry } from './semantic-file.js'

export interface Formula extends FieldEntry {
  fragment: Fragment
}

export function callsMeasure({ tokens }: Fragment, index: number): boolean {
  return tokens[index]?.key === 'MEASURE' && tokens[index + 1]?.key === '(' && tokens[index - 1]?.key !== '.'
}

/** The measures of one view. Each is written out once, however many others use it. */
export class Formulas {
  readonly #written = new Map<Formula, string>()

  constructor(private readonly formulas: readonly Formula[]) {}

  /** In brackets, with each MEASURE(name) replaced by that measure, so that a ratio divides after aggregating. */
  sqlOf(formula: Formula, users: readonly Formula[] = []): string {
    const { fragment } = formula
    if (users.includes(formula)) {
      const cycle = [...users.slice(users.indexOf(formula)), formula].map(({ name }) => name)
      throw fragment.error(`the measures form a cycle: ${cycle.join(' -> ')}`)
    }
    const sql = this.#written.get(formula) ?? `(${this.#write(fragment, [...users, formula])})`
    if (sql.length > MAX_SQL_BYTES) throw fragment.error('written out, it is longer than a statement may be')
    this.#written.set(formula, sql)
    return sql
  }

  #write(fragment: Fragment, users: readonly Formula[]): string {
    if (!fragment.tokens.some(({ key }) => key === '('))
      throw fragment.error('a measure aggregates, as in SUM(amount) or MEASURE(a) / NULLIF(MEASURE(b), 0)')
    return fragment.render((index) => {
      if (callsMeasure(fragment, index)) return { sql: this.sqlOf(this.#argument(fragment, index), users), count: 4 }
      // A ratio must keep its fraction. The lexer gives `/-` as one token, though it is two operators.
      const { key = '' } = fragment.tokens[index] ?? {}
      const mayTruncate = fragment.dialect.spelling.truncatesDivision && /^\/[-+]*$/.test(key)
      return mayTruncate ? { sql: ` * 1.0 ${key}`, count: 1 } : undefined
    })
  }

  #argument({ tokens, error }: Fragment, index: number): Formula {
    const [argument, close] = tokens.slice(index + 2, index + 4)
    if (!argument || close?.key !== ')') throw error('MEASURE() takes one name, in quotes if it has a space')
    const name = argument.kind === 'word' ? argument.text : argument.text.slice(1, -1)
    const formula = fieldNamed(this.formulas, name)
    if (formula) return formula
    const names = this.formulas.map((other) => other.name)
    throw error(`this view has no measure "${name}"; did you mean "${nearest(name, names, 1)[0]}"?`)
  }
}
