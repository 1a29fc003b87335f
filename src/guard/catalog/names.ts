// What the catalog says about the names in a statement that are no tables: functions, operators and types.
import type { NameScope } from '../../core/engine.js'
import type { Facts, TableUse } from '../../core/facts.js'
import { furtherSchemasFor, type KnownFunctions } from '../../core/functions.js'
import { distinctNames, type Name, sameName } from '../../core/names.js'
import type { Call } from '../call.js'

/** For the text of a view, in which the engine has written out every schema but the default one. */
export async function functionsBehind(call: Call, { functions }: Facts): Promise<KnownFunctions> {
  const { engine } = call.source
  const { namespace } = engine
  if (functions.length === 0) return { namespace }
  return { namespace, userFunctions: await engine.userFunctions?.(call), searchPath: await engine.searchPath?.(call) }
}

/** For a caller's statement. Its operators need the search path even if it calls no function. */
export async function functionsFor(call: Call, facts: Facts): Promise<KnownFunctions> {
  const known = await functionsBehind(call, facts)
  known.searchPath ??= await call.source.engine.searchPath?.(call)
  return { ...known, furtherSchemas: furtherSchemasFor(call.policy, facts, known) }
}

/** The text alone must take `x::status` for a table's row type. This drops each such table that is only a type. */
export async function withoutPlainTypes(
  call: Call,
  facts: Facts,
  furtherSchemas: readonly string[] = [],
): Promise<Facts> {
  const { engine } = call.source
  const names = namesOf(facts.tables.filter(({ isType, name }) => isType && name.kind === 'table'))
  if (names.length === 0 || !engine.plainTypes) return facts
  const plain = await engine.plainTypes({ names, furtherSchemas }, call)
  const isPlain = ({ isType, name }: TableUse): boolean =>
    Boolean(isType) && plain.some((type) => sameName(type, name.parts))
  return { ...facts, tables: facts.tables.filter((use) => !isPlain(use)) }
}

export function scopeOf({ tables }: Facts, { furtherSchemas = [] }: KnownFunctions): NameScope | undefined {
  if (furtherSchemas.length === 0) return undefined
  return {
    furtherSchemas,
    tables: namesOf(tables.filter(({ isType }) => !isType)),
    rowTypes: namesOf(tables.filter(({ isType }) => isType)),
  }
}

function namesOf(uses: readonly TableUse[]): Name[] {
  return distinctNames(uses.map(({ name }) => name.parts))
}
