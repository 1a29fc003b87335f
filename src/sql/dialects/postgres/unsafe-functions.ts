import type { Name } from '../../../core/names.js'

const UNSAFE = [
  'nextval|currval|lastval|setval|setseed|set_config|lo_\\w+|loread|lowrite|brin_\\w+|gin_\\w+', // changes or reads state
  '\\w+_to_xml\\w*|ts_stat|ts_rewrite|currtid2|satisfies_hash_partition', // a query or table in a string
  'pg_\\w+|binary_upgrade_\\w+|txid_\\w+|mxid_age|current_setting|current_query|inet_(client|server)_\\w+', // the server
  'has_\\w+_privilege|(col|obj|shobj)_description|regclass|to_reg\\w+|acl\\w+|makeaclitem', // catalogs
  'format_type|oidvectortypes|row_security_active|\\w+_validator|amvalidate', // catalogs
  '\\w+(larger|smaller|_canonical|_subdiff|_transfn|inc_any|dec_any)|(hash|gist|spg)_\\w+|nameconcatoid', // internal
]

/** The built-ins that were reviewed and are not safe. scripts/function-lists.mjs compares this with the catalog. */
export const UNSAFE_FUNCTIONS = new RegExp(`^(${UNSAFE.join('|')})$`)

/** Given the id of any table's row type, `record_in` and its like tell what its columns are. */
const TYPE_SUPPORT = /^((array|domain|enum|range|multirange|record)_(in|recv)|reg\w+(in|out)|aclitem\w+)$/

/** `st_*` is the usual prefix, and these read a table that an argument names, or run an argument as SQL. */
const POSTGIS_UNSAFE =
  /^st_(estimatedextent|findextent|getfaceedges|getfacegeometry|mapalgebra\w*|retile|createoverview|valuecount|valuepercent)$/

/** Whether no prefix in the policy may admit this call. With a live catalog, no other built-in is admitted either. */
export function needsExactName(name: Name): boolean {
  const [own = '', schema] = name.toReversed()
  if (POSTGIS_UNSAFE.test(own)) return true
  if (schema !== undefined) return /^(pg_|information_schema$)/.test(schema)
  return UNSAFE_FUNCTIONS.test(own) || TYPE_SUPPORT.test(own)
}
