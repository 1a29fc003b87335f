import type { EngineCall } from '../../core/engine.js'
import type { Name, Namespace } from '../../core/names.js'
import { RELATIONS, schemaAndTable } from './catalog.js'
import type { Database } from './database.js'
import { readsOf } from './definitions.js'

const label = (oid: string): string => `(
  SELECT pg_catalog.format('%I.%I', n.nspname, c.relname) FROM ${RELATIONS} WHERE c.oid = ${oid})`

/** Gives the read policies of the table `oid` in a form that can be compared with another table's. */
const policiesOf = (oid: string, kind: 'p.polpermissive' | 'NOT p.polpermissive'): string => `ARRAY(
  SELECT p.polroles::text || pg_get_expr(p.polqual, p.polrelid) FROM pg_policy p
  WHERE p.polrelid = ${oid} AND p.polcmd IN ('r', '*') AND p.polqual IS NOT NULL AND ${kind})`

/**
 * `reached` is the table itself and all that lies behind it, each with the view that reads it directly, since that
 * view's owner is whose policies apply. PostgreSQL applies only the policies of the table that a query names, so
 * `family` pairs each reached table with those that share its rows.
 */
const GAPS = `
  WITH RECURSIVE reached(oid, reader, copy) AS (
    SELECT c.oid, NULL::oid, NULL::oid FROM ${RELATIONS} WHERE n.nspname = $1 AND c.relname = $2
    UNION
    SELECT d.refobjid, v.oid, coalesce(reached.copy, CASE WHEN v.relkind = 'm' THEN v.oid END)
    FROM reached JOIN pg_class v ON v.oid = reached.oid, LATERAL (SELECT d.refobjid FROM ${readsOf('v.oid')}) d
  ), below(start, oid) AS (
    SELECT oid, oid FROM reached UNION SELECT start, i.inhrelid FROM below JOIN pg_inherits i ON i.inhparent = below.oid
  ), family(start, oid) AS (
    SELECT * FROM below UNION SELECT start, i.inhparent FROM family JOIN pg_inherits i ON i.inhrelid = family.oid
  )
  SELECT DISTINCT 'family' AS kind, ${label('secured.oid')} AS secured, ${label('t.oid')} AS through
  FROM family JOIN pg_class t ON t.oid = family.start AND NOT t.relrowsecurity
  JOIN pg_class secured ON secured.oid = family.oid AND secured.relrowsecurity
  UNION
  SELECT 'policies', ${label('secured.oid')}, ${label('t.oid')}
  FROM (SELECT * FROM family EXCEPT SELECT * FROM below) above
  JOIN pg_class t ON t.oid = above.start AND t.relrowsecurity
  JOIN pg_class secured ON secured.oid = above.oid AND secured.relrowsecurity,
  LATERAL (SELECT ${policiesOf('t.oid', 'p.polpermissive')} AS grants) own
  WHERE cardinality(own.grants) > 0 AND NOT (own.grants <@ ${policiesOf('secured.oid', 'p.polpermissive')}
    AND ${policiesOf('t.oid', 'NOT p.polpermissive')} @> ${policiesOf('secured.oid', 'NOT p.polpermissive')})
  UNION
  SELECT CASE WHEN copy IS NULL THEN 'owner' ELSE 'copy' END, ${label('t.oid')}, ${label('coalesce(copy, v.oid)')}
  FROM reached JOIN pg_class t ON t.oid = reached.oid AND t.relrowsecurity
  JOIN pg_class v ON v.oid = reached.reader JOIN pg_roles owner ON owner.oid = v.relowner
  WHERE copy IS NOT NULL OR NOT EXISTS (
    SELECT FROM pg_options_to_table(v.reloptions) WHERE option_name = 'security_invoker' AND option_value::boolean
  ) AND (
    owner.rolsuper OR owner.rolbypassrls OR (pg_has_role(owner.oid, t.relowner, 'USAGE') AND NOT t.relforcerowsecurity)
    OR EXISTS (SELECT FROM pg_policy p WHERE p.polrelid = t.oid AND p.polcmd IN ('r', '*') AND p.polroles <> '{0}')
  )
  ORDER BY 1, 2, 3`

interface Gap {
  kind: 'family' | 'policies' | 'owner' | 'copy'
  /** The table that has row-level security. */
  secured: string
  through: string
}

const CAUSES: Record<Gap['kind'], (through: string) => string> = {
  family: (table) => `${table} shares its rows and has none of its own. Enable it there too`,
  policies: (table) => `${table} shares its rows and has other policies. Give it the same ones`,
  owner: (view) => `the view ${view} reads it as its owner. Set security_invoker on that view`,
  copy: (view) => `the materialized view ${view} holds a copy of its rows. Use a view with security_invoker`,
}

export async function rowSecurityGaps(
  { database, namespace }: { database: Database; namespace: Namespace },
  tables: readonly Name[],
  call: EngineCall,
): Promise<string[]> {
  const valueLists = tables.map((table) => schemaAndTable(table, namespace))
  const found = await database.lookUpEach<Gap>(GAPS, valueLists, call)
  return tables.flatMap((table, at) => {
    const name = table.slice(-2).join('.')
    return (found[at] ?? []).map(
      ({ kind, secured, through }) =>
        `${name} bypasses the row-level security of ${secured}: ${CAUSES[kind](through)}, or do not allow ${name}.`,
    )
  })
}
