import { decide } from '../core/decide.js'
import type { Dialect } from '../core/names.js'
import type { QueryRequest } from '../core/request.js'
import type { CheckResult } from '../core/result.js'
import { validate } from '../options/validate.js'
import { compilePolicy } from '../policy/compile.js'
import { type PolicyOptions, policyOptions } from '../policy/options.js'
import { Naming } from '../sql/naming.js'
import { withoutSecrets } from './calls.js'
import { refusal } from './refusals.js'
import { readStatement } from './statement.js'

/** Decides from the text alone: no engine, no state, and names compared as they are written. */
export async function offlineChecker(
  dialect: Dialect,
  options: PolicyOptions,
): Promise<(request: QueryRequest) => Promise<CheckResult>> {
  const naming = new Naming(dialect, {})
  const policy = compilePolicy(
    validate(policyOptions, options, () => ''),
    naming,
  ).forGroups()
  const reader = await naming.loadReader()
  return async (request) => {
    const statement = readStatement(request)
    if ('status' in statement) return statement
    const facts = await reader.inspect(statement.sql, naming.namespace)
    const reason = decide(policy, facts, { namespace: naming.namespace })
    if (reason) return withoutSecrets(refusal(reason, { policy, naming }), [])
    const tables = [...new Set(facts.tables.map(({ name }) => naming.display(name.parts)))]
    return { status: 'allowed', tables, estimate: { bytes: null, accuracy: 'unknown' } }
  }
}
