import { mentionsAny } from '../core/censor.js'
import { decide } from '../core/decide.js'
import type { Facts } from '../core/facts.js'
import { hiddenColumnsOn } from '../core/masks.js'
import type { Namespace } from '../core/names.js'
import { type CallerPolicy, denialsOn, deniesColumn } from '../core/policy.js'
import { type Refusal, refusalIn, refuse } from '../core/verdict.js'
import type { Field, View } from './model.js'
import type { Template } from './templates.js'

/** Everything in a semantic file. A caller sees only what `viewsFor` and `refusalOf` let through. */
export class Registry {
  readonly #visible = new WeakMap<CallerPolicy, View[]>()

  constructor(
    private readonly namespace: Namespace,
    readonly views: readonly View[],
    readonly templates: readonly Template[],
  ) {}

  /** The views and fields that this policy allows, less those whose name holds a denied value. */
  viewsFor(policy: CallerPolicy): readonly View[] {
    const views = this.#visible.get(policy) ?? this.views.flatMap((view) => this.#visiblePart(view, policy))
    this.#visible.set(policy, views)
    return views
  }

  /** It ignores denied values. The guard refuses those when the template is called, and points to measures. */
  refusalOf({ facts }: Template, policy: CallerPolicy): Refusal | undefined {
    return decideWithAllRows(policy, facts, this.namespace) ?? hiddenColumnUse(policy, facts)
  }

  #visiblePart(view: View, policy: CallerPolicy): View[] {
    const denials = denialsOn(policy.denyValues, view.table)
    const isTelling = mentionsAny(denials)
    // Denied values are left out of the view's own table. A subquery on any table that has some is not offered.
    const isAllowed = ({ facts }: Field): boolean =>
      !decideWithAllRows(policy, facts, this.namespace) &&
      !hiddenColumnUse(policy, facts) &&
      facts.tables.slice(1).every(({ name }) => denialsOn(policy.denyValues, name.parts).length === 0)
    const visible = (fields: readonly Field[]): Field[] =>
      fields
        .filter((field) => !isTelling(field.name) && isAllowed(field))
        .map((field) => ({ ...field, synonyms: field.synonyms.filter((synonym) => !isTelling(synonym)) }))
    const measures = visible(view.measures)
    return measures.length === 0 || isTelling(view.name)
      ? []
      : [{ ...view, measures, dimensions: visible(view.dimensions) }]
  }
}

/** Reviewed SQL that names a hidden column would fail, and its message would give the name away. A star is fine. */
function hiddenColumnUse(policy: CallerPolicy, { tables }: Facts): Refusal | undefined {
  for (const { name, columns } of tables) {
    const hidden = hiddenColumnsOn(policy, name.parts).find((denial) =>
      columns.some((one) => deniesColumn([denial], one)),
    )
    if (hidden) return refuse({ kind: 'column', table: name.parts, column: hidden.column }, hidden.origin.rule)
  }
  return undefined
}

export function decideWithAllRows(policy: CallerPolicy, facts: Facts, namespace: Namespace): Refusal | undefined {
  return refusalIn(decide(policy, facts, { namespace, catalog: 'pending', applies: 'denied values too' }))
}
