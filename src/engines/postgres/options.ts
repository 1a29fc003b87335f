import * as z from 'zod'
import { strict } from '../../options/validate.js'

export const postgresOptions = strict({
  url: z.string().regex(/^postgres(ql)?:\/\//, 'expected a URL such as postgres://user:password@host/database'),
  identity: z.enum(['service', 'user']).default('service'),
  /** The one schema in which a table with no schema is looked up. */
  schema: z.string().min(1).default('public'),
  poolSize: z.int().min(1).default(10),
  /** Set for each statement, for the database's own row security. A value such as `:tenant` is a caller's attribute. */
  settings: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
    .superRefine((settings, context) => {
      // A name with no dot is one of the server's own, such as role or search_path, which the guard relies on.
      for (const name of Object.keys(settings).filter((key) => !/^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$/.test(key))) {
        context.addIssue({
          code: 'custom',
          path: [name],
          message: 'expected a custom setting with a dot, such as app.tenant_id',
        })
      }
    })
    .default({}),
})

export type PostgresSettings = z.output<typeof postgresOptions>
