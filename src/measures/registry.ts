import { censorFor } from '../core/censor.js'
import { decide, type Reason } from '../core/decide.js'
import type { Facts } from '../core/facts.js'
import type { Namespace } from '../core/names.js'
import { type CallerPolicy, denialsOn } from '../core/policy.js'
import type { Field, View } from './model.js'
import type { Template } from './templates.js'

/** Everything in a semantic file. A caller sees only what `viewsFor` and `reasonAgainst` let through. */
export class Registry {
  readonly #visible = new WeakMap<CallerPolicy, View[]>()

  constructor(
    private readonly namespace: Namespace,
    readonly views: readonly View[],
    readonly templates: readonly Template[],
  ) {}

  /** The views and fields that this policy allows, with what is denied taken out of their words. */
  viewsFor(policy: CallerPolicy): readonly View[] {
    const views = this.#visible.get(policy) ?? this.views.flatMap((view) => this.#visiblePart(view, policy))
    this.#visible.set(policy, views)
    return views
  }

  /** Denied values aside: the guard refuses those when the template is called, and points to measures. */
  reasonAgainst({ facts }: Template, policy: CallerPolicy): Reason | undefined {
    return decideWithAllRows(policy, facts, this.namespace)
  }

  #visiblePart(view: View, policy: CallerPolicy): View[] {
    const denials = denialsOn(policy.denyValues, view.table)
    const censor = censorFor(denials)
    const columns = denialsOn(policy.denyColumns, view.table).map(({ column }) => column)
    const censorComment = censorFor([...denials, { values: columns }])
    const isClean = (text: string): boolean => censor(text) === text
    const known = { namespace: this.namespace, catalog: 'pending', filtered: { table: view.table, denials } } as const
    const visible = (fields: readonly Field[]): Field[] =>
      fields
        .filter(({ name, facts }) => isClean(name) && !decide(policy, facts, known))
        .map((field) => ({
          ...field,
          expr: censor(field.expr),
          comment: field.comment && censorComment(field.comment),
          synonyms: field.synonyms.filter(isClean),
        }))
    const measures = visible(view.measures)
    if (measures.length === 0 || !isClean(view.name)) return []
    const words = { owner: censor(view.owner), comment: view.comment && censorComment(view.comment) }
    return [{ ...view, ...words, measures, dimensions: visible(view.dimensions) }]
  }
}

export function decideWithAllRows(policy: CallerPolicy, facts: Facts, namespace: Namespace): Reason | undefined {
  return decide({ ...policy, denyValues: [] }, facts, { namespace, catalog: 'pending' })
}
