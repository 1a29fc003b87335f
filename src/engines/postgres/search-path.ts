// What a bare name can reach besides the built-ins. The connection itself searches only the default schema, so that the
// text of a view names every other schema. A caller's statement gets the further schemas for its own transaction.
import { type EngineCall, type PathFunction, type SearchPath, type TimeLimit, timeLimit } from '../../core/engine.js'
import { foldAscii, type Name, nameKey } from '../../core/names.js'
import { FIRST_USER_OID, IS_USER_SCHEMA } from './catalog.js'
import type { Database } from './database.js'

const REFRESH_AFTER_MS = 2000
const EXPIRE_AFTER_MS = 10_000

const extensionOf = (catalog: string, oid: string): string =>
  `LEFT JOIN pg_depend e ON e.classid = '${catalog}'::regclass::oid AND e.objid = ${oid} AND e.deptype = 'e'`

/** `reset_val` is the path that the login would have in psql. */
const LOGIN_PATH = `
  SELECT replace(coalesce(replace(parts[1], '""', '"'), lower(parts[2])), '$user', current_user::text) AS name, at
  FROM pg_settings, regexp_matches(reset_val, '"((?:[^"]|"")*)"|([^,[:space:]]+)', 'g') WITH ORDINALITY m(parts, at)
  WHERE pg_settings.name = 'search_path'`

/**
 * A schema of the login's path that has only tables adds nothing, because a bare table is never sought there. One with an
 * extension's operators is added even if it is not on that path, or citext would be compared as plain text.
 * As `t.x`, only an extension's immutable functions are trusted: dblink's run SQL.
 */
const SEARCH_PATH = `
  WITH login AS MATERIALIZED (${LOGIN_PATH}), operators AS (
    SELECT o.oprnamespace AS namespace, o.oprname AS name, bool_and(e.objid IS NOT NULL) AS "isExtension"
    FROM pg_operator o ${extensionOf('pg_operator', 'o.oid')} WHERE o.oid >= ${FIRST_USER_OID} GROUP BY 1, 2
  ), further AS (
    SELECT n.nspname AS name, n.oid IN (SELECT namespace FROM operators) AS "hasOperators",
      (SELECT min(at) FROM login WHERE login.name = n.nspname::text) AS at
    FROM pg_namespace n
    WHERE ${IS_USER_SCHEMA} AND n.nspname <> $1::name AND has_schema_privilege(n.oid, 'USAGE') AND CASE
      WHEN n.nspname::text IN (SELECT name FROM login) THEN EXISTS (
        SELECT FROM pg_depend d WHERE d.refclassid = 'pg_namespace'::regclass::oid AND d.refobjid = n.oid
          AND d.classid <> 'pg_class'::regclass::oid)
      ELSE n.oid IN (SELECT namespace FROM operators WHERE "isExtension") END
  ), functions AS (
    SELECT p.proname AS name, n.nspname AS schema, CASE WHEN e.objid IS NULL THEN 'user' ELSE 'extension' END AS origin,
      bool_or(p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1 AND (e.objid IS NULL OR p.provolatile <> 'i'))
        AS "isAttribute"
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace ${extensionOf('pg_proc', 'p.oid')}
    WHERE p.oid >= ${FIRST_USER_OID} AND p.prokind <> 'p'
      AND (n.nspname IN ($1::name, 'pg_catalog') OR n.nspname IN (SELECT name FROM further))
    GROUP BY 1, 2, 3
  )
  SELECT ARRAY(SELECT pg_catalog.to_json(further) FROM further ORDER BY at, name) AS schemas, ARRAY(
    SELECT pg_catalog.to_json(ARRAY[n.nspname, name]) FROM operators JOIN pg_namespace n ON n.oid = namespace
    WHERE "isExtension"
  ) AS operators, ARRAY(SELECT pg_catalog.to_json(one) FROM (
    TABLE functions UNION ALL
    SELECT DISTINCT proname, 'pg_catalog'::name, 'built-in', false FROM pg_proc
    WHERE proname IN (SELECT name FROM functions) AND pronamespace = 'pg_catalog'::regnamespace::oid AND oid < ${FIRST_USER_OID}
  ) one) AS functions`

interface Row extends Pick<SearchPath, 'schemas'> {
  operators: Name[]
  functions: (PathFunction & { name: string })[]
}

interface Entry {
  path: SearchPath
  readAt: number
  isRefreshing?: boolean
}

/** Kept for a few seconds for each role. A busy caller never waits: the entry is refreshed in the background. */
export class SearchPathCache {
  readonly #byRole = new Map<string | undefined, Entry>()

  constructor(
    private readonly database: Database,
    private readonly schema: string,
  ) {}

  async get(call: EngineCall): Promise<SearchPath> {
    const role = this.database.roleOrLogin(call)
    const entry = this.#byRole.get(role)
    if (!entry || ageOf(entry) > EXPIRE_AFTER_MS) return this.#read(role, call)
    if (ageOf(entry) > REFRESH_AFTER_MS && !entry.isRefreshing) {
      entry.isRefreshing = true
      // After a failure the entry expires, and the call that then reads it is told why.
      this.#read(role, timeLimit(REFRESH_AFTER_MS)).catch(() => {})
    }
    return entry.path
  }

  async #read(role: string | undefined, limit: TimeLimit): Promise<SearchPath> {
    const readAt = performance.now()
    const [row] = (await this.database.lookUpAs<Row>(role, SEARCH_PATH, [[this.schema]], limit)).flat() as [Row]
    const functions = new Map<string, PathFunction[]>()
    for (const one of row.functions) {
      const key = foldAscii(one.name)
      functions.set(key, [...(functions.get(key) ?? []), one])
    }
    const path = { schemas: row.schemas, functions, operators: new Set(row.operators.map(nameKey)) }
    for (const [other, entry] of this.#byRole) if (ageOf(entry) > EXPIRE_AFTER_MS) this.#byRole.delete(other)
    this.#byRole.set(role, { path, readAt })
    return path
  }
}

function ageOf({ readAt }: Entry): number {
  return performance.now() - readAt
}
