import { type EngineCall, timeLimit, type UserFunctions } from '../../core/engine.js'
import { foldAscii } from '../../core/names.js'
import type { Database } from './database.js'

const REFRESH_AFTER_MS = 2000
const EXPIRE_AFTER_MS = 10_000
/** The first object id that is not the system's own. */
const FIRST_USER_OID = 16384

/** An extension's overloads of built-ins are trusted. As `t.x`, only its immutable functions are: dblink's run SQL. */
const FUNCTIONS = `
  SELECT p.proname AS name, e.objid IS NULL AS "isUsers",
    p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1 AND (e.objid IS NULL OR p.provolatile <> 'i') AS "isAttribute"
  FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
  LEFT JOIN pg_depend e ON e.classid = 'pg_proc'::regclass::oid AND e.objid = p.oid AND e.deptype = 'e'
  WHERE p.oid >= ${FIRST_USER_OID}::oid AND n.nspname IN ($1::name, 'pg_catalog') AND p.prokind <> 'p'`

interface FunctionRow {
  name: string
  isUsers: boolean
  isAttribute: boolean
}

interface Entry {
  functions: UserFunctions
  readAt: number
  isRefreshing?: boolean
}

/** Kept for a few seconds for each role. A busy caller never waits: the list is refreshed in the background. */
export class UserFunctionCache {
  readonly #byRole = new Map<string | undefined, Entry>()

  constructor(
    private readonly database: Database,
    private readonly schema: string,
  ) {}

  async get(call: EngineCall): Promise<UserFunctions> {
    const entry = this.#byRole.get(this.database.roleOf(call))
    if (!entry || ageOf(entry) > EXPIRE_AFTER_MS) return this.#read(call)
    if (ageOf(entry) > REFRESH_AFTER_MS && !entry.isRefreshing) {
      entry.isRefreshing = true
      // After a failure the entry expires, and the call that then reads it is told why.
      this.#read({ id: call.id, user: call.user, ...timeLimit(REFRESH_AFTER_MS) }).catch(() => {})
    }
    return entry.functions
  }

  async #read(call: EngineCall): Promise<UserFunctions> {
    const readAt = performance.now()
    const rows = await this.database.lookUp<FunctionRow>(FUNCTIONS, [this.schema], call)
    const namesWhere = (flag: 'isUsers' | 'isAttribute'): Set<string> =>
      new Set(rows.filter((row) => row[flag]).map(({ name }) => foldAscii(name)))
    const functions = { names: namesWhere('isUsers'), attributes: namesWhere('isAttribute') }
    for (const [role, entry] of this.#byRole) if (ageOf(entry) > EXPIRE_AFTER_MS) this.#byRole.delete(role)
    this.#byRole.set(this.database.roleOf(call), { functions, readAt })
    return functions
  }
}

function ageOf({ readAt }: Entry): number {
  return performance.now() - readAt
}
