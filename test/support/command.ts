import { spawnSync } from 'node:child_process'
import { Console } from 'node:console'
import { readFileSync } from 'node:fs'
import { PassThrough, Readable } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { vi } from 'vitest'
import { main } from '../../src/cli/main.js'

const { bin } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'))
export const COMMAND = fileURLToPath(new URL(`../../${bin.queryward}`, import.meta.url))

export const parseLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))

/** Runs the built command in a process of its own, for what only the bundle or a real process can show. */
export function spawnQueryward(cwd, args, { input = '' } = {}) {
  const options = { cwd, input, encoding: 'utf8', maxBuffer: 2 ** 28 }
  const { status, stdout, stderr } = spawnSync(process.execPath, [COMMAND, ...args], options)
  return { status, stdout, stderr }
}

/** Runs the command in this process, with its own folder and streams. Await one before starting the next. */
export async function queryward(cwd, args, { input = '' } = {}) {
  const written = { stdout: '', stderr: '' }
  const streams = { stdin: Readable.from([Buffer.from(input)], { objectMode: false }) }
  for (const name of ['stdout', 'stderr'])
    streams[name] = new PassThrough({ encoding: 'utf8' }).on('data', (text) => {
      written[name] += text
    })
  const [home, ownConsole] = [process.cwd(), console]
  const spies = Object.entries(streams).map(([name, stream]) => vi.spyOn(process, name, 'get').mockReturnValue(stream))
  globalThis.console = new Console(streams.stdout, streams.stderr)
  process.chdir(cwd)
  try {
    await main(args)
    await new Promise(setImmediate)
    return { status: process.exitCode ?? 0, ...written }
  } finally {
    process.exitCode = undefined
    process.chdir(home)
    globalThis.console = ownConsole
    for (const spy of spies) spy.mockRestore()
  }
}
