// Sorts a statement's conditions into those that are leakproof, which may be tried on hidden rows and so can use an
// index or skip a partition, and all the others, which must be kept from those rows.
import { RejectedSql } from '../rejections.js'
import type { FromItem, FromJoin, FromTable, Grouping, JoinStep, Query, Select, Term, Terms } from '../tree.js'
import { type Comparison, comparisonsIn } from './comparisons.js'
import { CLOCK_FUNCTION, isConstantOf } from './leakproof.js'
import type { Parameters } from './parameters.js'
import { type KnownTable, type Source, type Sources, type SureColumn, sureColumn } from './sources.js'
import type { Text } from './text.js'

const MOST_SOURCES = 1000

type ColumnTerm = Extract<Term, { kind: 'column' }>

/** Where a query stands. */
interface Place {
  outer?: Sources
  /** Its result goes into no condition, so what it selects is computed only for rows that have passed their filter. */
  isLate: boolean
  /** It may be run for a row of the queries around it before that row has passed its filter. */
  seesUnfilteredRows: boolean
  /** What it stands in, at any depth. A WHERE does not count as an `expression`. */
  within?: 'cte' | 'expression'
}

export class Conditions {
  /** For each table, the comparisons that every row of the answer passes, to repeat inside its barrier. */
  readonly copies = new Map<FromTable, { column: string; before: string; after: string }[]>()
  /** The parts of the tree that cannot fail on a hidden row. */
  readonly harmless = new Set<object>()
  /** Columns that are said to be equal. An engine may try on one what the statement says of the other. */
  readonly equalities: [SureColumn, SureColumn][] = []
  /** Columns that a subquery compares, which tells their value to whatever fails in that subquery. */
  readonly correlated: SureColumn[] = []
  readonly groupings: { sources: Sources; keys: Grouping['keys'] }[] = []
  /** Every entry of each FROM. */
  readonly froms: (readonly Source[])[] = []
  hasFailingCondition = false
  hasCallInCondition = false
  readonly #within = new Map<FromTable, Place['within']>()
  #sourceCount = 0
  readonly #comparisons: Map<number, Comparison>
  /** A sample is drawn before the WHERE holds, so a copy would change it. */
  readonly #mayCopy: boolean

  constructor(
    private readonly text: Text,
    private readonly parameters: Parameters,
    private readonly tableOf: (node: FromTable) => KnownTable | undefined,
    query: Query,
  ) {
    this.#comparisons = comparisonsIn(text)
    this.#mayCopy = !text.tokens.some(({ key }) => key === 'SAMPLE' || key === 'TABLESAMPLE')
    this.#query(query, { isLate: true, seesUnfilteredRows: false })
  }

