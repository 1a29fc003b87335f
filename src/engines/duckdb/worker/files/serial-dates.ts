import { ConfigError } from '../../../../core/errors.js'
import { snakeCase } from '../../../../core/names.js'
import type { DataFile } from '../../data-files.js'
import type { Session } from '../session.js'
import type { MarkedColumn } from './marks.js'
import type { Reading } from './readings.js'
import { firstCell, type TextColumn } from './staged.js'

const NAMES_A_DATE =
  /(^|_)(dates?|datum|fecha|datetime|timestamp|birthday|dob)(_|$)|^(day|week|month|created|updated|modified)$|(^|_)(at|on)$/
const NAMES_A_NUMBER = /(^|_)to_date(_|$)|_(id|key|sk|count)$/
/** Days since 1899-12-30, from 1927 to 2064. */
const SERIALS = '10000 AND 60000'

/** A spreadsheet saves a date whose cell has no format as a count of days, which nothing tells from a number. */
export async function withSerialDates(session: Session, file: DataFile, columns: TextColumn[]): Promise<TextColumn[]> {
  if (file.serialDates === false) return columns
  const settled: TextColumn[] = []
  for (const column of columns) {
    const reading = await serialReading(session, column)
    if (reading && !file.serialDates) {
      throw new ConfigError(
        `${file.label}: "${await firstCell(session, column, 'true')}" in the column ${column.name} may be a spreadsheet's number for a date; set serialDates: true (--serial-dates) if it is, or serialDates: false (--no-serial-dates)`,
      )
    }
    settled.push(reading ? { ...column, reading } : column)
  }
  return settled
}

async function serialReading(session: Session, column: MarkedColumn): Promise<Reading | undefined> {
  const { name, reading, unit } = column
  const words = snakeCase(name)
  if (!reading || unit || !NAMES_A_DATE.test(words) || NAMES_A_NUMBER.test(words)) return undefined
  const days = `TRY_CAST((${reading.value})::VARCHAR AS DOUBLE)`
  if (await firstCell(session, column, `(${days} BETWEEN ${SERIALS}) IS NOT TRUE`)) return undefined
  const value = (await firstCell(session, column, `${days} % 1 <> 0`))
    ? `TIMESTAMP '1899-12-30' + to_seconds(round(${days} * 86400))`
    : `DATE '1899-12-30' + ${days}::INTEGER`
  return { sql: value, value }
}
