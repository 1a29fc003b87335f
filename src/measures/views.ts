import type { Facts } from '../core/facts.js'
import { type Namespace, sameName } from '../core/names.js'
import type { KeyPath } from '../options/validate.js'
import type { SqlDialect } from '../sql/dialect.js'
import { type Fragment, readExpression } from '../sql/fragment.js'
import { parseName, quoteName } from '../sql/names.js'
import type { SqlReader } from '../sql/reader.js'
import { callsMeasure, Formulas } from './formulas.js'
import { type Field, lookupKey, spellingsOf, type View } from './model.js'
import type { ErrorAt, FieldEntry, ViewEntry } from './semantic-file.js'

export interface Loading {
  dialect: SqlDialect
  namespace: Namespace
  reader: SqlReader
  errorAt: ErrorAt
  /** Throws unless the policy lets some caller run a statement with these facts. */
  vet(facts: Facts, path: KeyPath): void
}

export async function loadView(name: string, entry: ViewEntry, loading: Loading): Promise<View> {
  const { dialect, namespace, reader } = loading
  const errorAt: ErrorAt = (path, message) => loading.errorAt(['views', name, ...path], message)
  const expressionAt = (path: KeyPath, text: string): Fragment =>
    readExpression(dialect, text, (message) => errorAt(path, message))
  const inspect = async (sql: string, path: KeyPath): Promise<Facts> => {
    const facts = await reader.inspect(sql, namespace)
    loading.vet(facts, ['views', name, ...path])
    return facts
  }
  checkNamesDiffer(entry, errorAt)

  const source = parseName(dialect, entry.source)
  if (!source) throw errorAt(['source'], 'expected the name of a table or view; for a query, create a view')
  const table = dialect.names.resolve(source, namespace).parts
  const from = quoteName(dialect, source)
  await inspect(`SELECT 1 FROM ${from}`, ['source'])

  const filter = entry.filter && rowLevelSql(expressionAt(['filter'], entry.filter))
  const where = filter ? ` WHERE ${filter}` : ''
  if (filter) await inspect(`SELECT 1 FROM ${from}${where}`, ['filter'])

  const fieldOf = async (field: FieldEntry, sql: string, path: KeyPath): Promise<Field> => {
    const facts = await inspect(`SELECT ${sql} FROM ${from}${where}`, path)
    const { tables } = filter ? await reader.inspect(`SELECT ${sql} FROM ${from}`, namespace) : facts
    const columns = tables.filter((use) => sameName(use.name.parts, table)).flatMap((use) => use.columns)
    return { ...field, sql, facts, columns }
  }

  const dimensions: Field[] = []
  for (const [index, dimension] of entry.dimensions.entries()) {
    const path = ['dimensions', index, 'expr']
    dimensions.push(await fieldOf(dimension, rowLevelSql(expressionAt(path, dimension.expr)), path))
  }

  const formulas = entry.measures.map((measure, index) => ({
    ...measure,
    fragment: expressionAt(['measures', index, 'expr'], measure.expr),
  }))
  const writer = new Formulas(formulas)
  const measures: Field[] = []
  for (const [index, formula] of formulas.entries()) {
    const { fragment, ...measure } = formula
    const path = ['measures', index, 'expr']
    measures.push(await fieldOf({ ...measure, expr: fragment.render() }, writer.sqlOf(formula), path))
  }

  return { name, owner: entry.owner, comment: entry.comment, table, from, filter, dimensions, measures }
}

function rowLevelSql(fragment: Fragment): string {
  if (fragment.tokens.some((_, index) => callsMeasure(fragment, index))) {
    throw fragment.error('only a measure may use MEASURE()')
  }
  return `(${fragment.render()})`
}

function checkNamesDiffer(entry: ViewEntry, errorAt: ErrorAt): void {
  const owners = new Map<string, FieldEntry>()
  for (const kind of ['dimensions', 'measures'] as const) {
    for (const [index, field] of entry[kind].entries()) {
      for (const spelling of spellingsOf(field)) {
        const owner = owners.get(lookupKey(spelling)) ?? field
        if (owner !== field) throw errorAt([kind, index], `"${spelling}" already stands for ${owner.name} in this view`)
        owners.set(lookupKey(spelling), field)
      }
    }
  }
}
