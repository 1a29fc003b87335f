import { ConfigError } from '../core/errors.js'
import { isPattern, type Policy } from '../core/policy.js'
import type { Locate } from '../options/validate.js'
import type { SqlDialect } from '../sql/dialect.js'

/** Throws for a prefix in `functions` on a dialect where it would admit nothing. */
export function checkFunctionPrefixes({ widest }: Policy, { names, productName }: SqlDialect, locate: Locate): void {
  const prefix = widest.flatMap(({ functions }) => functions).find(({ name }) => isPattern(name))
  if (!prefix || names.takesFunctionPrefixes) return
  throw new ConfigError(
    `${locate(prefix.origin.path)}: on ${productName} each function needs its exact name, with no *`,
  )
}
