import { accessSync, constants, readdirSync, realpathSync, type Stats, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { ConfigError, messageOf } from '../../core/errors.js'
import { foldAscii } from '../../core/names.js'
import type { FileEntry } from './options.js'

const FORMATS = {
  csv: /\.(csv|tsv|tab|txt)(\.gz|\.zst)?$/i,
  json: /\.(json|jsonl|ndjson)(\.gz|\.zst)?$/i,
  parquet: /\.(parquet|pq)$/i,
  duckdb: /\.(duckdb|ddb|db)$/i,
}
type Format = keyof typeof FORMATS

export interface DataFile extends FileEntry {
  /** The path as it was given, for messages. `path` is the real one. */
  label: string
  format: Format
  table: string
}

/** Expands folders and names the tables. Throws a `ConfigError` for a problem that shows without reading a file. */
export function findDataFiles(entries: readonly (string | FileEntry)[]): DataFile[] {
  const files = entries.flatMap((entry) => filesOf(typeof entry === 'string' ? { path: entry } : entry))
  const owners = new Map<string, DataFile>()
  for (const file of files.filter(({ format }) => format !== 'duckdb')) {
    const owner = owners.get(foldAscii(file.table))
    if (owner) {
      throw new ConfigError(
        `${owner.label} and ${file.label} both give the table ${file.table}; rename one with ${setting('table')}`,
      )
    }
    owners.set(foldAscii(file.table), file)
  }
  return files
}

export function dataFile(entry: FileEntry, format: Format): DataFile {
  const stats = inspect(entry.path)
  if (stats.isDirectory()) throw new ConfigError(`${entry.path}: a folder, and a table is read from one file`)
  if (!stats.isFile()) throw new ConfigError(`${entry.path}: not a regular file`)
  if (stats.size === 0) throw new ConfigError(`${entry.path}: the file is empty`)
  const stem = basename(entry.path).replace(FORMATS[format], '').normalize()
  const table = entry.table ?? (stem.replace(/[^\p{L}\p{M}\p{N}_]/gu, '_') || '_')
  return { ...entry, path: realpathSync(entry.path), label: entry.path, format, table }
}

/** How a message names an option of a file, for the config and for the command. */
export function setting(key: keyof FileEntry, value?: string | number): string {
  const flag = `--${key.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`
  if (value === undefined) return `the option ${key} (${flag})`
  const quoted = typeof value === 'number' ? value : `'${value}'`
  return `${key}: ${quoted} (${flag} ${quoted})`
}

function filesOf(entry: FileEntry): DataFile[] {
  if (inspect(entry.path).isDirectory()) return filesInFolder(entry)
  const format = formatOf(entry.path) ?? (entry.delimiter ? 'csv' : undefined)
  if (format) return [dataFile(entry, format)]
  throw new ConfigError(
    `${entry.path}: not named as a CSV, TSV, Parquet, JSON or DuckDB file; save it as one, or read it as delimited text with ${setting('delimiter')}`,
  )
}

function filesInFolder(folder: FileEntry): DataFile[] {
  const files = readdirSync(folder.path)
    // Hidden files, editors' lock files, notes and other programs' databases are not data.
    .filter((name) => !/^(\.|~\$)|\.(txt|db)$/i.test(name))
    .sort()
    .flatMap((name) => {
      const [path, format] = [join(folder.path, name), formatOf(name)]
      return format ? [dataFile({ ...folder, path }, format)] : []
    })
  if (files.length === 0) throw new ConfigError(`${folder.path}: the folder has no CSV, TSV, Parquet or JSON file`)
  return files
}

function formatOf(path: string): Format | undefined {
  return (Object.keys(FORMATS) as Format[]).find((format) => FORMATS[format].test(path))
}

function inspect(path: string): Stats {
  try {
    accessSync(path, constants.R_OK)
    return statSync(path)
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT'
    throw new ConfigError(`${path}: ${isMissing ? 'no such file' : messageOf(error)}`)
  }
}
