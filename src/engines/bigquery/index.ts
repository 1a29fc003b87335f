import { defineEngine, type EngineSpec } from '../../core/engine.js'
import { validate } from '../../options/validate.js'
import { bigqueryEngine } from './engine.js'
import { type BigQueryOptions, bigqueryOptions } from './options.js'

export type { BigQueryOptions }

/**
 * Google BigQuery, over its REST API.
 * @example await createGuard({ engine: bigquery({ project: 'acme', location: 'EU' }), policy })
 */
export function bigquery(options: BigQueryOptions): EngineSpec {
  const settings = validate(bigqueryOptions, options, () => 'bigquery()')
  return defineEngine('bigquery', async () => bigqueryEngine(settings))
}
