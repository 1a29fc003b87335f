import { createReadStream, createWriteStream } from 'node:fs'
import { PassThrough } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import { ConfigError } from '../../../../core/errors.js'
import { type DataFile, setting } from '../../data-files.js'

const ADVICE = `name its encoding with ${setting('encoding')}, such as windows-1252, latin-1, utf-16, cp932, gbk or euc-kr`

/** Names from Windows and Python that the web's list of encodings lacks. */
const OTHER_NAMES = new Map(
  Object.entries({ cp874: 'windows-874', cp932: 'shift_jis', cp936: 'gbk', cp950: 'big5', 'utf-8-sig': 'utf-8' }),
)

/** Node 20 cannot unpack Zstandard. */
export function canRecode({ path }: DataFile): boolean {
  return !/\.zst$/i.test(path)
}

/** Writes the file again as UTF-8 with one kind of line end, which is what DuckDB's readers take. */
export async function recode(file: DataFile, copy: string): Promise<DataFile> {
  if (!canRecode(file)) throw new ConfigError(`${file.label}: needs its encoding or line ends changed; unpack it first`)
  const encoding = (file.encoding ?? 'utf-8').toLowerCase()
  try {
    const decoder = new TextDecoder(OTHER_NAMES.get(encoding) ?? encoding.replace(/^latin[-_]/, 'latin'), {
      fatal: true,
    })
    await pipeline(
      createReadStream(file.path),
      /\.gz$/i.test(file.path) ? createGunzip() : new PassThrough(),
      async function* (chunks: AsyncIterable<Buffer>) {
        let held = ''
        for await (const chunk of chunks) {
          const text = held + decoder.decode(chunk, { stream: true })
          held = text.endsWith('\r') ? '\r' : ''
          yield text.slice(0, text.length - held.length).replace(/\r\n?/g, '\n')
        }
        yield decoder.decode()
      },
      createWriteStream(copy),
    )
    return { ...file, path: copy }
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException
    if (code === 'ERR_ENCODING_NOT_SUPPORTED')
      throw new ConfigError(`${file.label}: no encoding is known by the name ${file.encoding}; ${ADVICE}`)
    throw code.startsWith('ERR_ENCODING') ? encodingError(file) : error
  }
}

export function encodingError({ label, encoding = 'UTF-8' }: DataFile): ConfigError {
  return new ConfigError(`${label}: cannot be read as ${encoding} text; ${ADVICE}`)
}
