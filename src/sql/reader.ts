import type { Facts } from '../core/facts.js'
import type { Namespace } from '../core/names.js'

/** Reads one dialect. `src/sql/<dialect>/index.ts` exports `loadReader(): Promise<SqlReader>`. */
export interface SqlReader {
  /** Never throws and never hangs: whatever goes wrong becomes the `rejection` of the facts. */
  inspect(sql: string, namespace: Namespace): Promise<Facts>
}
