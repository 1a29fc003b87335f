// A row of totals would be counted twice by every sum. Its label alone proves nothing, because a company may be called
// Total. So a row is a total only if it is labelled so and also holds the sum of the rows that it stands above or below.
import { ConfigError } from '../../../../core/errors.js'
import { type DataFile, setting } from '../../data-files.js'
import { identifier, literal, type Session } from '../session.js'
import { cellIn, hasRow, type TextColumn } from './staged.js'

const WORDS = `(grand |sub-? ?|sous-)?tota(l[es]?|al|ux|les)|sum|(gesamt|zwischen)?(summe|ergebnis)|(ins)?gesamt|итого|всего`
const LABEL = String.raw`(?i)^\PL*(${WORDS})(\PL|$)|\PL(${WORDS})\PL*$|[合小総总][計计]\PL*$`
/** Published figures are rounded, and so their sum is a little off. */
const TOLERANCE = 0.002
const MOST_COMPARISONS = 2e6

interface Labelled {
  /** Counted from 1. */
  row: number
  label: string
  /** The index of the label's column. */
  place: number
  value: number
  /** The sum of all rows before it. */
  before: number
}

interface Total extends Labelled {
  /** How many rows lie in the range that it sums. */
  covers: number
}

/** Says whether rows were left out. Without the option `totals`, a file that has some is refused. */
export async function dropTotals(session: Session, file: DataFile, columns: TextColumn[]): Promise<boolean> {
  const { totals: choice = file.footer === 0 ? 'keep' : undefined } = file
  const { totals, rows } = choice === 'keep' ? { totals: [], rows: 0 } : await findTotals(session, columns)
  const [first] = totals.sort((left, right) => left.row - right.row)
  if (!first) return false
  if (choice === undefined) {
    const which = `the row ${JSON.stringify(first.label.slice(0, 40))}${totals.length > 1 ? ` and ${totals.length - 1} more look` : ' looks'}`
    const footer = totals.length === 1 && first.row === rows ? ` or ${setting('footer', (file.footer ?? 0) + 1)}` : ''
    throw new ConfigError(
      `${file.label}: ${which} like a total of other rows; leave totals out with ${setting('totals', 'drop')}${footer}, or count them with ${setting('totals', 'keep')}`,
    )
  }
  await session.run(`CREATE OR REPLACE TEMP TABLE staged AS FROM staged
    QUALIFY row_number() OVER () NOT IN (${totals.map(({ row }) => row).join()}) ORDER BY row_number() OVER ()`)
  return true
}

/** By the column that explains the most labelled rows, since averages and years do not add up. */
async function findTotals(session: Session, columns: TextColumn[]): Promise<{ totals: Total[]; rows: number }> {
  const labels = columns
    .filter(({ reading }) => !reading)
    .map(
      ({ name }, at) =>
        `WHEN regexp_matches(${identifier(name)}, ${literal(LABEL)}) THEN {place: ${at}, label: ${identifier(name)}}`,
    )
  const amounts = columns.filter(({ reading }) => reading?.isNumber)
  const label = `CASE ${labels.join(' ')} END`
  let best = { totals: [] as Total[], rows: 0 }
  if (labels.length === 0 || amounts.length === 0 || !(await hasRow(session, `${label} IS NOT NULL`))) return best
  for (const column of amounts) {
    const found = await session.rows<Labelled & { rows: number; sum: number }>(
      `FROM (SELECT (row_number() OVER ())::DOUBLE AS "row", found.place, found.label, value, (count(*) OVER ())::DOUBLE AS "rows",
          sum(value) OVER (ROWS UNBOUNDED PRECEDING) - value AS before, sum(value) OVER () AS sum
        FROM (SELECT found, coalesce((${column.reading?.value})::DOUBLE, 0) AS value
          FROM (SELECT ${label} AS found, ${cellIn(column)} AS cell FROM staged)))
      WHERE label IS NOT NULL ORDER BY "row"`,
    )
    const { rows = 0, sum = 0 } = found[0] ?? {}
    const totals = totalsAmong(found, rows, sum)
    if (totals.length > best.totals.length) best = { totals, rows }
    if (totals.length === found.length) break
  }
  return best
}

function totalsAmong(labelled: Labelled[], rows: number, sum: number): Total[] {
  const ofLabelled = labelled.reduce((all, { value }) => all + value, 0)
  const covers = rows - labelled.length
  // Together they equal all other rows, as when each year has a total and the file is sorted by region.
  if (ofLabelled !== 0 && isNear(ofLabelled, sum - ofLabelled) && (labelled.length === 1 || covers > labelled.length))
    return labelled.map((one) => ({ ...one, covers }))

  const below = totalsBelow(labelled, new Set())
  const mirror = <Row extends Labelled>(one: Row): Row => ({
    ...one,
    row: rows + 1 - one.row,
    before: sum - one.before - one.value,
  })
  const known = new Set(below.map((one) => mirror(one).row))
  const totals = [...below, ...totalsBelow(labelled.map(mirror).reverse(), known).map(mirror)]
  const patterns = new Set(patternsIn(labelled, new Set(totals.map(({ row }) => row))))
  const telling = totals.filter(({ row, value }) => patterns.has(row) && value !== 0)
  const isPattern = telling.length > 1 || telling.some((one) => one.covers > 1)
  return totals.filter((one) => (isPattern && patterns.has(one.row)) || (one.covers === rows - 1 && one.value !== 0))
}

/**
 * Of a company's many rows, a few equal the sum of their neighbours by chance. So the rows of a label count only if at least
 * half of them add up. Labels that occur once, such as `North Total` and `South Total`, are judged together.
 */
function patternsIn(labelled: Labelled[], addsUp: ReadonlySet<number>): number[] {
  const byLabel = new Map<string, number[]>()
  for (const { place, label, row } of labelled) {
    const key = `${place} ${label}`
    if (!byLabel.has(key)) byLabel.set(key, [])
    byLabel.get(key)?.push(row)
  }
  const lists = [...byLabel.values()]
  return [lists.filter(({ length }) => length === 1).flat(), ...lists.filter(({ length }) => length > 1)]
    .filter((rows) => rows.filter((row) => addsUp.has(row)).length * 2 >= rows.length)
    .flat()
}

/** Those that hold the sum of the rows back to the top, or to an earlier labelled row. `known` are totals already. */
function totalsBelow(labelled: Labelled[], known: ReadonlySet<number>): Total[] {
  const reach = Math.ceil(MOST_COMPARISONS / labelled.length)
  const starts: { row: number; sum: number }[] = []
  const totals: Total[] = []
  let ofTotals = 0
  for (const one of labelled) {
    const sum = one.before - ofTotals
    const start = [{ row: 0, sum: 0 }, ...starts.slice(-reach)].find((from) => isNear(one.value, sum - from.sum))
    const covers = start ? one.row - start.row - 1 : 0
    // A company called Total may well have the same figure as the one row before it.
    const isTotal = !known.has(one.row) && covers > (/^\s*total\s*$/i.test(one.label) ? 1 : 0)
    if (isTotal) totals.push({ ...one, covers })
    const isLeftOut = isTotal || known.has(one.row)
    if (isLeftOut) ofTotals += one.value
    starts.push({ row: one.row, sum: isLeftOut ? sum : sum + one.value })
  }
  return totals
}

function isNear(total: number, sum: number): boolean {
  return Math.abs(total - sum) <= Math.abs(total) * TOLERANCE
}
