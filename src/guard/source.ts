import type { AuditLog } from '../audit/log.js'
import type { Ledger } from '../budget/ledger.js'
import type { Engine } from '../core/engine.js'
import type { Policy } from '../core/policy.js'
import type { Naming } from '../sql/naming.js'
import type { SqlReader } from '../sql/reader.js'
import { CatalogCache } from './catalog/cache.js'
import { DenialCheck } from './catalog/denial-check.js'
import { Families } from './catalog/families.js'
import { CatalogWatch } from './catalog/watch.js'
import type { Rewriter } from './rewriter.js'

interface SourceParts {
  name: string
  engine: Engine
  naming: Naming
  reader: SqlReader
  policy: Policy
  ledger: Ledger
  audit: AuditLog
  /** Absent where the policy has nothing that a statement is rewritten for. */
  rewriter?: Rewriter
}

/** One database with all that guards it. */
export interface Source extends SourceParts {
  catalog: CatalogCache
  families: Families
  denialCheck: DenialCheck
  /** Absent where the policy denies nothing, or the catalog can be read only by a caller. */
  watch?: CatalogWatch
}

export function sourceOf(parts: SourceParts): Source {
  const { engine, policy } = parts
  const catalog = new CatalogCache(engine)
  const watched = policy.denials.length > 0 ? engine.openCatalog : undefined
  return {
    ...parts,
    catalog,
    families: new Families(policy, catalog),
    denialCheck: new DenialCheck(parts, catalog),
    watch: watched && new CatalogWatch(watched, catalog, policy),
  }
}
