import { on } from 'node:events'
import { readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { withRotated } from '../../src/reports/log-files.js'
import { scratchFolder, startWorker } from '../budget/helpers.js'

test('six processes append to one log while it is rotated, and no line is mixed or lost', async () => {
  const path = join(scratchFolder(), 'audit.jsonl')
  const writers = [...'abcdef'].map((name) =>
    startWorker(new URL('appender.mjs', import.meta.url), { path, name, batch: 60 }),
  )
  const inboxes = writers.map((writer) => on(writer, 'message'))
  const hearFromAll = () => Promise.all(inboxes.map((inbox) => inbox.next()))
  await hearFromAll()
  for (const round of [1, 2, 3, 4]) {
    for (const writer of writers) writer.send('go')
    await hearFromAll()
    if (round < 4) renameSync(path, `${path}.${round}`)
    await hearFromAll()
  }

  const idsIn = (file) => (readFileSync(file, 'utf8').match(/.+/g) ?? []).map((line) => JSON.parse(line).id)
  const ids = withRotated(path).flatMap(idsIn)
  expect([ids.length, new Set(ids).size]).toEqual([6 * 4 * 60, 6 * 4 * 60])
  expect(idsIn(path)).toEqual(expect.arrayContaining([...'abcdef'].map((name) => `${name}-180`)))
})
