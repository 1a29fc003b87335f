import type { Param } from '../core/request.js'
import type { CastType, SqlDialect } from './dialect.js'

export function cast(dialect: SqlDialect, sql: string, type: CastType): string {
  return `CAST(${sql} AS ${dialect.spelling.types[type]})`
}

/** The values of one statement, gathered while its text is written. */
export class Bindings {
  readonly params: Record<string, Param> = {}
  #count = 0

  constructor(readonly dialect: SqlDialect) {}

  /** Returns the placeholder. */
  bind(value: Param): string {
    const { sigil, keyPrefix } = this.dialect.spelling.parameter
    const key = `${keyPrefix}${++this.#count}`
    this.params[key] = value
    return sigil + key
  }
}
