import { type Dialect, foldAscii, foldWidely, type Name, type Namespace, type ResolvedName } from '../core/names.js'

const FILE_FORMATS = /^(avro|binaryfile|csv|delta|iceberg|jdbc|json|orc|parquet|text|xml|excel)$/
const FILE_ENDING =
  /\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro|arrow|db|ddb|duckdb|sqlite3?|vortex|lance|gz|zst)(\?.*)?$/
/** The start of a pipeline's id, a UUID. A date, as in `event_log_20260101_de`, does not match. */
const PIPELINE_ID = /[\da-f]{8}(?:[_-][\da-f]{4}){2}|\d{32}|(?=\d*[a-f])[\da-f]{8}/
/** Matches the tables that hold the rows and the log of a materialized view or streaming table, without its masks. */
export const DATABRICKS_BACKING_TABLE = new RegExp(
  `__(?:materialization|apply_changes_storage)_[\\w-]*|event_log_(?:${PIPELINE_ID.source})[\\da-f_-]*`,
)
const IS_BACKING_TABLE = new RegExp(`^(?:${DATABRICKS_BACKING_TABLE.source})(?![a-z])`)
const PLAIN_WORD = /^[A-Za-z_][A-Za-z0-9_]*$/
const NAME_PART = /\s*(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|'([^']+)'|([^."`'\s]+))\s*(\.|$)/y

/** Reads a dotted name as a person types it in a policy or a tool argument. `undefined` if it is not one. */
export function parseName(dialect: Dialect, text: string): Name | undefined {
  const parts: string[] = []
  NAME_PART.lastIndex = 0
  for (let match = NAME_PART.exec(text); match; match = NAME_PART.exec(text)) {
    const [, doubleQuoted, backticked, singleQuoted, bare = '', separator] = match
    const quoted = doubleQuoted?.replaceAll('""', '"') ?? backticked?.replaceAll('``', '`') ?? singleQuoted
    parts.push(dialect === 'postgres' ? truncated(quoted ?? foldAscii(bare)) : (quoted ?? bare))
    if (!separator) return parts
  }
  return undefined
}

/** PostgreSQL keeps the whole characters that fit in 63 bytes. */
function truncated(identifier: string): string {
  return identifier.slice(0, new TextEncoder().encodeInto(identifier, new Uint8Array(63)).read)
}

/** Takes a name as the parser, the catalog or `parseName` gives it. Resolving a resolved name changes nothing. */
export function resolveName(dialect: Dialect, name: Name, namespace: Namespace): ResolvedName {
  return RESOLVERS[dialect](name, namespace)
}

const RESOLVERS: Record<Dialect, (name: Name, namespace: Namespace) => ResolvedName> = {
  bigquery(name, namespace) {
    // One pair of backticks may hold a whole path. A decorator picks a partition or a snapshot of the same table.
    const parts = name.flatMap(splitPath).map((part) => part.replace(/(?<=.)[$@].*$/s, ''))
    // Legacy SQL's `project:dataset.table`.
    if (parts.length === 2 && /^[^.]+:/.test(parts[0] ?? '')) parts.splice(0, 1, ...(parts[0] ?? '').split(':'))
    const catalogAt = parts.findIndex((part) => /^(information_schema|__[a-z_]+__)$/i.test(part))
    if (catalogAt < 0) return { parts: qualify(parts, namespace), kind: 'table' }
    const owner = qualify([...parts.slice(0, catalogAt), ''], namespace).slice(0, -1)
    return { parts: [...owner, ...parts.slice(catalogAt)], kind: 'system' }
  },

  databricks(name, namespace) {
    // `t@v1` and `t@20260101000000000` are earlier versions of the same table.
    const folded = name.map((part) => foldAscii(part).replace(/(?<=.)@(v\d+|\d{17})$/, ''))
    const [first = '', ...rest] = folded
    // A file format may also be given by its class.
    if (rest.length === 1 && (FILE_FORMATS.test(first) || first.includes('.')))
      return { parts: [first, ...name.slice(1)], kind: 'path' }
    if (name.some((part) => part.includes('/'))) return { parts: name, kind: 'path' }
    const parts = qualify(folded, foldNamespace(namespace))
    const isSystem =
      parts.at(-2) === 'information_schema' || (parts.length > 2 && parts[0] === 'system') || isBackingTable(parts)
    return { parts, kind: isSystem ? 'system' : 'table' }
  },

  duckdb(name, namespace) {
    const folded = name.map(foldAscii)
    const { catalog, schema } = foldNamespace(namespace)
    const [first = '', second = ''] = folded
    // DuckDB joins the parts of a name that is no table, and tries that as a file.
    const joined = name.join('.')
    const isFull = folded.length === 3 && first === catalog
    if (/[/\\]/.test(joined) || (!isFull && FILE_ENDING.test(foldAscii(joined))))
      return { parts: [joined], kind: 'path' }
    const inBuiltInCatalog = folded.length > 1 && /^(system|temp)$/.test(first)
    const startsAtCatalog = folded.length === 2 && (first === catalog || inBuiltInCatalog) && schema !== undefined
    const parts = startsAtCatalog ? [first, schema, second] : qualify(folded, { catalog, schema })
    const owner = parts.at(-2) ?? 'main'
    const isSystem =
      /^(information_schema|pg_catalog)$/.test(owner) ||
      inBuiltInCatalog ||
      ((owner === 'main' || owner === schema) && /^(duckdb|sqlite|pragma|pg)_/.test(parts.at(-1) ?? ''))
    return { parts, kind: isSystem ? 'system' : 'table' }
  },

  postgres(name, namespace) {
    // pg_catalog is searched first, and all its relations start with pg_.
    const inCatalog = name.length === 1 && name[0]?.startsWith('pg_')
    const parts = qualify(inCatalog ? ['pg_catalog', ...name] : name, namespace)
    const isSystem = /^(information_schema$|pg_)/.test(parts.at(-2) ?? '') || /^pg_/.test(parts.at(-1) ?? '')
    return { parts, kind: isSystem ? 'system' : 'table' }
  },
}

