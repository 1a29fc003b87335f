import type { LedgerOptions } from '../options.js'
import { openMemoryStore } from './memory.js'
import type { Store } from './store.js'

/** Loads only the driver that is needed. The store connects when it is used, and again after a failure. */
export async function openStore(options: LedgerOptions): Promise<Store> {
  switch (options.type) {
    case 'memory':
      return openMemoryStore()
    case 'sqlite':
      return new (await import('./sqlite.js')).SqliteStore(options.path)
    case 'postgres':
      return new (await import('./postgres.js')).PostgresStore(options.url)
  }
}
