import * as z from 'zod'
import { strict } from '../options/validate.js'
import { day, optional } from './values.js'

const GRAINS = ['day', 'week', 'month', 'quarter', 'year'] as const
export type Grain = (typeof GRAINS)[number]

const OPERATORS = ['equals', 'not_equals', 'gt', 'gte', 'lt', 'lte', 'contains', 'is_null', 'is_not_null'] as const
export type Operator = (typeof OPERATORS)[number]

/** Names and values, never SQL. The keys are those of the `query_measures` tool. */
export interface MeasureQuestion {
  measures: readonly string[]
  /** Needed only where several views have these measures. */
  view?: string
  group_by?: readonly string[]
  /** All must hold. The operator defaults to `equals`, which takes any of the values. */
  filters?: readonly { dimension: string; operator?: Operator; values?: readonly (string | number | boolean)[] }[]
  /** The first day, as YYYY-MM-DD. */
  date_from?: string
  /** The last day, all of which is included. */
  date_to?: string
  /** One row for each period. */
  grain?: Grain
  /** What the dates and the grain apply to. Default: with a grain, a date in `group_by`; else the view's first. */
  time_dimension?: string
  order_by?: readonly { name: string; direction?: 'asc' | 'desc' }[]
  limit?: number
}

const MOST_NAMES = 50
const MOST_VALUES = 1000

/** Bounded before its items are read, so that a huge list is refused at once and in one line. */
function list<Item extends z.ZodType>(item: Item, most = MOST_NAMES): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value, context) => {
    if (Array.isArray(value) && value.length > most) context.addIssue(`expected at most ${most} items`)
    return value
  }, z.array(item))
}

const name = z.string().refine((text) => text.length <= 200, 'expected a name from list_measures')

// Declared as text, because not every model takes a union of types.
const value = z.preprocess((given) => (/^(number|boolean)$/.test(typeof given) ? String(given) : given), z.string())

export const questionInput = strict({
  measures: list(name)
    .refine((names) => names.length > 0, 'expected at least one measure')
    .describe('Names from list_measures, all of one view'),
  view: optional(name.describe('Only if several views have these measures')),
  group_by: optional(list(name).describe('Dimensions')),
  filters: optional(
    list(
      strict({
        dimension: name,
        operator: optional(z.enum(OPERATORS).describe('Default: equals, which takes any of the values')),
        values: optional(list(value, MOST_VALUES)),
      }),
    ).describe('All must hold'),
  ),
  date_from: optional(day.describe('First day, YYYY-MM-DD')),
  date_to: optional(day.describe('Last day, included, YYYY-MM-DD')),
  grain: optional(z.enum(GRAINS).describe('One row for each period. Weeks start on Monday')),
  time_dimension: optional(
    name.describe("For the dates and the grain. Default: with a grain, a date in group_by; else the view's first"),
  ),
  order_by: optional(list(strict({ name, direction: optional(z.enum(['asc', 'desc'])) }))),
  limit: optional(z.int().min(1).max(1_000_000_000)),
})

export type Question = z.output<typeof questionInput>

/** A question that cannot be answered as it was asked. */
export class BadQuestion extends Error {
  constructor(
    message: string,
    readonly hint: string,
  ) {
    super(message)
  }
}
