import { DuckDBInstance } from '@duckdb/node-api'
import type { Parsed } from './syntax.js'

/** DuckDB's own parser, in an empty database that runs none of the text that it is given. */
export interface Parser {
  parse(sql: string): Promise<Parsed>
  isSetting(name: string): Promise<boolean>
}

const SERIALIZE = 'SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)'
const FIND_SETTING = 'SELECT 1 FROM duckdb_settings() WHERE lower(name) = $1 OR list_contains(aliases, $1)'

export async function openParser(): Promise<Parser> {
  const instance = await DuckDBInstance.create(':memory:', {
    threads: '1',
    enable_external_access: 'false',
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
  })
  const connection = await instance.connect()
  const serialize = await connection.prepare(SERIALIZE)

  // A connection serves one call at a time.
  let last: Promise<unknown> = Promise.resolve()
  const inTurn = <T>(work: () => Promise<T>): Promise<T> => {
    const result = last.then(work, work)
    last = result
    return result
  }

  return {
    parse: (sql) =>
      inTurn(async () => {
        serialize.bindVarchar(1, sql)
        const result = await serialize.run()
        return JSON.parse(String(result.getChunk(0).getColumnVector(0).getItem(0)))
      }),
    isSetting: (name) => inTurn(async () => (await connection.run(FIND_SETTING, [name])).rowCount > 0),
  }
}
