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

/** On a host that serves several workspaces, a copied URL or HTTP path names its own with `?o=` or `?w=`. */
function workspacesIn(...addresses: string[]): string[] {
  return [...new Set(addresses.flatMap((address) => /[?&][ow]=([\w-]+)/.exec(address)?.[1] ?? []))]
}

export const databricksOptions = strict({
  host,
  /** The warehouse's id, or its HTTP path. */
  warehouse: text,
  catalog: text.optional(),
  schema: text.optional(),
  identity: z.enum(['user', 'service']).default('user'),
  token: text.optional(),
  /** A service principal's OAuth credentials, in place of `token`. */
  clientId: text.optional(),
  clientSecret: text.optional(),
})
  .superRefine((options, context) => {
    const fault = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message })
    const given = (['token', 'clientId', 'clientSecret'] as const).filter((key) => options[key] !== undefined)
    const [first] = given
    if (options.identity === 'user' && first)
      fault(first, "identity: user runs with each caller's own token; remove this one, or set identity: service")
    if (options.identity === 'service' && given.length !== (options.token ? 1 : 2))
      fault(first ?? 'token', 'identity: service needs a token, or else a clientId and a clientSecret')
    if (workspacesIn(options.host, options.warehouse).length > 1)
      fault('warehouse', 'its ?o= names another workspace than that of host')
  })
  .transform((options) => ({
    ...options,
    warehouse: options.warehouse.replace(/\/?([?#].*)?$/, '').replace(/^.*\//, ''),
    workspaceId: workspacesIn(options.host, options.warehouse)[0],
  }))

export type DatabricksOptions = z.input<typeof databricksOptions>
export type DatabricksSettings = z.output<typeof databricksOptions>
