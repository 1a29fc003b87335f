import type { Facts } from '../../core/facts.js'
import { foldAscii, type Name, type Namespace, type ResolvedName, sameName } from '../../core/names.js'
import type { SqlDialect } from '../dialect.js'
import { unsupported } from '../rejections.js'
import type { FromTable, Statement } from '../tree.js'
import { Findings, type FoundTable } from './findings.js'
import { readQuery } from './queries.js'

/** Finds the tables, columns and functions that a read touches. May throw a `RejectedSql`. */
export function analyze(statement: Statement, dialect: SqlDialect, namespace: Namespace): Facts {
  const { kind, query, listings = [], printsColumns } = statement
  const findings = new Findings(dialect, namespace)
  if (query) readQuery({ findings, entries: [], sure: 'nothing' }, query)
  if (printsColumns) for (const { wideUses } of findings.tables) wideUses.push({ construct: printsColumns, except: [] })
  return {
    kind,
    tables: findings.tables.map((table) => ({ ...table, columns: [...table.columns] })),
    functions: findings.functions,
    pathColumns: [...findings.pathColumns],
    listings: [...listings, ...findings.listings].map((schema) => resolveListing(dialect, schema, namespace)),
  }
}

/** The same tables by their place in the tree, as they are used by all but the `ignored` parts of the statement. */
export function tablesByNode(
  { query }: Statement,
  dialect: SqlDialect,
  namespace: Namespace,
  ignored?: ReadonlySet<object>,
): Map<FromTable, FoundTable> {
  const findings = new Findings(dialect, namespace, ignored)
  if (query) readQuery({ findings, entries: [], sure: 'nothing' }, query)
  return new Map(Array.from(findings.nodes, ([table, node]) => [node, table]))
}

function resolveListing(dialect: SqlDialect, schema: Name, namespace: Namespace): ResolvedName {
  if (dialect.scope.listsWholeCatalog && sameName(schema.map(foldAscii), [foldAscii(namespace.catalog ?? '')])) {
    throw unsupported('SHOW TABLES of a whole catalog may name tables that are not allowed.', 'Use list_tables.')
  }
  return dialect.names.resolve([...schema, '*'], namespace)
}
