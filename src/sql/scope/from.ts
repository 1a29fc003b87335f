// Turns a FROM clause into the relations that the rest of its query sees.
import { foldWidely } from '../../core/names.js'
import type { Alias, JoinSource, JoinStep, Source, TableSource } from '../tree.js'
import { readQuery, readTerms } from './queries.js'
import { readName } from './references.js'
import {
  aliasedColumns,
  findCte,
  type KnownColumns,
  NO_COLUMNS,
  type Relation,
  type Scope,
  surelyHasAlias,
  within,
} from './scope.js'

/** Where a source stands: `outer` is the scope around its query, and `left` adds the sources before it. */
interface Place {
  outer: Scope
  left: Scope
}

export function readFrom(outer: Scope, from: readonly Source[]): Relation[] {
  const relations: Relation[] = []
  const place = { outer, left: within(outer, relations, 'aliases') }
  for (const source of from) relations.push(...readSource(place, source))
  return relations
}

function readSource(place: Place, source: Source): Relation[] {
  const { outer, left } = place
  switch (source.kind) {
    case 'table':
      return [readTable(left, source)]
    case 'derived':
      return [derived(outer, readQuery(source.lateral ? left : outer, source.query).columns, source.alias)]
    case 'function':
      readTerms(source.lateral ? left : unsure(left), source.terms)
      return [derived(outer, NO_COLUMNS, source.alias)]
    case 'join':
      return readJoin(place, source)
  }
}

function unsure(scope: Scope): Scope {
  return within(scope, [], 'nothingBeyond')
}

export function derived(scope: Scope, columns: KnownColumns, alias: Alias = {}): Relation {
  return {
    alias: alias.name === undefined ? undefined : scope.findings.key(alias.name),
    possibleAliases: [],
    columns: aliasedColumns(scope, columns, alias.columns),
  }
}

function readTable(scope: Scope, { name, alias, terms, reading }: TableSource): Relation {
  const [first = ''] = name
  const isPath = name.length !== 1 || (scope.findings.rules.quotesHoldPaths && first.includes('.'))
  const cte = reading === undefined && !isPath ? findCte(scope, first) : undefined
  const isArray = reading === 'tableOrArray' && name.length > 1 && surelyHasAlias(scope, first)
  if (isArray) readName(scope, name, false)
  // What looks like a dataset may be a struct column that holds the array.
  else if (reading === 'tableOrArray') readName(scope, [first, '*'], false)

  const relation =
    cte || isArray
      ? derived(scope, cte ?? NO_COLUMNS, { name: alias?.name ?? name.at(-1), columns: alias?.columns })
      : baseTable(scope, { name, alias, reading })
  if (terms?.length) readTerms(within(scope, [relation], 'nothingBeyond'), terms)
  return relation
}

function baseTable({ findings }: Scope, { name, alias, reading }: Omit<TableSource, 'kind'>): Relation {
  const table = findings.addTable(reading === 'dynamic' ? { parts: name, kind: 'dynamic' } : findings.resolve(name))
  // A name with an @ is the other way to ask for a version.
  if (reading === 'version' || name.at(-1)?.includes('@')) table.isEarlierVersion = true
  if (alias?.columns?.length) table.wideUses.push({ construct: 'a list of column aliases', except: [] })
  const last = table.name.parts.at(-1) ?? ''
  const aliases = alias?.name === undefined ? implicitAliases(name.at(-1) ?? '', last) : [alias.name]
  return {
    table,
    // The implicit alias of `shop.orders` in one pair of quotes may be that whole text.
    alias: findings.key(alias?.name ?? (findings.rules.quotesHoldPaths ? (name.at(-1) ?? '') : last)),
    possibleAliases: aliases.map(foldWidely),
    columns: NO_COLUMNS,
  }
}

/** DuckDB calls a file by its base name. */
function implicitAliases(written: string, resolved: string): string[] {
  return /[./\\]/.test(written) ? [written, resolved, ...written.split(/[./\\]/)] : [written, resolved]
}

function readJoin(place: Place, { first, steps, alias }: JoinSource): Relation[] {
  const relations = readOperand(place, first)
  for (const step of steps) readJoinStep(place, relations, step)
  return alias ? renamed(place.outer, relations, alias) : relations
}

/** BigQuery's joins in parentheses do not see what is to their left. */
function readOperand({ outer, left }: Place, source: Source): Relation[] {
  return readSource({ outer, left: source.kind === 'join' ? unsure(left) : left }, source)
}

/** Adds the right side of a join to `relations`, which holds its left side. */
export function readJoinStep({ outer, left }: Place, relations: Relation[], step: JoinStep): void {
  const right = readOperand({ outer, left: within(left, relations, 'aliases') }, step.source)
  const leftCount = relations.length
  relations.push(...right)
  outer.findings.spend(relations.length)

  // Whether ON sees past a comma depends on a setting in Spark.
  if (step.on) readTerms(within(left, relations, 'aliases'), step.on)
  // BigQuery's comma binds as tightly as JOIN, so USING may reach back past it.
  const joined = step.using && { ...within(left, [...left.relations, ...relations], 'nothing'), parent: undefined }
  if (joined) for (const column of step.using ?? []) readName(joined, [column], false)
  if (step.natural) for (const { table } of relations) table?.wideUses.push({ construct: 'NATURAL JOIN', except: [] })
  if (step.hides) hide(outer, step.hides === 'right' ? right : relations.slice(0, leftCount), relations)
}

/** Hides one side of a SEMI or ANTI join, and what the engine may drop with it for having the same name. */
function hide({ findings }: Scope, side: readonly Relation[], joined: readonly Relation[]): void {
  for (const relation of side) relation.isHidden = true
  if (!findings.rules.semiJoinHidesByName) return
  findings.spend(side.length * joined.length)
  for (const relation of joined) {
    if (relation.isHidden || !side.some((hidden) => mayShareName(hidden, relation))) continue
    relation.mayBeGone = true
    relation.columns = NO_COLUMNS
  }
}

/** The engine makes up a name, such as `unnamed_subquery`, for a relation that has none. */
function mayShareName(one: Relation, other: Relation): boolean {
  if (one.alias === undefined || other.alias === undefined) return true
  const names = [foldWidely(one.alias), ...one.possibleAliases]
  return [foldWidely(other.alias), ...other.possibleAliases].some((name) => names.includes(name))
}

/** Several relations under one new name. Whether the old names still work varies, so they stay possible. */
export function renamed(scope: Scope, relations: readonly Relation[], { name, columns }: Alias): Relation[] {
  scope.findings.spend(relations.length)
  return relations.map((relation) => {
    if (columns?.length) relation.table?.wideUses.push({ construct: 'a list of column aliases', except: [] })
    return {
      ...relation,
      alias: name === undefined ? undefined : scope.findings.key(name),
      possibleAliases: name === undefined ? relation.possibleAliases : [...relation.possibleAliases, foldWidely(name)],
      columns: columns?.length ? NO_COLUMNS : relation.columns,
    }
  })
}
