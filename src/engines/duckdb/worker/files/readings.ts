import type { DataFile } from '../../data-files.js'
import { literal } from '../session.js'

/** One way to take the text of a cell as a value. */
export interface Reading {
  /** SQL for the value of the column `cell`, or NULL where this reading does not fit. */
  sql: string
  /** The same for a cell that is known to fit, and faster. */
  value: string
  isNumber?: boolean
  /** The option that this reading assumes. Two that fit the same cells and disagree are ambiguous. */
  assumes?: { option: 'decimal' | 'dateFormat'; value: string }
}

const ISO_DATE = String.raw`\d{4}[-/]\d\d?[-/]\d\d?`
const ISO_ZONE = String.raw` ?(Z|UTC|[+-]\d\d(:?\d\d)?)`
const CLOCKS = ['', ' %H:%M', ' %H:%M:%S', ' %H:%M:%S.%f', ' %I:%M %p', ' %I:%M:%S %p']
/** Each marks thousands somewhere. A plain space is left to the option: it also groups telephone numbers. */
const GROUP_MARKS = { '.': ",'’\u00a0\u202f", ',': '.\u00a0\u202f' }

/**
 * In order of preference. DuckDB's own guess looks at a sample, rounds a later 1.5 into an integer column, and picks
 * between day and month without a word. So DuckDB only splits the text, and a reading must fit every cell.
 */
export function readingsFor(file: DataFile): Reading[] {
  // JSON has numbers and booleans of its own, so a string is not one.
  if (file.format === 'json') return temporalReadings(file)
  const durations = file.format === 'xlsx' ? [cast(String.raw`\d{2,4}:\d\d:\d\d(\.\d+)?`, 'INTERVAL')] : []
  return [...plainReadings(file), ...temporalReadings(file), ...durations]
}

function plainReadings({ decimal, thousands }: DataFile): Reading[] {
  const marks = (['.', ','] as const).filter((mark) => (decimal ? mark === decimal : mark !== thousands))
  return [
    cast('(?i)true|false', 'BOOLEAN'),
    // A leading zero, or a plus before many digits, marks a code and not an amount.
    cast(String.raw`-?(0|[1-9]\d*)|\+[1-9]\d{0,5}`, 'BIGINT'),
    cast(String.raw`-?(0|[1-9]\d*)`, 'HUGEINT'),
    ...marks.flatMap((mark) => numberReadings(mark, thousands ?? GROUP_MARKS[mark])),
  ]
}

function numberReadings(mark: string, groupMarks: string): Reading[] {
  const group = `[${[...groupMarks].map((character) => `\\x{${character.codePointAt(0)?.toString(16)}}`).join('')}]`
  // More digits than this would not survive in a DOUBLE.
  const digits = String.raw`0|[1-9]\d{0,14}`
  const grouped = String.raw`${digits}|[1-9]\d{0,2}(${group}\d{3}){1,4}`
  const real = (whole: string): string =>
    String.raw`(?i)([-−+]?(${whole})?[${mark}]\d+|[-−]?(${whole})|\+[1-9]\d{0,5})(e[-+]?\d+)?|nan|-?inf(inity)?`
  const amount = String.raw`(${grouped})[${mark}]\d+`
  const ungrouped = [...groupMarks].reduce((text, character) => `replace(${text}, ${literal(character)}, '')`, 'cell')
  const plain = `replace(replace(${ungrouped}, '${mark}', '.'), '−', '-')`
  return [
    cast(`[-−]?(${grouped})`, 'BIGINT', plain),
    // The usual case, which needs no replacing.
    ...(mark === '.' ? [cast(real(digits), 'DOUBLE')] : []),
    cast(real(grouped), 'DOUBLE', plain),
    // Accountants write a negative amount as (3.75) or 3.75-.
    cast(
      String.raw`${real(grouped)}|\(${amount}\)|${amount}-`,
      'DOUBLE',
      String.raw`regexp_replace(${plain}, '^\((.*)\)$|^(.*)-$', '-\1\2')`,
    ),
  ].map((reading) => ({ ...reading, assumes: { option: 'decimal', value: mark } }))
}

function temporalReadings({ dateFormat }: DataFile): Reading[] {
  const clock = (digits: number): string => String.raw`\d\d?:\d\d(:\d\d(\.\d{1,${digits}})?)?`
  const iso = [
    cast(ISO_DATE, 'DATE'),
    cast(`${ISO_DATE}([ T]${clock(6)})?`, 'TIMESTAMP'),
    cast(`${ISO_DATE}([ T]${clock(9)})?`, 'TIMESTAMP_NS'),
    cast(`${ISO_DATE}[ T]${clock(6)}${ISO_ZONE}`, 'TIMESTAMPTZ'),
    cast(String.raw`\d\d:\d\d:\d\d(\.\d{1,6})?`, 'TIME'),
  ]
  if (dateFormat) return iso
  const numeric = [...'/.-'].flatMap((mark) => {
    const format = (parts: string): string => [...parts].map((part) => `%${part}`).join(mark)
    const long = String.raw`\d\d?[${mark}]\d\d?[${mark}]\d{4}`
    // With points, a shorter form is more likely a version number.
    const short = mark === '.' ? String.raw`\d\d\.\d\d\.\d\d` : String.raw`\d\d?${mark}\d\d?${mark}\d\d`
    return [
      ...['dmY', 'mdY'].flatMap((parts) => dateReadings(format(parts), long)),
      ...['dmy', 'mdy', 'ymd'].flatMap((parts) => dateReadings(format(parts), short)),
    ]
  })
  const named = ['%d %b %Y', '%d-%b-%Y', '%d %B %Y', '%b %d, %Y', '%B %d, %Y']
  return [...iso, ...numeric, ...named.flatMap((format) => dateReadings(format, String.raw`\w+[ -]\w+,?[ -]\d{4}`))]
}

/** The user's own format comes before all else, since `%Y%m%d` looks like a number. */
export function chosenDateReadings({ dateFormat }: DataFile): Reading[] {
  if (!dateFormat) return []
  if (/%-?[HIMScXT]/.test(dateFormat)) return [where('.*', `try_strptime(cell, ${literal(dateFormat)})`)]
  // %Y would also take the 26 of 01/02/26, as the year 26.
  const shape = dateFormat.includes('%Y') ? String.raw`.*\d{4}.*` : '.*'
  return dateReadings(dateFormat, shape).map(({ sql, value }) => ({ sql, value }))
}

function dateReadings(format: string, shape: string): Reading[] {
  const assumes = { option: 'dateFormat', value: format } as const
  const withClocks = CLOCKS.map((clock) => literal(format + clock)).join()
  return [
    { ...where(shape, `try_strptime(cell, ${literal(format)})::DATE`), assumes },
    { ...where(`${shape}( .+)?`, `try_strptime(cell, [${withClocks}])`), assumes },
  ]
}

function cast(pattern: string, type: string, text = 'cell'): Reading {
  return { ...where(pattern, `TRY_CAST(${text} AS ${type})`), isNumber: /INT$|DOUBLE/.test(type) }
}

function where(pattern: string, value: string): Reading {
  return { sql: `CASE WHEN regexp_full_match(cell, ${literal(pattern)}) THEN ${value} END`, value }
}
