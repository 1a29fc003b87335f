import type * as z from 'zod'
import { defineEngine, type EngineSpec } from '../../core/engine.js'
import { validate } from '../../options/validate.js'
import { postgresOptions } from './options.js'

export type PostgresOptions = z.input<typeof postgresOptions>

/**
 * PostgreSQL, with each call in a read-only transaction of its own.
 * @example await createGuard({ engine: postgres({ url: 'postgres://reader@localhost/shop' }), policy })
 */
export function postgres(options: PostgresOptions): EngineSpec {
  const settings = validate(postgresOptions, options, () => 'postgres()')
  return defineEngine('postgres', async () => (await import('./engine.js')).openPostgres(settings))
}
