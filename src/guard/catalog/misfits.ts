// The ways in which a denial can fail to fit the catalog, each as a sentence for the operator.
import { distance } from 'fastest-levenshtein'
import type { TableDefinition } from '../../core/engine.js'
import { type Name, sameName } from '../../core/names.js'
import { type Denial, type DeniedColumn, deniesColumn, isOnColumn, namesTable } from '../../core/policy.js'
import type { Naming } from '../../sql/naming.js'
import { nearest } from '../../text/nearest.js'
import { columnList, type History } from './history.js'

const MOST_EDITS_IN_A_TYPO = 2
/** Lists, structs, maps and documents, as the four engines name them. */
const NESTED_TYPE = /\]$|^(array|struct|record|map|union|jsonb?|hstore|variant)\b/i

/** Such as "a column of shop.customers". */
export function subjectOf(denial: Denial, naming: Naming): string {
  return `${isOnColumn(denial) ? 'a column of ' : ''}${naming.display(denial.table)}`
}

export function deniedName(denial: Denial, naming: Naming): string {
  return [naming.display(denial.table), ...(isOnColumn(denial) ? [denial.column] : [])].join('.')
}

/** Why a denial can have no effect on the table that it names. */
export function columnMisfit(
  denial: DeniedColumn,
  { columns }: Pick<TableDefinition, 'columns'>,
  naming: Naming,
): string | undefined {
  const column = columns.find(({ name }) => deniesColumn([denial], name))
  if (!column) {
    const [meant] = nearest(
      denial.column,
      columns.map(({ name }) => name),
      1,
    )
    return `The policy denies ${deniedName(denial, naming)}, and that table has no such column. Did you mean ${meant}?`
  }
  if (!('values' in denial && NESTED_TYPE.test(column.type))) return undefined
  return `The policy denies values of ${deniedName(denial, naming)}, which is ${column.type}. Whole cells are compared, so name a column that holds one plain value.`
}

/** How a denial that once fitted a table has lost its hold on it. */
export function driftOf(denial: Denial, table: TableDefinition, history: History, naming: Naming): string | undefined {
  const same = history.anchorWithId(denial, table.id)
  if (!same && !history.anchorNamed(denial, table.name)) return undefined
  const said = (change: string): string => `The policy denies ${deniedName(denial, naming)}, and ${change}.`
  const title = (): string => naming.display(table.name)

  if (same && ![table.name, ...(table.relatives ?? [])].some((name) => namesTable(denial, name))) {
    return said(`${naming.display(same.table.name)} has been renamed to ${title()}`)
  }
  if (!isOnColumn(denial)) return undefined
  const renamed = same && table.columns.find(({ id, name }) => id === same.columnId && !deniesColumn([denial], name))
  if (renamed) return said(`that column of ${title()} has been renamed to ${renamed.name}`)
  const isThere = table.columns.some(({ name }) => deniesColumn([denial], name))
  return isThere ? undefined : said(`${title()} no longer has that column`)
}

export function isTypoOf(written: Name, meant: Name): boolean {
  return distance(written.join('.'), meant.join('.')) <= MOST_EDITS_IN_A_TYPO
}

/** Whether `table` could well be the table that was denied as `denied`, which had the definition `before`. */
export function looksLike(table: TableDefinition, denial: Denial, denied: Name, before?: TableDefinition): boolean {
  const isBeside = sameName(table.name.slice(0, -1), denied.slice(0, -1))
  return (
    (before !== undefined && columnList(before) === columnList(table)) ||
    (isBeside && isOnColumn(denial) && table.columns.some(({ name }) => deniesColumn([denial], name))) ||
    (before === undefined && isTypoOf(denied, table.name))
  )
}
