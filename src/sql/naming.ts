import type { Dialect, Name, Namespace, ResolvedName } from '../core/names.js'
import { loadReader } from './load-reader.js'
import { displayIdentifier, displayName, identifierKey, parseName, quoteName, resolveName } from './names.js'
import type { SqlReader } from './reader.js'

const PRODUCT_NAMES = { bigquery: 'BigQuery', databricks: 'Databricks', duckdb: 'DuckDB', postgres: 'PostgreSQL' }

/** How one source spells and resolves names. */
export class Naming {
  constructor(
    readonly dialect: Dialect,
    readonly namespace: Namespace,
  ) {}

  resolve(name: Name): ResolvedName {
    return resolveName(this.dialect, name, this.namespace)
  }

  display(name: Name): string {
    return displayName(this.dialect, name, this.namespace)
  }

  displayColumn(column: string): string {
    return displayIdentifier(this.dialect, column)
  }

  columnKey(column: string): string {
    return identifierKey(this.dialect, column)
  }

  parse(text: string): Name | undefined {
    return parseName(this.dialect, text)
  }

  quote(name: Name): string {
    return quoteName(this.dialect, name)
  }

  get productName(): string {
    return PRODUCT_NAMES[this.dialect]
  }

  /** Which part of a name the product calls a database. */
  get databaseIs(): keyof Namespace {
    return this.dialect === 'databricks' ? 'schema' : 'catalog'
  }

  loadReader(): Promise<SqlReader> {
    return loadReader(this.dialect)
  }
}
