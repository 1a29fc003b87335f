import * as z from 'zod'
import { isSafeForTokens } from '../../core/addresses.js'
import { strict } from '../../options/validate.js'

/** A workspace's name, or any URL inside it as copied from a browser. */
const host = z
  .string()
  .trim()
  .transform((text) => (text.includes('://') ? text : `https://${text}`))
  .refine(isSafeForTokens, 'expected a workspace name or an https URL; plain http is only for loopback')

const text = z.string().trim().min(1)

export const databricksOptions = strict({
  host,
  /** The warehouse's id, or its HTTP path. */
  warehouse: text.transform((idOrPath) => idOrPath.replace(/^.*\/(?=.)|\/$/g, '')),
  catalog: text.optional(),
  schema: text.optional(),
  identity: z.enum(['user', 'service']).default('user'),
  token: text.optional(),
})
  .refine(({ identity, token }) => identity === 'user' || token !== undefined, {
    path: ['token'],
    message: 'identity: service needs a token',
  })
  .refine(({ identity, token }) => identity === 'service' || token === undefined, {
    path: ['token'],
    message: "identity: user runs with each caller's own token; remove this one, or set identity: service",
  })

export type DatabricksOptions = z.input<typeof databricksOptions>
export type DatabricksSettings = z.output<typeof databricksOptions>
