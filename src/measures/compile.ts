import type { Statement } from '../core/engine.js'
import { Bindings, cast } from '../sql/bindings.js'
import type { SqlDialect } from '../sql/dialect.js'
import { conditionOf } from './conditions.js'
import type { Plan } from './plan.js'
import type { Grain } from './question.js'

/** One SELECT on the view's table. */
export function compile(plan: Plan, dialect: SqlDialect): Statement {
  const { view, groups, measures, period, limit } = plan
  const bindings = new Bindings(dialect)
  const shown = [...groups, ...measures]
  const columns = shown.map((field) => {
    const sql = field === period?.dimension ? startOfPeriod(dialect, field.sql, period.grain) : field.sql
    return `${sql} AS ${dialect.names.quote(field.name)}`
  })
  const conditions = [
    ...(view.filter ? [view.filter] : []),
    ...plan.filters.map((filter) => conditionOf(filter, bindings)),
  ]
  // By position: where an alias is also a column's name, the engines differ on which is meant.
  const positions = groups.map((_, index) => index + 1)
  const order = plan.order.map(
    ({ field, direction }) => `${shown.indexOf(field) + 1} ${direction.toUpperCase()} NULLS LAST`,
  )
  const clauses = [
    `SELECT ${columns.join(', ')}`,
    `FROM ${view.from}`,
    conditions.length > 0 && `WHERE ${conditions.join(' AND ')}`,
    positions.length > 0 && `GROUP BY ${positions.join(', ')}`,
    order.length > 0 && `ORDER BY ${order.join(', ')}`,
    limit !== undefined && `LIMIT ${limit}`,
  ]
  return { sql: clauses.filter(Boolean).join(' '), params: bindings.params }
}

function startOfPeriod(dialect: SqlDialect, sql: string, grain: Grain): string {
  const day = cast(dialect, sql, 'date')
  return grain === 'day' ? day : dialect.spelling.startOfPeriod(day, grain)
}
