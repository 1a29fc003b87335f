import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { ConfigError } from '../../../../core/errors.js'
import { foldWidely } from '../../../../core/names.js'
import { nearest } from '../../../../core/nearest.js'
import { type DataFile, setting } from '../../data-files.js'
import type { StoredData, WorkerSettings } from '../../protocol.js'
import { startDuckdb } from '../database.js'
import { fileError } from '../errors.js'
import { identifier, literal, pathLiteral, type Session } from '../session.js'
import { loadCsv } from './csv-table.js'
import { loadJson } from './json-table.js'

/** Parses the files once, into a database in the private folder that every later worker opens. */
export async function loadFiles(
  files: DataFile[],
  settings: WorkerSettings,
  onProgress: (message: string) => void,
): Promise<StoredData> {
  const { instance, session } = await startDuckdb(settings)
  const warnings: string[] = []
  const stored: StoredData = { database: join(settings.folder, 'store'), catalog: 'files', parquet: [], warnings }
  const loadEach = async (chosen: DataFile[], load: (file: DataFile) => Promise<unknown>): Promise<void> => {
    for (const file of chosen) {
      onProgress(`Loading ${file.label}`)
      await load(file).catch((error) => Promise.reject(fileError(file, error)))
    }
  }
  const ofFormat = (format: DataFile['format']): DataFile[] => files.filter((file) => file.format === format)

  await session.run(`ATTACH ${literal(stored.database)} AS queryward_store; USE queryward_store`)
  const copy = join(settings.folder, 'recoded')
  await loadEach(ofFormat('csv'), async (file) => warnings.push(...(await loadCsv(session, file, copy))))
  await loadEach(ofFormat('json'), (file) => loadJson(session, file, copy))
  await loadEach(ofFormat('duckdb'), async ({ path, label }) => {
    stored.label = label
    await session.run(`ATTACH ${literal(path)} AS queryward_input (TYPE duckdb, READ_ONLY);
      COPY FROM DATABASE queryward_input TO queryward_store; DETACH queryward_input`)
  })
  await loadEach(ofFormat('xlsx'), async (file) => {
    const { loadWorkbook } = await import('./workbook-tables.js')
    warnings.push(...(await loadWorkbook(session, file, copy, ofFormat('parquet'))))
  })
  for (const path of [copy, `${copy}.sheet`]) rmSync(path, { force: true })
  await requireTextColumns(session, files)
  if (ofFormat('parquet').length > 0) {
    stored.outline = join(settings.folder, 'outline')
    await session.run(`ATTACH ${literal(stored.outline)} AS queryward_outline;
      COPY FROM DATABASE queryward_store TO queryward_outline (SCHEMA)`)
    await loadEach(ofFormat('parquet'), (file) => linkParquet(session, file))
    stored.parquet = ofFormat('parquet').map(({ table, path }) => ({ table, path }))
  }
  await session.run('CHECKPOINT queryward_store')
  session.connection.closeSync()
  instance.closeSync()
  return stored
}

/** Flags and a folder's options hold for several files, so a name need only be in one of them. */
async function requireTextColumns(session: Session, files: DataFile[]): Promise<void> {
  const wanted = files.flatMap(({ text = [], label }) => text.map((name) => ({ name: String(name), label })))
  if (wanted.length === 0) return
  const found = await session.rows<{ name: string }>(
    "SELECT DISTINCT column_name AS name FROM duckdb_columns() WHERE database_name = 'queryward_store' AND NOT internal",
  )
  const names = found.map(({ name }) => name)
  const missing = wanted.find(({ name }) => !names.some((one) => foldWidely(one) === foldWidely(name)))
  if (!missing) return
  const meant = nearest(missing.name, names, 1).map((name) => `; did you mean "${name}"?`)
  throw new ConfigError(`${missing.label}: has no column "${missing.name}" for ${setting('text')}${meant}`)
}

function linkParquet(session: Session, { table, path }: DataFile): Promise<void> {
  const rows = `FROM read_parquet(${pathLiteral(path)}, hive_partitioning = false)`
  return session.run(`CREATE VIEW ${identifier(table)} AS ${rows};
    CREATE TABLE queryward_outline.main.${identifier(table)} AS ${rows} LIMIT 0`)
}
