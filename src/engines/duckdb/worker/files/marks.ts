// What people write around a value, or in its place: a currency, a per cent sign, or a mark such as N/A.
import { literal, type Session } from '../session.js'
import { cellOf, type TextColumn } from './staged.js'

const ROWS_SEARCHED = 10_000
const MISSING = String.raw`(?i)n[/.]?a\.?|null|none|\\N|#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE)!)|[-–—.:?]{1,3}|[(\[][a-z]{1,2}[)\]]`
const CODES = 'AUD|BRL|CAD|CHF|CNY|DKK|EUR|GBP|INR|JPY|MXN|NOK|NZD|PLN|SEK|USD|ZAR'
const CURRENCY = String.raw`[A-Z]{0,2}\$|\p{Sc}|kr\.?|zł|Kč|円|元`
const SPACE = String.raw`[\s\x{a0}\x{202f}]*`
const NUMBER = String.raw`[-−+(]?[\d.,'’\s\x{a0}\x{202f}]+\)?`
/** A code needs a space before its number, because `EUR-100` and `CAD100` are more likely names. */
const WITH_UNIT = String.raw`^[-−+(]?(?:(${CURRENCY})|(${CODES})[\s\x{a0}])${SPACE}${NUMBER}$|^${NUMBER}(${CURRENCY}|${CODES}|%)\)?$`
/** Where these are the currency, `1,200` is no fraction. */
const WITH_DECIMAL_POINT = /^(US)?\$$|^[£¥₹円元]$/

export interface MarkedColumn extends TextColumn {
  unit?: string
  decimal?: '.'
}

/**
 * The column with its marks taken off, or `undefined` if it surely holds no amounts or dates. Only the unit that it starts
 * with is taken off, so a column that mixes dollars and euros stays text.
 */
export async function withoutMarks(session: Session, { name }: TextColumn): Promise<MarkedColumn | undefined> {
  const { first, unit, hasPlain } = await session.row<{ first: string | null; unit: string; hasPlain: boolean }>(
    String.raw`SELECT first(cell) AS first, bool_or(NOT starts_with(cell, '(')) AS "hasPlain",
      coalesce(regexp_replace(first(cell) FILTER (regexp_matches(cell, $1)), $1, '\1\2\3'), '') AS unit
    FROM (SELECT ${cellOf(name)} AS cell FROM staged LIMIT ${ROWS_SEARCHED}) WHERE NOT regexp_full_match(cell, $2)`,
    [WITH_UNIT, MISSING],
  )
  if (first && !/\d|^(true|false)$|^\W*\p{Sc}/iu.test(first)) return undefined
  const bare = (cell: string): string => {
    const text = unit ? withoutUnit(cell, unit) : cell
    // Accountants write a negative amount as (200). A column of nothing else is more likely the numbers of a list.
    return unit || hasPlain ? String.raw`regexp_replace(${text}, '^\((\d.*)\)$', '-\1')` : text
  }
  return {
    name,
    unit,
    decimal: WITH_DECIMAL_POINT.test(unit) ? '.' : undefined,
    clean: (cell) => `nullif(regexp_replace(${bare(cell)}, ${literal(`^(?:${MISSING})$`)}, ''), '')`,
  }
}

function withoutUnit(cell: string, unit: string): string {
  const quoted = String.raw`\Q${unit}\E`
  const around = String.raw`^([-−+(]?)${quoted}${SPACE}|${SPACE}${quoted}(\)?)$`
  const bare = String.raw`regexp_replace(${cell}, ${literal(around)}, '\1\2')`
  // Among percentages a plain 0.5 could be half of one or fifty, so it is made to fit no reading.
  if (unit === '%') return `if(regexp_matches(${cell}, '^[^%]*[1-9][^%]*$'), 'in doubt', ${bare})`
  // The accounting format shows zero as a dash beside the currency.
  return `if(${bare} = '-' AND ${cell} <> '-', '0', ${bare})`
}

/** For the column's comment. It quotes no cell, which might be in a row that the caller may not see. */
export function noteOn({ unit }: MarkedColumn): string {
  if (unit === '%') return 'In per cent: 9.5% is 9.5.'
  return unit ? `In ${unit}.` : 'Marks such as N/A are read as NULL.'
}
