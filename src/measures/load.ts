import type { Name } from '../core/names.js'
import { type CallerPolicy, denialsOn, deniesColumn, type Policy } from '../core/policy.js'
import type { Reason } from '../core/verdict.js'
import { lookupKey, type View } from './model.js'
import { decideWithAllRows, Registry } from './registry.js'
import { readSemanticFile } from './semantic-file.js'
import { loadTemplate, type Template } from './templates.js'
import { type Loading, loadView } from './views.js'

interface Setting extends Pick<Loading, 'dialect' | 'namespace' | 'reader'> {
  policy: Policy
  explain(reason: Reason, policy: CallerPolicy): string
}

/** Rejects with a `ConfigError` at the first definition that is wrong, or that the policy refuses to every caller. */
export async function loadRegistry(file: string, { policy, explain, ...source }: Setting): Promise<Registry> {
  const { views: viewEntries, templates: templateEntries, errorAt } = readSemanticFile(file)
  const loading: Loading = {
    ...source,
    errorAt,
    vet(facts, path) {
      const refusals = policy.widest.map((widest) => ({
        widest,
        reason: decideWithAllRows(widest, facts, source.namespace),
      }))
      // A group that may read the table knows the real cause better than one that may not.
      const { widest, reason } =
        refusals.find((refusal) => !refusal.reason) ??
        refusals.find((refusal) => refusal.reason?.kind !== 'table') ??
        (refusals[0] as (typeof refusals)[number])
      if (reason) throw errorAt(path, explain(reason, widest))
    },
  }

  const views: View[] = []
  for (const [name, entry] of Object.entries(viewEntries)) {
    const twin = views.find((other) => lookupKey(other.name) === lookupKey(name))
    if (twin) throw errorAt(['views', name], `that name cannot be told from ${twin.name}`)
    const view = await loadView(name, entry, loading)
    const column = unfilterableColumn(view.table, policy)
    if (column) {
      throw errorAt(['views', name, 'source'], `${column} is in denyColumns, so its denyValues cannot be left out`)
    }
    views.push(view)
  }
  const templates: Template[] = []
  for (const [name, entry] of Object.entries(templateEntries)) templates.push(await loadTemplate(name, entry, loading))
  return new Registry(source.namespace, views, templates)
}

/** Leaving rows out reads their column, and the guard makes no exception for compiled SQL. */
function unfilterableColumn(table: Name, policy: Policy): string | undefined {
  return policy.widest.flatMap(({ denyValues, denyColumns }) =>
    denialsOn(denyValues, table).filter(({ column }) => deniesColumn(denialsOn(denyColumns, table), column)),
  )[0]?.column
}
