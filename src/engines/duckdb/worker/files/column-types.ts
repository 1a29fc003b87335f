import { ConfigError } from '../../../../core/errors.js'
import { type DataFile, setting } from '../../data-files.js'
import { literal, type Session } from '../session.js'
import { chosenDateReadings, type Reading, readingsFor } from './readings.js'
import { cellOf, firstCell, MISFIT_NOTE, type TextColumn } from './staged.js'

/** Enough to rule out most readings cheaply. Those left are tried on every row. */
const SAMPLE_ROWS = 200

interface Candidates extends TextColumn {
  /** The best reading for each value of an option. More than one means that they disagree, on `example`. */
  fits: Reading[]
  example?: string
  /** A rival that fits and agrees, as day-first and month-first do on 01/01/2026, makes the column no evidence. */
  hasRival?: boolean
}

/** Finds the one reading that fits each of these columns of the table `staged`. Throws where two do. */
export async function typeColumns(
  session: Session,
  file: DataFile,
  names: string[],
  delimiter?: string,
): Promise<TextColumn[]> {
  const readings = [...chosenDateReadings(file), ...readingsFor(file)]
  const shares = await sampleShares(session, names, readings)
  const columns: Candidates[] = []
  for (const name of names) {
    const share = (index: number): number => shares.get(name)?.[index] ?? 1
    const likely = readings.filter((_, index) => share(index) === 1)
    const column = await candidatesOf(session, name, likely)
    const nearest = readings.reduce((best, _, index) => (share(index) >= share(best) ? index : best), 0)
    if (column.fits.length === 0 && share(nearest) > 0.5 && shares.has(name))
      column.note = await misfitNote(session, name, readings[nearest] as Reading)
    columns.push(column)
  }
  const settled = new Set(columns.flatMap(({ fits, hasRival }) => (hasRival ? [] : [fits[0]?.assumes?.value])))
  return columns.map((column) => ({ ...column, reading: choose(file, column, settled, delimiter) }))
}

/** For each column with values in the first rows, the share of them that each reading fits. */
async function sampleShares(session: Session, names: string[], readings: Reading[]): Promise<Map<string, number[]>> {
  if (names.length === 0) return new Map()
  const rows = await session.rows<{ name: string; shares: number[] }>(
    `SELECT name, [${readings.map(({ sql }) => `count(${sql}) / count(*)`).join()}] AS shares FROM (
      SELECT unnest([${names.map(literal).join()}]) AS name, unnest([${names.map(cellOf).join()}]) AS cell
      FROM (FROM staged LIMIT ${SAMPLE_ROWS})
    ) WHERE cell IS NOT NULL GROUP BY name`,
  )
  return new Map(rows.map(({ name, shares }) => [name, shares]))
}

async function candidatesOf(session: Session, name: string, readings: Reading[]): Promise<Candidates> {
  const column: Candidates = { name, fits: [] }
  if (readings.length === 0 || (await firstCell(session, name, 'true')) === undefined) return column
  for (const reading of readings) {
    const [first] = column.fits
    if (first && first.assumes?.option !== reading.assumes?.option) continue
    if (column.fits.some(({ assumes }) => assumes?.value === reading.assumes?.value)) continue
    if ((await firstCell(session, name, `${reading.sql} IS NULL`)) !== undefined) continue
    const example = first && (await firstCell(session, name, `${first.sql} <> ${reading.sql}`))
    if (!first || example) column.fits.push(reading)
    column.example ??= example
    column.hasRival = first !== undefined
  }
  return column
}

function choose(
  file: DataFile,
  { name, fits, example }: Candidates,
  settled: ReadonlySet<string | undefined>,
  delimiter?: string,
): Reading | undefined {
  if (fits.length === 1 && fits[0]?.assumes?.value === ',' && delimiter === ',' && !file.decimal) {
    throw new ConfigError(
      `${file.label}: the column ${name} may hold numbers with a decimal comma; set ${setting('decimal', ',')}, or ${setting('decimal', '.')} to keep it as text`,
    )
  }
  if (fits.length <= 1) return fits[0]
  // Another column of the file may show which it is.
  const attested = fits.filter(({ assumes }) => settled.has(assumes?.value))
  if (attested.length === 1) return attested[0]
  // 1.234 is in doubt only in the kind of file that is saved where the decimal mark is a comma.
  if (fits[0]?.assumes?.value === '.' && delimiter !== ';' && !example?.includes(',')) return fits[0]
  const options = fits.flatMap(({ assumes }) => (assumes ? [setting(assumes.option, assumes.value)] : []))
  throw new ConfigError(`${file.label}: "${example}" in the column ${name} is ambiguous; set ${options.join(' or ')}`)
}

async function misfitNote(session: Session, name: string, { sql }: Reading): Promise<string> {
  const misfit = await firstCell(session, name, `${sql} IS NULL`)
  return `${MISFIT_NOTE}${JSON.stringify(misfit?.slice(0, 40))}.`
}
