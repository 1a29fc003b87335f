#!/usr/bin/env node
// Compares the function lists in dist with an engine's own catalog, and prints what a person must review.
//   node scripts/function-lists.mjs duckdb
//   node scripts/function-lists.mjs postgres postgres://user@host/database
import { realpathSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/** Built-ins that were reviewed and left off the lists. Each part says why. */
const anyOf = (...parts) => new RegExp(`^(${parts.join('|')})$`)

const DUCKDB_REFUSED = anyOf(
  'nextval|currval|setval|setseed|write_log', // changes or reads state
  'sleep_ms|pg_sleep', // sleeps
  'current_setting|getvariable|current_(query|query_id|connection_id|transaction_id)|txid_current', // the session
  'stats|vector_type|index_key|json_serialize_plan|get_block_size|format_type|in_search_path', // storage, or a name in a string
  'has_\\w+_privilege|(col|obj|shobj)_description|inet_\\w+|pg_\\w+', // catalogs
  '__\\w+|(icu_)?collate_\\w+|parse_duckdb_log_message', // internal
)

const DUCKDB_TABLE_REFUSED = anyOf(
  '(read|parquet|arrow)_\\w+|sniff_csv|glob', // files
  '(duckdb|pragma)_\\w+|which_secret|sql_auto_complete', // catalogs
  'query|query_table|json_execute_serialized_sql|histogram|histogram_values|seq_scan|summary', // a table by its name
  '(force_)?checkpoint|(en|dis)able_\\w+|truncate_duckdb_logs|\\w+_external_resource(_type)?', // changes state
  'check_peg_parser', // internal
)

// Left out: what SQL cannot call, and what serves an operator, a type, an index or an aggregate.
const POSTGRES_CALLABLE = `
  SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace
    AND NOT (proargtypes::oid[] || prorettype)
      && '{internal,cstring,cstring[],trigger,event_trigger,language_handler}'::regtype[]::oid[]
    AND coalesce(obj_description(oid, 'pg_proc'), '') !~
      '^(implementation of|I/O|aggregate (inverse )?(transition|final|combine)|less-equal-g|hash$|window RANGE|equal image)'`

const POSTGRES_UNARY = `
  SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace
    AND pronargs >= 1 AND pronargs - pronargdefaults <= 1 AND proargtypes[0] <> 'internal'::regtype`

// Window functions and ordered-set aggregates need a clause that `t.f` cannot have, and count reveals no value.
const POSTGRES_ON_ROWS = `${POSTGRES_UNARY}
  AND proargtypes[0] = ANY ('{"\\"any\\"",anyelement,anynonarray,anycompatible,anycompatiblenonarray,record}'::regtype[])
  AND prokind <> 'w' AND oid NOT IN (SELECT aggfnoid FROM pg_aggregate WHERE aggkind <> 'n') AND proname <> 'count'`

// Reading or writing a value of one of these types looks a name up in a catalog, and `x.regclass` is such a cast.
const POSTGRES_LOOK_UPS = `
  SELECT unnest(ARRAY[typname::text, typinput::text, typoutput::text]) FROM pg_type
  WHERE typnamespace = 'pg_catalog'::regnamespace AND typname ~ '^(reg(?!config|dictionary)|aclitem)'`

const missingFrom = (list, names) => [...new Set(names)].filter((name) => !list.has(name)).sort()

/** `namesOf` runs a query and gives its first column. Each list in the answer is empty when nothing needs review. */
export async function compareDuckdb(namesOf) {
  const { SAFE_FUNCTIONS, SAFE_TABLE_FUNCTIONS } = await import('../dist/sql/dialects/duckdb/safe-functions.js')
  const ofTypes = (types) =>
    namesOf(
      `SELECT lower(function_name) FROM duckdb_functions() WHERE function_name NOT LIKE '% %' AND function_type IN ${types}`,
    )
  const scalars = await ofTypes("('scalar', 'aggregate', 'window', 'macro')")
  const tables = await ofTypes("('table', 'table_macro')")
  return {
    'new, for SAFE_FUNCTIONS or DUCKDB_REFUSED': missingFrom(SAFE_FUNCTIONS, scalars).filter(
      (name) => !DUCKDB_REFUSED.test(name),
    ),
    'new, for SAFE_TABLE_FUNCTIONS or DUCKDB_TABLE_REFUSED': missingFrom(SAFE_TABLE_FUNCTIONS, tables).filter(
      (name) => !DUCKDB_TABLE_REFUSED.test(name),
    ),
    // The binder handles these two itself.
    'gone from the catalog': [
      ...missingFrom(new Set([...scalars, 'unnest', 'unlist']), SAFE_FUNCTIONS),
      ...missingFrom(new Set(tables), SAFE_TABLE_FUNCTIONS),
    ],
  }
}

export async function comparePostgres(namesOf) {
  const { ROW_FUNCTIONS, SAFE_FUNCTIONS } = await import('../dist/sql/dialects/postgres/safe-functions.js')
  const { UNSAFE_ATTRIBUTES } = await import('../dist/sql/dialects/postgres/unsafe-attributes.js')
  const { UNSAFE_FUNCTIONS } = await import('../dist/sql/dialects/postgres/unsafe-functions.js')
  const all = await namesOf("SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace")
  const unary = await namesOf(`${POSTGRES_UNARY} INTERSECT ${POSTGRES_CALLABLE}`)
  const unsafe = missingFrom(SAFE_FUNCTIONS, [...unary, ...(await namesOf(POSTGRES_LOOK_UPS))])
  return {
    'new, for SAFE_FUNCTIONS or UNSAFE_FUNCTIONS': missingFrom(SAFE_FUNCTIONS, await namesOf(POSTGRES_CALLABLE)).filter(
      (name) => !UNSAFE_FUNCTIONS.test(name),
    ),
    'add to UNSAFE_ATTRIBUTES': missingFrom(UNSAFE_ATTRIBUTES, unsafe),
    'add to ROW_FUNCTIONS': missingFrom(ROW_FUNCTIONS, await namesOf(POSTGRES_ON_ROWS)),
    'gone from the catalog': missingFrom(new Set(all), SAFE_FUNCTIONS),
  }
}

async function compare(dialect, url) {
  if (dialect === 'duckdb') {
    const { DuckDBInstance } = await import('@duckdb/node-api')
    const connection = await (await DuckDBInstance.create()).connect()
    return compareDuckdb(async (sql) => (await connection.runAndReadAll(sql)).getRows().flat())
  }
  if (dialect !== 'postgres' || !url) throw new Error('Usage: function-lists.mjs duckdb | postgres URL')
  const { default: pg } = await import('pg')
  const client = new pg.Client(url)
  await client.connect()
  const namesOf = async (text) => (await client.query({ text, rowMode: 'array' })).rows.flat()
  return comparePostgres(namesOf).finally(() => client.end())
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const differences = Object.entries(await compare(...process.argv.slice(2))).filter(([, names]) => names.length > 0)
  for (const [title, names] of differences) console.log(`${title}:\n  ${names.join(' ')}`)
  if (differences.length === 0) console.log('The lists match the catalog.')
  process.exitCode = differences.length > 0 ? 1 : 0
}