export function isBackingTable(name: Name): boolean {
  const folded = name.map(foldWidely)
  return folded[0] === '__databricks_internal' || IS_BACKING_TABLE.test(folded.at(-1) ?? '')
}

/** The dots before a colon belong to a project, as in `example.com:project`. */
function splitPath(path: string): string[] {
  const domainEnd = path.lastIndexOf(':') + 1
  const [first = '', ...rest] = path.slice(domainEnd).split('.')
  return [path.slice(0, domainEnd) + first, ...rest]
}

function qualify(name: Name, { catalog, schema }: Namespace): Name {
  const inSchema = name.length === 1 && schema !== undefined ? [schema, ...name] : name
  return inSchema.length === 2 && catalog !== undefined ? [catalog, ...inSchema] : inSchema
}

function foldNamespace({ catalog, schema }: Namespace): Namespace {
  return { catalog: catalog && foldAscii(catalog), schema: schema && foldAscii(schema) }
}

/** Equal for two identifiers only if the engine surely takes them for the same. PostgreSQL's parser has folded. */
export function identifierKey(dialect: Dialect, identifier: string): string {
  return dialect === 'postgres' ? identifier : foldAscii(identifier)
}

export function quoteIdentifier(dialect: Dialect, identifier: string): string {
  if (dialect === 'bigquery') return `\`${identifier.replace(/[\\`]/g, '\\$&')}\``
  if (dialect === 'databricks') return `\`${identifier.replaceAll('`', '``')}\``
  return `"${identifier.replaceAll('"', '""')}"`
}

export function quoteName(dialect: Dialect, name: Name): string {
  return name.map((part) => quoteIdentifier(dialect, part)).join('.')
}

/** Quoted only where the spelling needs it. */
export function displayIdentifier(dialect: Dialect, identifier: string): string {
  const word = (dialect === 'bigquery' ? identifier.replaceAll('-', '_') : identifier).replace(/\*$/, '_')
  const isPlain = PLAIN_WORD.test(word) && (dialect !== 'postgres' || word === foldAscii(word))
  return isPlain ? identifier : quoteIdentifier(dialect, identifier)
}

/** A resolved name for results, hints and the audit log: without the default catalog, and without DuckDB's `main`. */
export function displayName(dialect: Dialect, name: Name, namespace: Namespace): string {
  const [catalog, schema] = resolveName(dialect, ['t'], { ...namespace, schema: namespace.schema ?? 's' }).parts
  const isLocal = name.length > 2 && namespace.catalog !== undefined && name[0] === catalog
  const omitted = isLocal ? (dialect === 'duckdb' && name[1] === schema ? 2 : 1) : 0
  return name
    .slice(omitted)
    .map((part) => displayIdentifier(dialect, part))
    .join('.')
}
