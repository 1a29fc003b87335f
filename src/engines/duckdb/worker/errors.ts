import { ConfigError, EngineError, type EngineErrorDetail, messageOf } from '../../../core/errors.js'
import type { Name } from '../../../core/names.js'
import { setting } from '../data-files.js'
import type { StoredData, WorkerError } from '../protocol.js'

const MAX_MESSAGE_LENGTH = 2000
const KIND = /^([\w ]+?) Error: /
const SUGGESTION = /\s*(?:Did you mean|Candidate (?:bindings|tables|entries|keys)).*$/is
const SUGGESTS_COLUMNS = /Candidate bindings|Did you mean.*column/i
const MISSING_TABLE = /(?:Table|View) with name "?(.+?)"? does not exist/
const QUOTED_QUERY = /\n+LINE \d+:.*$/s

const TEXT_COLUMN_HINT =
  'A column of a file is text unless all its values are numbers, or all are dates. Its comment in get_table_info names a value that is not. TRY_CAST turns such values into NULL.'

/** What the parent is told. `undefined` after an error that leaves DuckDB unusable, so that the worker must end. */
export function workerErrorOf(error: unknown, stored: StoredData | undefined, folder: string): WorkerError | undefined {
  if (error instanceof EngineError) return { code: error.code, message: error.message, detail: error.detail }
  if (error instanceof ConfigError || !stored) return { code: 'unavailable', message: messageOf(error), detail: {} }

  const text = messageOf(error).replace(/^Failed to [a-z ]+: (?=[A-Z][\w ]+ Error)/, '')
  const kind = KIND.exec(text)?.[1]?.toLowerCase()
  const detail: EngineErrorDetail = { outcome: /^(parser|binder|catalog)$/.test(kind ?? '') ? 'not_run' : 'stopped' }
  if (kind === 'fatal') return undefined
  if (kind === 'out of memory') return { code: 'resource_limit', message: 'DuckDB ran out of memory.', detail }
  if (kind === 'permission' && stored.parquet.some(({ path }) => text.includes(path)))
    return { code: 'unavailable', message: 'The file behind a table has been moved or removed.', detail }
  if (kind === 'permission')
    return {
      code: 'access_denied',
      message: 'The query needs a file outside the database, and may not open one.',
      detail,
    }

  const whole = text.replace(QUOTED_QUERY, '').replace(/\s+Stack Trace:.*$/s, '')
  const paths = [stored.database, ...stored.parquet.map(({ path }) => path), folder]
  const message = paths.reduce((rest, path) => rest.replaceAll(path, '<file>'), whole.replace(SUGGESTION, ''))
  if (stored.label === undefined && /^(binder|conversion)$/.test(kind ?? '') && /VARCHAR|convert string/.test(message))
    detail.hint = TEXT_COLUMN_HINT
  return {
    code: kind === 'io' ? 'unavailable' : 'invalid_query',
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    detail: { ...detail, ...namesIn(whole) },
  }
}

function namesIn(message: string): EngineErrorDetail {
  const suggestion = SUGGESTION.exec(message)?.[0] ?? ''
  const suggested: Name[] = [...suggestion.matchAll(/"([^"]+)"/g)].map(([, name = '']) => name.split('.'))
  const missing = MISSING_TABLE.exec(message)?.[1]
  if (missing) return { mentionedTables: [missing.split('.')], suggestedTables: suggested }
  return SUGGESTS_COLUMNS.test(suggestion) ? { suggestedColumns: suggested.map((name) => name.at(-1) as string) } : {}
}

/** One line that names the file and the cause. */
export function fileError({ label, path }: { label: string; path: string }, error: unknown): ConfigError {
  if (error instanceof ConfigError) return error
  const [first = ''] = messageOf(error)
    .replace(/ in file ".*?",/, '')
    .replaceAll(path, label)
    .split('\n')
  if (/Could not set lock|being used by another process/.test(first))
    return new ConfigError(
      `${label}: the database is locked by a program that has it open for writing; close that first`,
    )
  if (first.endsWith('already exists!'))
    return new ConfigError(
      `${label}: ${first.replace(KIND, '')} Two files give it; rename one with ${setting('table')}`,
    )
  if (first.startsWith('Out of Memory'))
    return new ConfigError(`${label}: too little memory to load it; raise the option memory`)
  return new ConfigError(`${label}: cannot be read: ${first.replace(KIND, '')}`)
}
