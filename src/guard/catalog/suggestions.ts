import { EngineError } from '../../core/errors.js'
import { type Facts, tablesNamed } from '../../core/facts.js'
import { hiddenColumnsOn } from '../../core/masks.js'
import { distinctNames, foldWidely, type Name, wordsIn } from '../../core/names.js'
import { likelyMeant } from '../../core/nearest.js'
import { deniesColumn } from '../../core/policy.js'
import type { Call } from '../call.js'
import { isGoverned, type Prepared } from '../outcome.js'
import { nearestTables } from './tables.js'

const UNKNOWN_NAME = /not exist|not (be )?(found|resolved)|Unrecognized name|does not have a column/i
const MOST_TABLES_DESCRIBED = 8

interface Nearest {
  tables: Name[]
  columns: string[]
}

/** A failed statement's error, with what the catalog and the engine can add to it. */
export async function explained(call: Call, prepared: Prepared, error: unknown): Promise<unknown> {
  const { rewriter } = call.source
  const known = rewriter && isGoverned(prepared.rewrite) ? await rewriter.explain(call, prepared, error) : error
  return withNearestNames(call, prepared.facts, known)
}

/**
 * Adds the nearest allowed names to an error about a name that the engine does not know. Its own suggestions are often
 * absent, or spent on names that are hidden. Any other error is returned as it is, and so is one whose look-up fails.
 */
async function withNearestNames(call: Call, facts: Facts, error: unknown): Promise<unknown> {
  if (!(error instanceof EngineError) || error.code !== 'invalid_query' || !UNKNOWN_NAME.test(error.message))
    return error
  const said = wordsIn(error.message)
  const isQuoted = (name = ''): boolean => [...wordsIn(name)].every((word) => said.has(word))
  const tables = distinctNames(tablesNamed(facts))
  const suspects = {
    tables: tables.filter((name) => isQuoted(name.at(-1))),
    columns: facts.tables.flatMap(({ columns }) => columns).filter(isQuoted),
  }
  if (suspects.tables.length + suspects.columns.length === 0 || tables.length > MOST_TABLES_DESCRIBED) return error

  const found = await call.bestEffort((brief) => lookUp(brief, tables, suspects))
  if (!found) return error
  const { suggestedTables = [], suggestedColumns = [] } = error.detail
  return new EngineError(error.code, error.message, {
    ...error.detail,
    suggestedTables: found.tables.length > 0 ? found.tables : suggestedTables,
    suggestedColumns: [...found.columns, ...suggestedColumns],
  })
}

async function lookUp(call: Call, tables: readonly Name[], suspects: Nearest): Promise<Nearest> {
  const allowed: string[] = []
  for (const table of tables) {
    const info = await call.source.engine.describeTable(table, call)
    if (!info && suspects.tables.includes(table)) return { tables: await nearestTables(call, table), columns: [] }
    const hidden = hiddenColumnsOn(call.policy, table)
    allowed.push(...(info?.columns ?? []).map(({ name }) => name).filter((name) => !deniesColumn(hidden, name)))
  }
  const existing = new Set(allowed.map(foldWidely))
  // In `c.emial` the engine may blame the alias or the column. The longer word is tried first, as aliases are short.
  const [unknown] = suspects.columns
    .filter((column) => !existing.has(foldWidely(column)))
    .sort((left, right) => right.length - left.length)
  return { tables: [], columns: unknown === undefined ? [] : likelyMeant(unknown, allowed) }
}
