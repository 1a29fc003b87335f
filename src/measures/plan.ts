import { nearest } from '../core/nearest.js'
import { type Field, fieldNamed, isTime, lookupKey, spellingsOf, type View } from './model.js'
import { BadQuestion, type Grain, type Operator, type Question } from './question.js'

const MOST_SUGGESTIONS = 5

export interface Filter {
  dimension: Field
  operator: Operator
  values: readonly string[]
}

/** A question with its names resolved. */
export interface Plan {
  view: View
  groups: readonly Field[]
  measures: readonly Field[]
  filters: readonly Filter[]
  /** The group that is cut into periods. */
  period?: { dimension: Field; grain: Grain }
  order: readonly { field: Field; direction: 'asc' | 'desc' }[]
  limit?: number
}

/** `views` are those that the caller may see, so a hidden name and a wrong one get the same answer. */
export function planFor(question: Question, views: readonly View[]): Plan {
  const view = chooseView(question, views)
  const dimension = (name: string): Field => resolve('dimension', name, view)
  const measures = [...new Set(question.measures.map((name) => resolve('measure', name, view)))]
  const groups = [...new Set(question.group_by?.map(dimension))]
  const filters = (question.filters ?? []).map(
    (filter): Filter => ({
      dimension: dimension(filter.dimension),
      operator: filter.operator ?? 'equals',
      values: filter.values ?? [],
    }),
  )

  const { date_from: from, date_to: to, grain } = question
  if (from && to && from > to) throw new BadQuestion('date_from is after date_to.', 'Give the earlier day first.')
  const time = from || to || grain ? timeDimension(question, view, groups) : undefined
  if (time && from) filters.push({ dimension: time, operator: 'gte', values: [from] })
  if (time && to) filters.push({ dimension: time, operator: 'lte', values: [to] })
  if (time && grain && !groups.includes(time)) groups.unshift(time)

  const period = time && grain && { dimension: time, grain }
  return { view, groups, measures, filters, period, order: orderOf(question, groups, measures), limit: question.limit }
}

export function viewNamed(wanted: string, views: readonly View[]): View {
  const view = views.find(({ name }) => lookupKey(name) === lookupKey(wanted))
  if (view) return view
  const named = views.map(({ name }) => ({ name, synonyms: [] }))
  throw new BadQuestion(`There is no view "${wanted}".`, suggest(wanted, named))
}

function chooseView(question: Question, views: readonly View[]): View {
  if (question.view) return viewNamed(question.view, views)
  const everyMeasure = views.flatMap(({ measures }) => measures)
  const unknown = question.measures.find((name) => !fieldNamed(everyMeasure, name))
  if (unknown !== undefined) throw new BadQuestion(`There is no measure "${unknown}".`, suggest(unknown, everyMeasure))

  const offering = views.filter(({ measures }) => question.measures.every((name) => fieldNamed(measures, name)))
  const wanted = [...(question.group_by ?? []), ...(question.filters ?? []).map(({ dimension }) => dimension)]
  const fitting = offering.filter(({ dimensions }) => wanted.every((name) => fieldNamed(dimensions, name)))
  if (fitting.length > 1) {
    const hint = `Set view to one of: ${fitting.map(({ name }) => name).join(', ')}.`
    throw new BadQuestion('Several views have these measures.', hint)
  }
  const view = fitting[0] ?? offering[0]
  if (!view) throw new BadQuestion('These measures belong to different views.', 'Ask about one view in each call.')
  return view
}

function resolve(kind: 'measure' | 'dimension', wanted: string, view: View): Field {
  const fields = view[`${kind}s`]
  const field = fieldNamed(fields, wanted)
  if (field) return field
  const hint =
    kind === 'dimension' && fieldNamed(view.measures, wanted)
      ? 'That is a measure. It can go in measures and order_by, but not in a group or a filter.'
      : suggest(wanted, fields)
  throw new BadQuestion(`View ${view.name} has no ${kind} "${wanted}".`, hint)
}

function suggest(wanted: string, fields: readonly Pick<Field, 'name' | 'synonyms'>[]): string {
  if (fields.length === 0) return 'There are none that you may use. Tell the user.'
  const names = new Map(fields.flatMap((field) => spellingsOf(field).map((spelling) => [spelling, field.name])))
  const closest = new Set(nearest(wanted, names.keys(), names.size).map((spelling) => names.get(spelling)))
  return `The nearest are: ${[...closest].slice(0, MOST_SUGGESTIONS).join(', ')}. list_measures shows them all.`
}

function timeDimension({ time_dimension: wanted, grain }: Question, view: View, groups: readonly Field[]): Field {
  // To group by a date and give a grain is to ask for that date by period.
  const grouped = grain && view.dimensions.find((field) => isTime(field) && groups.includes(field))
  const dimension = wanted ? resolve('dimension', wanted, view) : (grouped ?? view.dimensions.find(isTime))
  if (dimension && (!dimension.type || isTime(dimension))) return dimension
  throw new BadQuestion(
    dimension ? `Dimension ${dimension.name} is not a date.` : `No dimension of ${view.name} is marked as a date.`,
    'Set time_dimension to a dimension that holds dates, or leave out the dates and the grain.',
  )
}

/** The groups break ties, so that the same question gives the same rows on every engine. */
function orderOf(question: Question, groups: readonly Field[], measures: readonly Field[]): Plan['order'] {
  const shown = [...groups, ...measures]
  const directions = new Map<Field, 'asc' | 'desc'>()
  for (const { name, direction = 'asc' } of question.order_by ?? []) {
    const field = fieldNamed(shown, name)
    if (!field) {
      const hint = `Order by one of: ${shown.map((column) => column.name).join(', ')}; or ask for it too.`
      throw new BadQuestion(`The answer has no column "${name}" to order by.`, hint)
    }
    if (!directions.has(field)) directions.set(field, direction)
  }
  return [...new Set([...directions.keys(), ...groups])].map((field) => ({
    field,
    direction: directions.get(field) ?? 'asc',
  }))
}
