import type { CallerPolicy } from '../core/policy.js'
import type { Pipeline } from '../guard/pipeline.js'
import { refusal } from '../guard/refusals.js'
import { loadRegistry } from '../measures/load.js'
import { measureTools } from './measure-tools.js'
import { templateTools } from './template-tools.js'
import type { Tool } from './tool.js'

/** The tools of a semantic file. Imported lazily, so that a source without one does not load the compiler. */
export interface SemanticTools {
  list_measures: Tool
  query_measures: Tool
  /** Those to offer a model. `policy` is the caller's, where the tools are made for one caller. */
  offered(policy?: CallerPolicy): Tool[]
}

export async function loadSemanticTools(pipeline: Pipeline, file: string): Promise<SemanticTools> {
  const { naming, reader, policy } = pipeline.source
  const registry = await loadRegistry(file, {
    dialect: naming.dialect,
    namespace: naming.namespace,
    reader,
    policy,
    explain: (reason, own) => refusal(reason, { policy: own, naming }).error,
  })
  const { list, query } = measureTools(pipeline, registry)
  const measures = registry.views.length > 0 ? [list, query] : []
  return {
    list_measures: list,
    query_measures: query,
    offered: (policy) => [...measures, ...templateTools(pipeline, registry, policy)],
  }
}
