import type { FunctionUse, QualifiedColumn, WideUse } from '../../core/facts.js'
import type { Dialect, Name, Namespace, ResolvedName } from '../../core/names.js'
import { identifierKey } from '../names.js'
import { RejectedSql } from '../rejections.js'

/** Each name is tried against each table in scope, so this bounds a text with thousands of both. */
const MOST_COMPARISONS = 1_000_000

export interface FoundTable {
  name: ResolvedName
  columns: Set<string>
  qualifiedColumns: QualifiedColumn[]
  systemColumns: string[]
  wideUses: WideUse[]
  isEarlierVersion?: boolean
}

/** What the analysis of one statement has found so far. */
export class Findings {
  readonly tables: FoundTable[] = []
  readonly functions: FunctionUse[] = []
  readonly pathColumns = new Set<string>()
  readonly listings: Name[] = []
  /** The keys of the names that select lists have given so far. */
  readonly outputNames = new Set<string>()
  private comparisons = 0

  constructor(
    readonly dialect: Dialect,
    readonly namespace: Namespace,
  ) {}

  addTable(name: ResolvedName): FoundTable {
    const table: FoundTable = { name, columns: new Set(), qualifiedColumns: [], systemColumns: [], wideUses: [] }
    this.tables.push(table)
    return table
  }

  key(identifier: string): string {
    return identifierKey(this.dialect, identifier)
  }

  spend(comparisons: number): void {
    this.comparisons += comparisons
    if (this.comparisons <= MOST_COMPARISONS) return
    throw new RejectedSql({ code: 'too_large', error: 'The statement has too many names over too many tables.' })
  }
}
