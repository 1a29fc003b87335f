import type { Dialect } from '../core/names.js'
import type { SqlReader } from './reader.js'

const FRONT_ENDS: Record<Dialect, () => Promise<{ loadReader(): Promise<SqlReader> }>> = {
  bigquery: () => import('./dialects/bigquery/reader.js'),
  databricks: () => import('./dialects/databricks/reader.js'),
  duckdb: () => import('./dialects/duckdb/reader.js'),
  postgres: () => import('./dialects/postgres/reader.js'),
}

/** Loads that dialect's parser and no other. */
export async function loadReader(dialect: Dialect): Promise<SqlReader> {
  return (await FRONT_ENDS[dialect]()).loadReader()
}
