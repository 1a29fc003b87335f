import * as z from 'zod'
import { strict } from '../../options/validate.js'

export const postgresOptions = strict({
  url: z.string().regex(/^postgres(ql)?:\/\//, 'expected a URL such as postgres://user:password@host/database'),
  identity: z.enum(['service', 'user']).default('service'),
  /** The one schema in which unqualified names are looked up. */
  schema: z.string().min(1).default('public'),
  poolSize: z.int().min(1).default(10),
})

export type PostgresSettings = z.output<typeof postgresOptions>
