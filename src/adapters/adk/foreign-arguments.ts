import type { BaseTool } from '@google/adk'
import type { Name, Namespace } from '../../core/names.js'
import type { StatementTask } from '../../tools/task.js'

export type Arguments = Record<string, unknown>

const CATALOG_ARGUMENT = /^(default_?)?(project|catalog|database|db)(_?(id|name))?$/i
const SCHEMA_ARGUMENT = /^(default_?)?(dataset|schema|search_?path)(_?(id|name))?$/i

function isScope(argument: string): boolean {
  return CATALOG_ARGUMENT.test(argument) || SCHEMA_ARGUMENT.test(argument)
}

/** The arguments of a call to a tool that is not Queryward's. */
export class ForeignArguments {
  readonly #declared: readonly string[]

  constructor(
    tool: BaseTool,
    private readonly args: Arguments,
  ) {
    const { parameters, parametersJsonSchema } = tool._getDeclaration?.() ?? {}
    const schema = (parameters ?? parametersJsonSchema) as { properties?: object } | undefined
    this.#declared = Object.keys(schema?.properties ?? {})
  }

  /** One that the tool does not take could be a decoy, sent to be checked while the tool reads another. */
  get(name: string): unknown {
    return this.#declared.length === 0 || this.#declared.includes(name) ? (this.args[name] ?? undefined) : undefined
  }

  /** The different values of the arguments that could hold the statement. */
  statements(configured: string | undefined): unknown[] {
    const names =
      configured && this.#declared.includes(configured) ? [configured] : [configured ?? 'sql', 'sql', 'query']
    return [...new Set(names.map((name) => this.get(name)))].filter((value) => value !== undefined)
  }

  /** The empty text, which is no name, unless the arguments name one table beyond doubt. */
  table(): string | Name {
    const [project, dataset, table] = ['project_id', 'dataset_id', 'table_id'].map((name) => this.get(name))
    const parts = project === undefined ? [dataset, table] : [project, dataset, table]
    // The tool may put them into a URL as they are.
    const isPlain = (part: unknown): part is string => typeof part === 'string' && /^[^/\\?#%]{1,1024}$/.test(part)
    return parts.every(isPlain) ? parts : ''
  }

  /** Those that could set where the tool looks for a name that is not fully qualified. */
  scopes(databaseIs: keyof Namespace): StatementTask['scopes'] {
    return Object.entries(this.args).flatMap(([argument, given]) => {
      if (given == null || given === '' || !isScope(argument)) return []
      const isSchema = SCHEMA_ARGUMENT.test(argument) || (databaseIs === 'schema' && /database|db/i.test(argument))
      const value = typeof given === 'string' ? given : JSON.stringify(given)
      return [{ argument, part: isSchema ? ('schema' as const) : ('catalog' as const), value }]
    })
  }
}

/** ADK hands one object to every callback and then to the tool, so a later callback could undo the check. */
export function lockArguments(args: Arguments, configured: string | undefined): void {
  const names = ['sql', 'query', 'table_id', configured]
  for (const [name, value] of Object.entries(args)) {
    if (!names.includes(name) && !isScope(name)) continue
    Object.defineProperty(args, name, {
      get: () => value,
      set(other: unknown) {
        if (other === value) return
        throw new Error(`Queryward has checked "${name}". Put the callback that changes it before Queryward's.`)
      },
    })
  }
}
