import type { EngineCall, TableDefinition, TableInfo, TableSummary } from '../../core/engine.js'
import type { Name } from '../../core/names.js'
import type { Api } from './api.js'
import { nameOf } from './dry-run.js'
import { columnOf } from './values.js'
import type { DatasetList, Table, TableList } from './wire.js'

const PARALLEL_REQUESTS = 8
const PAGE_SIZE = 1000

/** Like `Promise.all` over `map`, but within BigQuery's limits on concurrent requests. */
export async function inParallel<In, Out>(items: readonly In[], ask: (item: In) => Promise<Out>): Promise<Out[]> {
  const answers: Out[] = []
  const queue = [...items.entries()].reverse()
  const work = async (): Promise<void> => {
    for (let next = queue.pop(); next; next = queue.pop()) answers[next[0]] = await ask(next[1])
  }
  return Promise.all(Array.from({ length: PARALLEL_REQUESTS }, work))
    .then(() => answers)
    .finally(() => queue.splice(0))
}

export function tablePath([project = '', dataset = '', table = '']: Name): string[] {
  return [project, 'datasets', dataset, 'tables', table]
}

/** Metadata from the REST API, which costs no query bytes. Nothing is cached, so no user sees another's. */
export class Catalog {
  constructor(
    private readonly api: Api,
    private readonly project: string,
  ) {}

  definitions(names: readonly Name[], call: EngineCall): Promise<(TableDefinition | undefined)[]> {
    return inParallel(names, async (name) => {
      const table = name.at(-1)?.endsWith('*') ? undefined : await this.#table(name, [400, 404], call)
      if (!table) return undefined
      const columns = (table.schema?.fields ?? []).map(columnOf)
      if (kindOf(table) !== 'view') return { name, columns }
      const sql = table.view?.useLegacySql ? undefined : (table.view ?? table.materializedView)?.query
      return { name, columns, view: { sql: sql || null, namespace: { catalog: name[0] } } }
    })
  }

  async describeTable(name: Name, call: EngineCall): Promise<TableInfo | undefined> {
    const table = await this.#table(name, [400, 404], call)
    if (!table) return undefined
    const columns = (table.schema?.fields ?? []).map((field) => ({ ...columnOf(field), ...commentOf(field) }))
    return { name, kind: kindOf(table), ...commentOf(table), columns }
  }

  async listTables(schemas: readonly Name[] | undefined, call: EngineCall): Promise<TableSummary[]> {
    const listed = await inParallel(schemas ?? (await this.datasets(call)), (dataset) => this.tablesOf(dataset, call))
    return listed.flatMap((inDataset) => inDataset ?? [])
  }

  async summarize(names: readonly Name[], call: EngineCall): Promise<TableSummary[]> {
    const found = await inParallel(names, async (name) => {
      const table = await this.#table(name, [400, 403, 404], call)
      return table ? [{ name, kind: kindOf(table), ...commentOf(table) }] : []
    })
    return found.flat()
  }

  /** Those of the default project that this identity can see. */
  async datasets(call: EngineCall): Promise<Name[]> {
    const pages = await this.#pages<DatasetList>([this.project, 'datasets'], [], call)
    return pages
      .flatMap(({ datasets = [] }) => datasets)
      .map(({ datasetReference }) => [this.project, datasetReference?.datasetId ?? ''])
  }

  /** `undefined` for a dataset that is missing, or that this identity may not list. */
  async tablesOf([project = '', dataset = '']: Name, call: EngineCall): Promise<TableSummary[] | undefined> {
    const pages = await this.#pages<TableList>([project, 'datasets', dataset, 'tables'], [403, 404], call)
    if (!pages.length) return undefined
    return pages
      .flatMap(({ tables = [] }) => tables)
      .map((table) => ({ name: nameOf(table.tableReference), kind: kindOf(table) }))
  }

  async #table(name: Name, absentOn: number[], call: EngineCall): Promise<Table | undefined> {
    // A URL reads an empty segment, or one of dots, as a step to some other resource.
    if (name.length !== 3 || name.some((part) => /^\.*$/.test(part))) return undefined
    return this.api.send<Table>({ path: tablePath(name), absentOn }, call)
  }

  async #pages<Page extends { nextPageToken?: string }>(
    path: string[],
    absentOn: number[],
    call: EngineCall,
  ): Promise<Page[]> {
    const pages: Page[] = []
    do {
      const query = { maxResults: PAGE_SIZE, pageToken: pages.at(-1)?.nextPageToken }
      const page = await this.api.send<Page>({ path, query, absentOn }, call)
      if (!page) return []
      pages.push(page)
    } while (pages.at(-1)?.nextPageToken)
    return pages
  }
}

function kindOf({ type = '', view, materializedView }: Table): TableSummary['kind'] {
  return type.endsWith('VIEW') || view || materializedView ? 'view' : 'table'
}

function commentOf({ description }: { description?: string }): { comment?: string } {
  return description ? { comment: description } : {}
}
