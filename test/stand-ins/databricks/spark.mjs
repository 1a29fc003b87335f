import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { serviceHome } from '../../support/services.mjs'

/** A back end for the stand-in: real Apache Spark, on loopback. Its one catalog is `spark_catalog`. */
export async function sparkBackEnd({ timeZone = 'UTC' } = {}) {
  const home = serviceHome('python')
  const python = join(home, 'bin', 'python')
  const folder = mkdtempSync(join(tmpdir(), 'queryward-spark-'))
  const child = spawn(python, [fileURLToPath(new URL('spark.py', import.meta.url)), folder, timeZone], {
    cwd: folder,
    env: {
      PATH: [join(home, 'bin'), process.env.PATH].join(delimiter),
      JAVA_HOME: join(home, 'lib', 'jvm'),
      PYSPARK_PYTHON: python,
      SPARK_LOCAL_IP: '127.0.0.1',
      SPARK_LOCAL_HOSTNAME: 'localhost',
      SPARK_LOCAL_DIRS: folder,
    },
  })
  const waiting = new Map()
  let log = ''
  child.stderr.on('data', (text) => {
    log = (log + text).slice(-20_000)
  })
  createInterface(child.stdout).on('line', (line) => {
    const answer = line.startsWith('{') ? JSON.parse(line) : {}
    waiting.get(answer.id)?.(answer)
    waiting.delete(answer.id)
  })
  const ended = once(child, 'close').then(() => {
    for (const settle of waiting.values()) settle({ error: `Spark ended:\n${log}` })
  })
  const send = (message) => child.stdin.writable && child.stdin.write(`${JSON.stringify(message)}\n`)

  async function run(request, signal) {
    const id = randomUUID()
    send({ ...request, id })
    // A cancel that comes before the statement's job starts is lost.
    const canceller = setInterval(() => signal?.aborted && send({ cancel: id }), 200)
    const { error, sqlState, columns, rows } = await new Promise((resolve) => waiting.set(id, resolve))
    clearInterval(canceller)
    // Spark's answer does not say why it broke, and only its log does.
    if (error?.startsWith('[INTERNAL_ERROR]')) console.error(log)
    if (error !== undefined) throw Object.assign(new Error(error), { sqlState })
    return { columns, rows }
  }

  await run({ statement: 'SELECT 1' })
  return {
    run,
    async close() {
      child.stdin.end()
      await ended
      rmSync(folder, { recursive: true, force: true })
    },
  }
}
