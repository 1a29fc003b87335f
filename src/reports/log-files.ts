import { createReadStream, existsSync, openSync, readdirSync, statSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { pipeline, type Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { ConfigError, messageOf } from '../core/errors.js'

/** What logrotate puts after a name: `.1`, `.2.gz`, `-20300131`. */
const ROTATED_SUFFIX = /^[.-]\d[\d_-]*(\.gz)?$/

export interface LogFile {
  name: string
  text(): AsyncIterable<string>
}

/** The log's rotated copies, oldest first, and then the log. Only files that exist. */
export function withRotated(log: string): string[] {
  const [folder, name] = [dirname(log), basename(log)]
  const rotated = (existsSync(folder) ? readdirSync(folder) : [])
    .filter((file) => file.startsWith(name) && ROTATED_SUFFIX.test(file.slice(name.length)))
    .map((file) => join(folder, file))
    .sort((one, other) => statSync(one).mtimeMs - statSync(other).mtimeMs)
  return existsSync(log) ? [...rotated, log] : rotated
}

/** Opens the file now, so that a rotation during a long search changes nothing. `-` is standard input. */
export function openLog(path: string): LogFile {
  if (path === '-') return { name: 'standard input', text: () => process.stdin.setEncoding('utf8') }
  const unreadable = (error: unknown): ConfigError => new ConfigError(`${path}: cannot be read: ${messageOf(error)}`)
  try {
    const fd = openSync(path, 'r')
    return {
      name: path,
      async *text(): AsyncGenerator<string> {
        const file = createReadStream(path, { fd })
        const bytes: Readable = path.endsWith('.gz') ? pipeline(file, createGunzip(), () => {}) : file
        try {
          yield* bytes.setEncoding('utf8')
        } catch (error) {
          throw unreadable(error)
        }
      },
    }
  } catch (error) {
    throw unreadable(error)
  }
}
