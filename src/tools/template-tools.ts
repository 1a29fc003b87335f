import { censorFor } from '../core/censor.js'
import type { CallerPolicy } from '../core/policy.js'
import { failure } from '../core/result.js'
import { identify } from '../guard/identify.js'
import type { Pipeline } from '../guard/pipeline.js'
import { refuse } from '../guard/refusals.js'
import type { Registry } from '../measures/registry.js'
import { inputOf } from '../measures/templates.js'
import { defineTool, type Tool } from './tool.js'

/** Given one caller's `policy`, only the templates which that caller may run. */
export function templateTools(pipeline: Pipeline, registry: Registry, policy?: CallerPolicy): Tool[] {
  const audience = policy ? [policy] : pipeline.source.policy.narrowest
  const censor = censorFor(audience.flatMap(({ denyValues }) => denyValues))
  return registry.templates
    .filter(
      (template) => !policy || (!registry.reasonAgainst(template, policy) && censor(template.name) === template.name),
    )
    .map((template) =>
      defineTool(pipeline, {
        name: template.name,
        description: censor(template.comment),
        input: inputOf(template, censor),
        inputFor: ({ denyValues }) => inputOf(template, censorFor(denyValues)),
        async work(call, args) {
          const reason = registry.reasonAgainst(template, call.policy)
          if (!reason) {
            const extra = template.owner ? { owner: censor(template.owner) } : {}
            return pipeline.query(call, template.statementFor(args), { extra })
          }
          // The guard's own words would name a table or column that the caller did not.
          call.facts = template.facts
          call.tables = template.facts.tables.map(({ name }) => name.parts)
          const { code } = refuse(call, reason)
          const refusal = failure(code, 'This tool reads something that is not allowed for you.', 'Tell the user.')
          return (await identify(call)) ?? refusal
        },
      }),
    )
}
