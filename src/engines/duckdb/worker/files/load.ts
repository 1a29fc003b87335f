import { rmSync } from 'node:fs'
import { join } from 'node:path'
import type { DataFile } from '../../data-files.js'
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
  const stored: StoredData = { database: join(settings.folder, 'store'), catalog: 'files', parquet: [] }
  const loadEach = async (chosen: DataFile[], load: (file: DataFile) => Promise<void>): Promise<void> => {
    for (const file of chosen) {
      onProgress(`Loading ${file.label}`)
      await load(file).catch((error) => Promise.reject(fileError(file, error)))
    }
  }
  const ofFormat = (format: DataFile['format']): DataFile[] => files.filter((file) => file.format === format)

  await session.run(`ATTACH ${literal(stored.database)} AS queryward_store; USE queryward_store`)
  const copy = join(settings.folder, 'recoded')
  await loadEach(ofFormat('csv'), (file) => loadCsv(session, file, copy))
  await loadEach(ofFormat('json'), (file) => loadJson(session, file, copy))
  rmSync(copy, { force: true })
  await loadEach(ofFormat('duckdb'), async ({ path, label }) => {
    stored.label = label
    await session.run(`ATTACH ${literal(path)} AS queryward_input (TYPE duckdb, READ_ONLY);
      COPY FROM DATABASE queryward_input TO queryward_store; DETACH queryward_input`)
  })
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

function linkParquet(session: Session, { table, path }: DataFile): Promise<void> {
  const rows = `FROM read_parquet(${pathLiteral(path)}, hive_partitioning = false)`
  return session.run(`CREATE VIEW ${identifier(table)} AS ${rows};
    CREATE TABLE queryward_outline.main.${identifier(table)} AS ${rows} LIMIT 0`)
}
