import { defineEngine, type EngineSpec } from '../../core/engine.js'
import { validate } from '../../options/validate.js'
import { BigQueryEngine } from './engine.js'
import { type BigQueryOptions, bigqueryOptions } from './options.js'

export type { BigQueryOptions }

/** Google BigQuery, over its REST API. */
export function bigquery(options: BigQueryOptions): EngineSpec {
  const settings = validate(bigqueryOptions, options, () => 'bigquery()')
  return defineEngine('bigquery', async () => new BigQueryEngine(settings))
}
