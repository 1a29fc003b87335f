import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { openEngine } from '../../../src/core/engine.js'
import { postgres } from '../../../src/engines/postgres/index.js'
import { MessageReader } from '../../../src/engines/postgres/messages.js'

describe('postgres()', () => {
  it('knows its namespace and secrets without connecting', async () => {
    const engine = await openEngine(postgres({ url: 'postgres://me:p%40ss@127.0.0.1:1/my%20shop', identity: 'user' }))
    await engine.close()
    expect(engine).toMatchObject({
      namespace: { catalog: 'my shop', schema: 'public' },
      secrets: ['p@ss', 'p%40ss'],
      credential: 'user',
    })
  })

  it.each([
    [{ url: 'host=localhost' }, /expected a URL/],
    [{ url: 'postgres://127.0.0.1/x', poolsize: 1 }, /did you mean "poolSize"/],
    [{ url: 'postgres://me:hunter/2@127.0.0.1/x' }, /^(?!.*hunter).*Percent-encode/],
  ])('refuses %j', async (options, message) => {
    await expect(async () => openEngine(postgres(options))).rejects.toMatchObject({
      name: 'ConfigError',
      message: expect.stringMatching(message),
    })
  })
})

it('splits the stream into the same clipped messages however it arrives', () => {
  const KEPT = 6
  const bodies = fc.array(fc.uint8Array({ maxLength: 20 }))
  const chunkSizes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 })
  fc.assert(
    fc.property(bodies, chunkSizes, (sent, sizes) => {
      const stream = Buffer.concat(sent.flatMap((body) => [Buffer.from([68, 0, 0, 0, body.length + 4]), body]))
      const received = []
      const reader = new MessageReader({
        bytesWanted: () => KEPT,
        receive: (_, body, length) => received.push([[...body], length]),
      })
      for (let start = 0, turn = 0; start < stream.length; turn++) {
        const size = sizes[turn % sizes.length]
        reader.push(stream.subarray(start, start + size))
        start += size
      }
      expect(received).toEqual(sent.map((body) => [[...body.slice(0, KEPT)], body.length]))
    }),
    { seed: 1, numRuns: 500 },
  )
})
