import { ConfigError } from '../../../../core/errors.js'
import { type DataFile, setting } from '../../data-files.js'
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
  /** Labels and values run right up to the wider line, so they may be a table that has one damaged row. */
  isInDoubt: boolean
}

export async function firstLines(session: Session, path: string, count: number): Promise<string[]> {
  const rows = await session.rows<{ line: string | null }>(
    `FROM read_csv(${pathLiteral(path)}, auto_detect = false, columns = {line: 'VARCHAR'}, delim = chr(1), quote = '',
      escape = '', header = false, strict_mode = false, hive_partitioning = false, max_line_size = ${MAX_LINE_BYTES})
    LIMIT ${count}`,
  )
  return rows.map(({ line }) => line ?? '')
}

/** The filled cells of each of the first lines. */
async function firstCells(session: Session, path: string, delimiter: string): Promise<string[][]> {
  return (await firstLines(session, path, 2 * MOST_LINES)).map((line) =>
    line
      .replace(/"([^"]*)"/g, (_, quoted: string) => quoted.replaceAll(delimiter, ' '))
      .split(delimiter)
      .filter((cell) => cell.trim()),
  )
}

/** What may stand above the header: the lines that fill at most one cell each, or else those that fill at most two. */
export async function titlesOf(session: Session, path: string, delimiter: string): Promise<Title[]> {
  const widths = (await firstCells(session, path, delimiter)).map(({ length }) => length)
  const lengths = new Set([1, 2].map((most) => widths.findIndex((width) => width > most)))
  return [...lengths]
    .filter((lines) => lines > 0 && lines <= MOST_LINES)
    .map((lines) => {
      const above = widths.slice(0, lines).join('')
      return { lines, isSetApart: /^0*10+$/.test(above), isInDoubt: above.includes('2') && !above.endsWith('0') }
    })
}

/** Above a table of two columns, labels and values look like its rows. An empty line and then a header give them away. */
export async function refusePreamble(session: Session, file: DataFile, delimiter: string): Promise<void> {
  const kindOf = ([first, second]: string[]): string =>
    first ? (/^\P{L}*\d\P{L}*$/u.test(second ?? '') ? 'n' : 't') : '_'
  const kinds = (await firstCells(session, file.path, delimiter)).map(kindOf).join('')
  const [, above] = /^(_*[tn].*_)tn[n_]*$/.exec(kinds) ?? []
  if (above)
    throw new ConfigError(
      `${file.label}: line ${above.length + 1} looks like a header; ${preambleAdvice(above.length)}, or keep every line with ${setting('skip', 0)}`,
    )
}

export function preambleAdvice(lines: number): string {
  return `pass over labels and values above the header with ${setting('skip', lines)}`
}
