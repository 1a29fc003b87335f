import type { Engine, EngineCall, Reads } from '../../core/engine.js'
import { EngineError } from '../../core/errors.js'
import { foldAscii, type Name } from '../../core/names.js'
import { BIGQUERY } from '../../sql/dialects/bigquery/index.js'
import { quoteName } from '../../sql/names.js'
import { NEEDS_FILTER } from './errors.js'

const PARTITION_TYPES = /^(DATE|DATETIME|TIMESTAMP)$/

/**
 * What `SELECT *` from a relation reads. BigQuery will not plan that for a view over a table that requires a partition
 * filter, so the second try filters on each column that might be the partition column under another name.
 */
export async function readsOfRelation(
  engine: Pick<Engine, 'dryRun' | 'describeTable'>,
  relation: Name,
  call: EngineCall,
): Promise<Reads> {
  const everything = `SELECT * FROM ${quoteName(BIGQUERY, relation)}`
  try {
    return await engine.dryRun({ sql: everything, params: {} }, call)
  } catch (refusal) {
    const demanded = refusal instanceof EngineError && NEEDS_FILTER.exec(refusal.message)?.[1]
    if (!demanded) throw refusal
    const { columns = [] } = (await engine.describeTable(relation, call)) ?? {}
    const filters = columns
      .filter(({ name, type }) => PARTITION_TYPES.test(type) || foldAscii(demanded).includes(`'${foldAscii(name)}'`))
      .map(({ name }) => `${BIGQUERY.names.quote(name)} IS NULL`)
    // The refusal is itself BigQuery's word that the relation reads the table that it names.
    const named = { tables: refusal.detail.mentionedTables ?? [] }
    if (!filters.length) return named
    return engine.dryRun({ sql: `${everything} WHERE ${filters.join(' AND ')}`, params: {} }, call).then(
      ({ tables, routines }) => ({ tables: [...tables, ...named.tables], routines }),
      (error) => (error instanceof EngineError && error.code === 'invalid_query' ? named : Promise.reject(error)),
    )
  }
}
