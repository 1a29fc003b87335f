import * as z from 'zod'
import type { Budget } from '../core/budget.js'
import { filePath } from '../options/paths.js'
import { duration, size } from '../options/quantities.js'
import { strict } from '../options/validate.js'

export const budgetOptions = strict({
  per: z.enum(['session', 'user', 'source']),
  window: z.enum(['hour', 'day', 'month']).optional(),
  scan: size.optional(),
  time: duration.optional(),
  queries: z.int().nonnegative().optional(),
})
  .refine(({ scan, time, queries }) => (scan ?? time ?? queries) !== undefined, 'a budget needs scan, time or queries')
  .transform(
    ({ per, window, scan, time, queries }): Budget => ({
      per,
      window,
      limit: { scanBytes: scan, timeMs: time, queries },
    }),
  )

export const ledgerOptions = z.discriminatedUnion('type', [
  strict({ type: z.literal('memory') }),
  strict({ type: z.literal('sqlite'), path: filePath }),
  strict({ type: z.literal('postgres'), url: z.string().regex(/^postgres(ql)?:\/\//, 'expected a postgres:// URL') }),
])

export type LedgerOptions = z.output<typeof ledgerOptions>
