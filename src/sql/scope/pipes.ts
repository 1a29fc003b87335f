import { foldWidely } from '../../core/names.js'
import type { Pipe } from '../tree.js'
import { derived, readFrom, readJoinStep, renamed } from './from.js'
import { type Output, readItems, readQuery, readTerms } from './queries.js'
import { NO_COLUMNS, type Relation, type Scope, within } from './scope.js'

export function readPipe(start: Scope, { input, steps }: Pipe): Output {
  let outer = start
  const passed: Relation[] = []
  // Spark can reach back through a projection for a name that a later filter or sort lacks.
  const keepInReach = (projected: readonly Relation[]): void => {
    const tables = projected.filter(({ table }) => table)
    if (tables.length > 0) outer = within(outer, tables, 'nothing')
    passed.push(...tables)
  }
  let relations: Relation[]
  if (input.kind === 'query') {
    const first = readQuery(start, input.query)
    if (start.findings.rules.pipeSeesInputTables) keepInReach(first.relations)
    relations = [derived(start, first.columns)]
  } else relations = readFrom(start, [input])
  for (const step of steps) {
    const scope = within(outer, relations, 'columns')
    switch (step.kind) {
      case 'keep':
        readTerms(scope, step.terms)
        break
      case 'drop':
        relations = relations.map((relation) => without(scope, relation, step.columns))
        break
      case 'as':
        relations = renamed(scope, relations, { name: step.alias }).map((one) => ({ ...one, hasAddedColumns: true }))
        break
      case 'join':
        readJoinStep({ outer, left: within(outer, [], 'nothing') }, relations, step)
        break
      case 'select': {
        const columns = readItems(scope, step.items)
        if (step.clauses) readTerms(within(outer, relations, 'nothing'), step.clauses)
        keepInReach(relations)
        relations = [derived(scope, columns)]
      }
    }
  }
  const construct = 'a pipe that ends without SELECT or AGGREGATE'
  const columns = readItems(within(outer, relations, 'columns'), [{ kind: 'star', construct }])
  // Any step may have repeated a name.
  const sortable = start.findings.rules.sortsByTableIfAmbiguous ? NO_COLUMNS : columns
  return { columns, sortable, relations: [...passed, ...relations] }
}

function without({ findings }: Scope, relation: Relation, columns: readonly string[]): Relation {
  const dropped = [...(relation.dropped ?? []), ...columns]
  findings.spend(dropped.length + relation.columns.size)
  const gone = new Set(columns.map(foldWidely))
  // Dropping a column also drops a table alias of the same name.
  const alias = gone.has(foldWidely(relation.alias ?? '')) ? undefined : relation.alias
  return {
    ...relation,
    alias,
    dropped,
    columns: new Set([...relation.columns].filter((key) => !gone.has(foldWidely(key)))),
  }
}