  /** Whether a table may be read from inside an expression or a lateral subquery, also by way of a CTE. */
  isInExpression(table: FromTable): boolean {
    const within = this.#within.has(table) ? this.#within.get(table) : 'expression'
    return within === 'cte' ? [...this.#within.values()].includes('expression') : within === 'expression'
  }

  #query(query: Query, place: Place): void {
    if (query.kind === 'select') this.#select(query, place)
    else if (query.kind === 'with') {
      for (const cte of query.ctes)
        this.#query(cte.query, { isLate: false, seesUnfilteredRows: true, within: place.within ?? 'cte' })
      this.#query(query.body, place)
    } else if (query.kind === 'setOperation') {
      for (const branch of query.branches) this.#query(branch, place)
      this.#values(
        [...(query.clauses ?? []), ...(query.orderBy ?? []).flatMap(({ terms }) => terms)],
        undefined,
        inExpression(place),
      )
    } else {
      const { input, steps } = query
      const [first] = steps
      this.hasFailingCondition = this.hasCallInCondition = true
      if (input.kind === 'query') this.#query(input.query, { ...place, isLate: false })
      else
        this.#select(
          { kind: 'select', from: [input], items: [], where: first?.kind === 'keep' ? first.terms : [] },
          place,
        )
    }
  }

  #select({ from, items, where = [], clauses = [], orderBy = [], grouping }: Select, place: Place): void {
    const own: Source[] = []
    for (const item of from) own.push(...this.#fromItem(item, { own, outer: place.outer }, place))
    const sources = { own, outer: place.outer, hasMergedColumns: from.some(mergesColumns) }
    this.froms.push(own)
    this.#condition(where, sources, from.every(hasPlainJoins) ? own : [], place)

    const having = new Set(grouping?.having ?? clauses)
    this.#condition([...having], sources, [], inExpression(place))
    const values = [...items, ...orderBy].flatMap((one) => ('terms' in one ? one.terms : [one]))
    this.#values([...values, ...clauses.filter((term) => !having.has(term))], sources, inExpression(place))
    if (grouping) this.groupings.push({ sources, keys: grouping.keys })
  }

  /** `left` holds the entries before it, which only a lateral item sees. */
  #fromItem(item: FromItem, left: Sources, place: Place): Source[] {
    if (++this.#sourceCount > MOST_SOURCES) {
      throw new RejectedSql({ code: 'too_large', error: `The statement reads from more than ${MOST_SOURCES} places.` })
    }
    if (item.kind === 'join') return this.#join(item, left, place)
    const { name: alias, columns: renamed } = item.alias ?? {}
    if (item.kind === 'derived') {
      this.#query(item.query, { ...(item.lateral ? { ...inExpression(place), outer: left } : place), isLate: false })
      return [{ alias }]
    }
    this.#values(item.terms ?? [], undefined, { ...inExpression(place), isLate: false })
    if (item.kind === 'function') return [{ alias }]
    this.#within.set(item, place.within)
    const table = renamed?.length ? undefined : this.tableOf(item)
    return [{ alias: alias ?? item.name.at(-1)?.split('.').at(-1), table }]
  }

  #join(join: FromJoin, left: Sources, place: Place): Source[] {
    const own = this.#fromItem(join.first, left, place)
    const isPlain = hasPlainJoins(join)
    const hasMergedColumns = mergesColumns(join)
    for (const step of join.steps) {
      const before = [...own]
      const right = this.#fromItem(step.fromItem, { ...left, own: [...left.own, ...before], hasMergedColumns }, place)
      own.push(...right)
      // A row that fails the ON still shows if it is on the side that an outer join keeps.
      const filtered = { inner: own, left: right, right: before, full: [] }[(isPlain && step.type) || 'full']
      this.#condition(
        step.on ?? [],
        { own: [...own], outer: place.outer, hasMergedColumns },
        filtered,
        inExpression(place),
      )
      this.#using(step, before, right)
      for (const source of step.hides ? (step.hides === 'right' ? right : before) : []) source.isHidden = true
    }
    return join.alias?.name === undefined ? own : [{ alias: join.alias.name }]
  }

  #using({ using = [], natural }: JoinStep, left: readonly Source[], right: readonly Source[]): void {
    const columnOf = (own: readonly Source[], name: string): SureColumn | undefined =>
      sureColumn(this.text.dialect, { own, hasMergedColumns: true }, [name])
    const pairs = using.map((name) => comparable(columnOf(left, name), columnOf(right, name)))
    if (natural || pairs.includes(undefined)) this.hasFailingCondition = true
    else this.harmless.add(using)
    for (const pair of pairs) if (pair) this.equalities.push(pair)
  }

  /** `filtered` are the entries whose rows must pass it to count at all. */
  #condition(terms: Terms, sources: Sources, filtered: readonly Source[], place: Place): void {
    const byToken = new Map(
      terms.flatMap((term) => (term.kind === 'column' ? [[this.text.indexAt(term.at), term]] : [])),
    )
    const comparisons = new Set([...byToken.keys()].map((index) => this.#comparisons.get(index ?? -1)))
    for (const comparison of comparisons)
      if (comparison) this.#comparison(comparison, byToken, sources, filtered, place)
    for (const term of terms) {
      if (this.harmless.has(term) || (term.kind === 'call' && isPassive(term))) continue
      this.hasFailingCondition = true
      this.hasCallInCondition ||= term.kind === 'call'
    }
    this.#values(terms, sources, { ...place, isLate: false })
  }

  #comparison(
    { span, operator, operands }: Comparison,
    byToken: ReadonlyMap<number | undefined, ColumnTerm>,
    sources: Sources,
    filtered: readonly Source[],
    { seesUnfilteredRows }: Place,
  ): void {
    const { text, parameters } = this
    const terms = operands.map((operand) => (text.isPath(operand) ? byToken.get(operand.first) : undefined))
    const columns = terms.map((term) => term && sureColumn(text.dialect, sources, term.name))
    const isBinary = !/^[A-Z]/.test(operator)
    const at = isBinary && !columns[0] ? 1 : 0
    const [column, operand] = [columns[at], operands[at]]
    const type = column?.plainType
    if (!column || !operand || !type) return

    const pair = isBinary ? comparable(columns[0], columns[1]) : undefined
    const isAgainstConstants = operands.every(
      (other, index) =>
        index === at || (!columns[index] && isConstantOf(type, text, other, parameters.at, operator === 'ANY')),
    )
    if (!pair && !isAgainstConstants) return
    for (const term of terms) if (term) this.harmless.add(term)
    if (pair && operator === '=') this.equalities.push(pair)
    if (seesUnfilteredRows) this.correlated.push(...(pair ?? [column]).filter(({ isOuter }) => isOuter))

    // A row that an outer join makes up passes IS NULL, so leaving real rows out would add to the answer.
    if (pair || operator === 'IS NULL' || !this.#mayCopy || !filtered.includes(column.source)) return
    const before = parameters.textOf({ first: span.first, last: operand.first - 1 })
    const after = parameters.textOf({ first: operand.last + 1, last: span.last })
    this.copies.set(column.node, [...(this.copies.get(column.node) ?? []), { column: column.name, before, after }])
  }

  /** Terms that are not a condition's own, or are already sorted. Without `sources`, no name in them is resolved. */
  #values(terms: Terms, sources: Sources | undefined, place: Place): void {
    const { isLate, seesUnfilteredRows } = place
    for (const term of terms) {
      if (term.kind === 'subquery') {
        this.#query(term.query, { ...place, outer: sources, seesUnfilteredRows: seesUnfilteredRows || !isLate })
      } else if ('body' in term) this.#values(term.body, undefined, inExpression(place))
      else if (isLate) this.harmless.add(term)
    }
  }
}

function inExpression(place: Place): Place {
  return { ...place, within: 'expression' }
}

/** PostgreSQL's front end notes each `t.x` as a possible call. */
function isPassive({ use }: Extract<Term, { kind: 'call' }>): boolean {
  return use.kind === 'attribute' || (use.kind === 'safe' && CLOCK_FUNCTION.test(use.name.join('.')))
}

function comparable(left?: SureColumn, right?: SureColumn): [SureColumn, SureColumn] | undefined {
  return left?.plainType && right && left.plainType.family === right.plainType?.family ? [left, right] : undefined
}

function hasPlainJoins(item: FromItem): boolean {
  if (item.kind !== 'join') return true
  return hasPlainJoins(item.first) && item.steps.every(({ type, fromItem }) => type && hasPlainJoins(fromItem))
}

function mergesColumns(item: FromItem): boolean {
  if (item.kind !== 'join') return false
  const merges = ({ using, natural, fromItem }: JoinStep): unknown =>
    using?.length || natural || mergesColumns(fromItem)
  return mergesColumns(item.first) || item.steps.some(merges)
}
