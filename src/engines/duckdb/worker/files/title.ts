import { ConfigError } from '../../../../core/errors.js'
import { pathLiteral, type Session } from '../session.js'

export const MAX_LINE_BYTES = 8_000_000
const MOST_LINES = 10

/** The first line does not fit the rest as a header, so it may be a title. */
export class PossibleTitle extends ConfigError {
  constructor(
    message: string,
    readonly delimiter: string,
  ) {
    super(message)
  }
}

export interface Title {
  lines: number
  /** One line and then an empty one, which no table starts with. */
  isSetApart: boolean
}

export async function firstLines(session: Session, path: string, count: number): Promise<string[]> {
  const rows = await session.rows<{ line: string | null }>(
    `FROM read_csv(${pathLiteral(path)}, auto_detect = false, columns = {line: 'VARCHAR'}, delim = chr(1), quote = '',
      escape = '', header = false, strict_mode = false, hive_partitioning = false, max_line_size = ${MAX_LINE_BYTES})
    LIMIT ${count}`,
  )
  return rows.map(({ line }) => line ?? '')
}

/** The lines at the top that fill at most one cell each. */
export async function titleOf(session: Session, path: string, delimiter: string): Promise<Title | undefined> {
  const filledCells = (await firstLines(session, path, MOST_LINES + 1)).map(
    (line) =>
      line
        .replace(/"([^"]*)"/g, (_, quoted: string) => quoted.replaceAll(delimiter, ' '))
        .split(delimiter)
        .filter((cell) => cell.trim()).length,
  )
  const lines = filledCells.findIndex((count) => count > 1)
  if (lines < 1) return undefined
  return { lines, isSetApart: /^0*10+$/.test(filledCells.slice(0, lines).join('')) }
}
