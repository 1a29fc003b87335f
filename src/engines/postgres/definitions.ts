import type { EngineCall, OpenCatalog, TableDefinition, TimeLimit } from '../../core/engine.js'
import type { Name, Namespace } from '../../core/names.js'
import { IS_TABLE_OR_VIEW, IS_USER_SCHEMA, inCatalog, RELATIONS, schemaAndTable } from './catalog.js'
import type { Database } from './database.js'

/** The relations that the view `view` reads itself, as `d.refobjid`. */
export const readsOf = (view: string): string => `
  pg_rewrite r JOIN pg_depend d ON r.ev_class = ${view} AND r.ev_type = '1' AND d.classid = 'pg_rewrite'::regclass::oid
    AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass::oid AND d.refobjid <> r.ev_class`

const namesOf = (oids: string): string => `ARRAY(
  SELECT ARRAY[n.nspname, t.relname] FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
  WHERE t.oid = ANY (${oids}) AND t.oid <> c.oid AND t.relkind <> 'S')`

/** `start` is an array of tables. The result also holds all that is reached from them in one direction. */
const lineOf = (start: string, from: string, to: string): string => `ARRAY(
  WITH RECURSIVE line(oid) AS (
    SELECT pg_catalog.unnest(${start}) UNION SELECT i.${to} FROM line JOIN pg_inherits i ON i.${from} = line.oid
  ) SELECT oid FROM line)`

/**
 * The columns in the partition keys of `partitioned`, where each one, also inside an expression, has an internal
 * dependency on its table. Inheritance has no key, so there a CHECK that one of `children` adds stands for it,
 * unless it only says that the column IS NOT NULL. Its parse tree is read, because printing its text waits for a lock.
 */
const keyOf = (partitioned: string, children: string): string => `ARRAY(
  SELECT a.attname FROM pg_depend d JOIN pg_attribute a ON a.attrelid = d.objid AND a.attnum = d.objsubid
  WHERE d.classid = 'pg_class'::regclass::oid AND d.objid = ANY (${partitioned}) AND d.objsubid > 0 AND d.deptype = 'i'
  UNION
  SELECT a.attname FROM pg_constraint k JOIN pg_class t ON t.oid = k.conrelid AND NOT t.relispartition
  JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey) AND a.attinhcount > 0
  WHERE k.conrelid = ANY (${children}) AND k.contype = 'c' AND k.coninhcount = 0 AND strpos(
    regexp_replace(k.conbin::text, '[{]NULLTEST :arg [{]VAR [^}]*[}] :nulltesttype 1', '', 'g'),
    ':varattno ' || a.attnum::text || ' ') > 0)`

// Each part is under a CASE, so that a plain table costs little more than its columns.
const DEFINITION = `
  SELECT c.oid::text AS id, ARRAY[n.nspname, c.relname] AS name,
    ARRAY(
      SELECT pg_catalog.json_build_object('name', a.attname, 'type', format_type(a.atttypid, NULL), 'id', a.attnum)
      FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
    ) AS columns,
    CASE WHEN c.relkind IN ('v', 'm') THEN pg_catalog.json_build_object(
      'sql', CASE WHEN $3::boolean THEN pg_get_viewdef(c.oid) END,
      'reads', ${namesOf(`ARRAY(
        WITH RECURSIVE behind(oid) AS (SELECT c.oid UNION SELECT d.refobjid FROM behind, LATERAL (
          SELECT d.refobjid FROM ${readsOf('behind.oid')}) d
        ) SELECT oid FROM behind)`)}
    ) END AS view,
    CASE WHEN c.relhassubclass OR c.relkind = 'p' OR EXISTS (SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid) THEN (
      SELECT pg_catalog.json_build_object(
        'parents', ${namesOf('ARRAY(SELECT i.inhparent FROM pg_inherits i WHERE i.inhrelid = c.oid)')},
        'relatives', ${namesOf(lineOf('below', 'inhrelid', 'inhparent'))},
        'partitionKey', ${keyOf('below', 'pg_catalog.array_remove(below, c.oid)')},
        'ancestorsKey', ${keyOf('pg_catalog.array_remove(above, c.oid)', 'above')})
      FROM (
        SELECT ${lineOf('ARRAY[c.oid]', 'inhparent', 'inhrelid')} AS below,
          ${lineOf('ARRAY[c.oid]', 'inhrelid', 'inhparent')} AS above OFFSET 0
      ) family
    ) END AS family
  FROM ${RELATIONS} WHERE n.nspname = $1 AND c.relname = $2 AND ${IS_TABLE_OR_VIEW}`

const NAMES = `SELECT ARRAY[n.nspname, c.relname] AS name FROM ${RELATIONS} WHERE ${IS_TABLE_OR_VIEW} AND ${IS_USER_SCHEMA}`

interface Row extends Pick<TableDefinition, 'id' | 'name' | 'columns'> {
  view: { sql: string | null; reads: Name[] } | null
  family: Required<Pick<TableDefinition, 'parents' | 'relatives' | 'partitionKey' | 'ancestorsKey'>> | null
}

/** Tables as the catalog defines them. Every role may read that, whatever it is granted. */
export class Definitions {
  constructor(
    private readonly database: Database,
    private readonly namespace: Namespace,
  ) {}

  async asCaller(names: readonly Name[], call: EngineCall): Promise<(TableDefinition | undefined)[]> {
    const found = await this.database.lookUpEach<Row>(DEFINITION, this.#valuesFor(names, { withText: true }), call)
    return found.map(([row]) => row && this.#definition(row))
  }

  /** Without the text of views: printing one waits for a lock, which a REFRESH can hold for minutes. */
  readonly asLogin: OpenCatalog = {
    names: async (limit: TimeLimit) => {
      const [rows = []] = await this.database.lookUpAsLogin<{ name: Name }>(NAMES, [[]], limit)
      return rows.map(({ name }) => inCatalog(name, this.namespace))
    },
    definitions: async (names, limit) => {
      const found = await this.database.lookUpAsLogin<Row>(
        DEFINITION,
        this.#valuesFor(names, { withText: false }),
        limit,
      )
      return found.map(([row]) => row && this.#definition(row))
    },
  }

  /** The database part is not compared: a pooler may know the same database by another name. */
  #valuesFor(names: readonly Name[], { withText }: { withText: boolean }): (string | null)[][] {
    const sendable = (part: string | null): string | null => (part?.includes('\0') ? null : part)
    return names.map((name) => [...schemaAndTable(name, this.namespace).map(sendable), String(withText)])
  }

  #definition({ view, family, name, ...rest }: Row): TableDefinition {
    const { namespace } = this
    const qualified = (table: Name): Name => inCatalog(table, namespace)
    return {
      ...rest,
      name: qualified(name),
      ...(view && { view: { sql: view.sql, namespace }, reads: view.reads.map(qualified) }),
      ...(family && { ...family, parents: family.parents.map(qualified), relatives: family.relatives.map(qualified) }),
    }
  }
}
