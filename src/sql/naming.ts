import type { Dialect, Name, Namespace, ResolvedName } from '../core/names.js'
import { displayName, resolveName } from './names.js'

/** How one source spells and resolves names. */
export class Naming {
  constructor(
    readonly dialect: Dialect,
    readonly namespace: Namespace,
  ) {}

  resolve(name: Name): ResolvedName {
    return resolveName(this.dialect, name, this.namespace)
  }

  display(name: Name): string {
    return displayName(this.dialect, name, this.namespace)
  }
}
