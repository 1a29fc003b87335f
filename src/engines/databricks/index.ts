import { defineEngine, type EngineSpec } from '../../core/engine.js'
import { validate } from '../../options/validate.js'
import { databricksEngine } from './engine.js'
import { type DatabricksOptions, databricksOptions } from './options.js'

export type { DatabricksOptions }

/**
 * A Databricks SQL warehouse, reached through the Statement Execution API.
 * @example await createGuard({ engine: databricks({ host: 'acme.cloud.databricks.com', warehouse: '1a2b' }), policy })
 */
export function databricks(options: DatabricksOptions): EngineSpec {
  const settings = validate(databricksOptions, options, () => 'databricks')
  return defineEngine('databricks', async () => databricksEngine(settings))
}
