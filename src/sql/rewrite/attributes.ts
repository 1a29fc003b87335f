import { type Attributes, attributeOf, type ScalarAttribute, UnusableAttribute } from '../../core/attributes.js'
import type { Param } from '../../core/request.js'
import type { SqlDialect } from '../dialect.js'
import { plainType } from './leakproof.js'
import type { AttributeUse } from './rule-sql.js'

/**
 * The placeholders for one use of an attribute. `columnType` is the type of what it is compared with, where that is
 * known. Throws an `UnusableAttribute`.
 */
export function bindAttribute(
  { name, takes }: AttributeUse,
  attributes: Attributes,
  { dialect, columnType, bind }: { dialect: SqlDialect; columnType?: string; bind(value: Param): string },
): string {
  const value = attributeOf(attributes, name)
  const fitted = (item: ScalarAttribute): ScalarAttribute => {
    const typed = asValueOf(columnType, name, item)
    return dialect.rewriting.prefersTextParameters && !(typed instanceof Date) ? String(typed) : typed
  }
  if (!Array.isArray(value)) return bind(fitted(value as ScalarAttribute))
  if (takes === 'one') throw new UnusableAttribute(name, 'is a list, where one value is needed')
  if (takes === 'any') return bind(value.map(fitted))
  // Nothing is in a list that holds only NULL, and nothing is NOT IN it either.
  return value.length === 0 ? 'NULL' : value.map((item) => bind(fitted(item))).join(', ')
}

/** Left to an engine, the tenant 7 would also match the text '007', and the text '7.2' would match the tenant 7. */
function asValueOf(columnType: string | undefined, name: string, value: ScalarAttribute): ScalarAttribute {
  const family = plainType(columnType ?? '')?.family
  if (family === 'text' && !(value instanceof Date)) return String(value)
  if (family !== 'integer') return value
  if (!/^(0|-?[1-9]\d*)$/.test(String(value))) throw new UnusableAttribute(name, 'is not a whole number')
  return Number.isSafeInteger(Number(value)) ? Number(value) : BigInt(value as string)
}
