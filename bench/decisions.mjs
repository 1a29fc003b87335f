// What a whole decision costs against the bare parse, and how that grows with the length of the SQL.
// Usage: npm run build && node bench/decisions.mjs [folder]
// The folder holds <dialect>.jsonl with one {"sql": …} a line. Without one, a few test cases are used, which give only a rough figure.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseSync } from 'libpg-query'
import { decide } from '../dist/core/decide.js'
import { DIALECTS } from '../dist/core/names.js'
import { compilePolicy } from '../dist/policy/compile.js'
import { policyOptions } from '../dist/policy/options.js'
import { GRAMMAR as BIGQUERY } from '../dist/sql/dialects/bigquery/reader.js'
import { GRAMMAR as DATABRICKS } from '../dist/sql/dialects/databricks/reader.js'
import { openParser } from '../dist/sql/dialects/duckdb/parser.js'
import { SQL_DIALECTS } from '../dist/sql/dialects/index.js'
import { tokenize } from '../dist/sql/lexer/tokenize.js'
import { Naming } from '../dist/sql/naming.js'
import { Cursor } from '../dist/sql/parser/cursor.js'

const [folder] = process.argv.slice(2)
const POLICY = policyOptions.parse({ tables: ['*'], denyColumns: ['shop.customers.email'] })
const WARM_UP_ROUNDS = 10
const BYTES_A_SIZE = 700_000
const SIZES = [100, 1000, 4000]

const ownParse = (grammar) => (sql) => grammar.readStatement(new Cursor(sql, tokenize(grammar.dialect, sql), grammar))
const BARE_PARSE = {
  bigquery: ownParse(BIGQUERY),
  databricks: ownParse(DATABRICKS),
  duckdb: (await openParser()).parse,
  postgres: parseSync,
}

const quantile = (numbers, share) => numbers.toSorted((one, other) => one - other)[Math.floor(numbers.length * share)]
const round = (number) => Number(number.toPrecision(3))

function queriesOf(dialect) {
  const file = folder ? join(folder, `${dialect}.jsonl`) : new URL('../test/fixtures/decisions.jsonl', import.meta.url)
  if (!existsSync(file)) throw new Error(`There is no ${file}.`)
  const lines = readFileSync(file, 'utf8').trim().split('\n')
  const cases = lines.map((line) => JSON.parse(line))
  return cases.filter((one) => folder || (one.dialect === dialect && one.expect === 'allow')).map(({ sql }) => sql)
}

async function milliseconds(work, sql) {
  const start = performance.now()
  await work(sql)
  return performance.now() - start
}

/** A query of `count` CTEs, each reading the one before it and a table. */
function longQuery(count) {
  const cte = (n) => `c${n + 1} AS (SELECT a.id, upper(b.x) AS y FROM c${n} a, s.t b)`
  return `WITH ${Array.from({ length: count }, (_, index) => cte(index)).join(',')} SELECT id FROM c${count}`
}

const costs = {}
const growth = {}
for (const dialect of DIALECTS) {
  const reader = await SQL_DIALECTS[dialect].loadReader()
  const policy = compilePolicy(POLICY, new Naming(dialect, {})).forGroups()
  const decision = async (sql) => decide(policy, await reader.inspect(sql, {}), { namespace: {} })
  const bare = BARE_PARSE[dialect]

  // A quarter of the queries warm the JIT. Each of the others is timed once, and the two sides take turns to go first.
  const queries = queriesOf(dialect)
  const warmUp = queries.filter((_, index) => index % 4 === 0)
  for (let pass = 0; pass < WARM_UP_ROUNDS; pass++) for (const sql of warmUp) await decision(sql)
  const times = new Map([
    [bare, []],
    [decision, []],
  ])
  for (const [index, sql] of queries.filter((_, index) => index % 4 !== 0).entries()) {
    for (const work of index % 2 ? [bare, decision] : [decision, bare])
      times.get(work).push(await milliseconds(work, sql))
  }
  const [parsing, deciding] = times.values()
  costs[dialect] = {
    queries: deciding.length,
    'bare median ms': round(quantile(parsing, 0.5)),
    'decision median ms': round(quantile(deciding, 0.5)),
    ratio: round(quantile(deciding, 0.5) / quantile(parsing, 0.5)),
    'bare p99 ms': round(quantile(parsing, 0.99)),
    'decision p99 ms': round(quantile(deciding, 0.99)),
  }

  growth[dialect] = {}
  for (const sql of SIZES.map(longQuery)) {
    const verdict = await decision(sql)
    if (verdict.outcome !== 'allowed') throw new Error(`The long query was refused: ${JSON.stringify(verdict)}`)
    // Processor time, because on a busy machine only the long runs would be interrupted.
    const runs = Math.ceil(BYTES_A_SIZE / sql.length)
    const start = process.cpuUsage()
    for (let run = 0; run < runs; run++) await decision(sql)
    const { user, system } = process.cpuUsage(start)
    growth[dialect][`ms a kB at ${Math.round(sql.length / 1000)} kB`] = round((user + system) / runs / sql.length)
  }
}
console.table(costs)
console.table(growth)
