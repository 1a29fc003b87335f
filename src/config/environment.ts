import { ConfigError } from '../core/errors.js'
import type { KeyPath, Locate } from '../options/validate.js'

/** Replaces `${NAME}` inside strings. It works on parsed values, so that a variable cannot add keys to the config. */
export function withEnvironment(
  config: unknown,
  locate: Locate,
  isLeftAlone: (path: KeyPath) => boolean = () => false,
): unknown {
  const visit = (value: unknown, path: KeyPath): unknown => {
    if (isLeftAlone(path)) return value
    if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]))
    if (typeof value === 'object' && value !== null) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, [...path, key])]))
    }
    if (typeof value !== 'string') return value
    return value.replace(/\$\{([^}]*)\}/g, (_reference, name: string) => {
      // Left as it is, a shell's ${NAME:-default} would be taken for the value.
      if (!/^\w+$/.test(name)) throw new ConfigError(`${locate(path)}: a variable is written \${NAME}, with no default`)
      const setting = process.env[name]
      if (setting) return setting
      throw new ConfigError(`${locate(path)}: the environment variable ${name} is not set, or is empty`)
    })
  }
  return visit(config, [])
}
