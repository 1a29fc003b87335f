import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type {
  AllowedTable,
  DryRun,
  Engine,
  EngineCall,
  Execution,
  ExecutionLimits,
  Privileges,
  Reads,
  Statement,
  TableDefinition,
  TableInfo,
  TableSummary,
} from '../../core/engine.js'
import type { Name, Namespace } from '../../core/names.js'
import { withRetries } from '../shared/retry.js'
import { Api } from './api.js'
import { Catalog } from './catalog.js'
import { readDryRun } from './dry-run.js'
import { dryRunError } from './errors.js'
import { DEFAULT_SCAN_BYTES, type Settings } from './options.js'
import { encodeParameters, type Parameters, planWithTypes } from './parameters.js'
import { findPrivileges } from './privileges.js'
import { type JobRequest, QueryJob } from './query-job.js'
import { readsOfRelation } from './relation.js'
import type { Job, QueryConfiguration } from './wire.js'

/** What a dry run found out that the real job needs. */
interface Preparation {
  parameters: Parameters
  /** A job can be cancelled only where it runs, and the cancel may be due before the submit is answered. */
  location?: string
}

/** How long a caller waits for a cancel to be acknowledged. After that it goes on in the background. */
const CANCEL_WAIT_MS = 500

export class BigQueryEngine implements Engine {
  readonly dialect = 'bigquery'
  readonly alwaysDryRun = true
  readonly defaultScanBytes = DEFAULT_SCAN_BYTES
  readonly namespace: Namespace
  readonly credential?: 'token'
  readonly #api: Api
  readonly #catalog: Catalog
  readonly #preparations = new WeakMap<Statement, Preparation>()
  readonly #cancels = new Set<Promise<void>>()

  constructor(private readonly settings: Settings) {
    this.namespace = { catalog: settings.project, schema: settings.dataset }
    this.credential = settings.identity === 'user' ? 'token' : undefined
    this.#api = new Api(settings)
    this.#catalog = new Catalog(this.#api, settings.project)
  }

  async dryRun(statement: Statement, call: EngineCall): Promise<DryRun> {
    const { job, parameters } = await planWithTypes(statement.params, (typed) => this.#plan(statement.sql, typed, call))
    this.#preparations.set(statement, { parameters, location: job.jobReference?.location })
    return readDryRun(job)
  }

  readsOf(relation: Name, call: EngineCall): Promise<Reads> {
    return readsOfRelation(this, relation, call)
  }

  /** A job that a rate limit turned away has ended without running, and only such a job is followed by another. */
  execute(statement: Statement, limits: ExecutionLimits, call: EngineCall): Promise<Execution> {
    return withRetries(call, async (attempt) => {
      const jobId = `queryward_${call.id}${attempt > 1 ? `_${attempt}` : ''}`
      const job = new QueryJob(this.#api, this.#jobRequest(jobId, statement, limits, call), call)
      try {
        return await job.run(limits)
      } finally {
        if (job.mayBeRunning) await this.#cancel(job)
      }
    })
  }

  definitions(names: readonly Name[], call: EngineCall): Promise<(TableDefinition | undefined)[]> {
    return this.#catalog.definitions(names, call)
  }

  listTables(schemas: readonly Name[] | undefined, call: EngineCall): Promise<TableSummary[]> {
    return this.#catalog.listTables(schemas, call)
  }

  summarize(names: readonly Name[], call: EngineCall): Promise<TableSummary[]> {
    return this.#catalog.summarize(names, call)
  }

  describeTable(name: Name, call: EngineCall): Promise<TableInfo | undefined> {
    return this.#catalog.describeTable(name, call)
  }

  async privileges(allowedTables: readonly AllowedTable[], call: EngineCall): Promise<Privileges> {
    const job = await this.#plan('SELECT 1', {}, call)
    const identity = job.user_email ?? job.principal_subject ?? 'unknown'
    const probe = { api: this.#api, catalog: this.#catalog, project: this.settings.project, identity }
    return findPrivileges(probe, allowedTables, call)
  }

  async close(): Promise<void> {
    await Promise.all(this.#cancels)
  }

  #plan(sql: string, parameters: Parameters, call: EngineCall): Promise<Job> {
    const { project, location } = this.settings
    const configuration = { dryRun: true, query: { ...this.#query(sql, parameters), useQueryCache: false } }
    return withRetries(call, async () => {
      // The reference requires an id, although a dry run creates no job.
      const jobId = `queryward_dry_${randomUUID()}`
      const body: Job = { jobReference: { projectId: project, jobId, location }, configuration }
      const job = await this.#api.sendOnce<Job>({ path: [project, 'jobs'], body }, call)
      if (job.status?.errorResult) throw dryRunError(job.status.errorResult)
      return job
    })
  }

  #query(sql: string, parameters: Parameters): QueryConfiguration {
    const { project, dataset } = this.settings
    const defaultDataset = dataset === undefined ? undefined : { projectId: project, datasetId: dataset }
    return { query: sql, useLegacySql: false, defaultDataset, ...parameters }
  }

  #jobRequest(jobId: string, statement: Statement, limits: ExecutionLimits, call: EngineCall): JobRequest {
    const { project, location, labels } = this.settings
    const prepared = this.#preparations.get(statement) ?? { parameters: encodeParameters(statement.params) }
    return {
      jobReference: { projectId: project, jobId, location: location ?? prepared.location },
      configuration: {
        jobTimeoutMs: asLimit(call.deadline - Date.now()),
        labels: { ...labels, queryward: 'true', ...(call.agent && { queryward_agent: asLabel(call.agent) }) },
        query: {
          ...this.#query(statement.sql, prepared.parameters),
          maximumBytesBilled: asLimit(limits.scanBytes ?? this.defaultScanBytes),
        },
      },
    }
  }

  async #cancel(job: QueryJob): Promise<void> {
    const cancel = job.cancel().finally(() => this.#cancels.delete(cancel))
    this.#cancels.add(cancel)
    await Promise.race([cancel, sleep(CANCEL_WAIT_MS, undefined, { ref: false })])
  }
}

/** A whole number in a string, and never 0, which BigQuery reads as no limit. */
function asLimit(amount: number): string {
  return String(Math.min(Math.max(Math.floor(amount), 1), Number.MAX_SAFE_INTEGER))
}

function asLabel(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9_-]/gu, '_')
    .slice(0, 63)
}
