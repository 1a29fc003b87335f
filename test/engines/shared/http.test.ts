import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { isSafeForTokens } from '../../../src/core/addresses.js'
import { ReplyTooLarge, requestJson } from '../../../src/engines/shared/http.js'
import { TransientError, withRetries } from '../../../src/engines/shared/retry.js'
import { type FaultyServer, faults, startServer } from '../../stand-ins/faults.js'

const within = (ms = 60_000) => ({ signal: AbortSignal.timeout(ms), deadline: Date.now() + ms })

describe('requestJson', () => {
  let server: FaultyServer
  beforeAll(async () => {
    server = await startServer(({ body }) => ({ body: { echo: body } }))
  })
  beforeEach(() => server.reset())
  afterAll(() => server.close())
  const post = (more = {}, limit = within()) =>
    requestJson({ method: 'POST', url: server.url, token: 'secret-1', body: { a: 'é' }, ...more }, limit)

  test('sends JSON and the token, without the line end of the file that it came from', async () => {
    expect(await post({ token: 'secret-1\n' })).toEqual({ status: 200, body: { echo: { a: 'é' } }, retryAfterMs: 0 })
    expect(server.requests[0].token).toBe('secret-1')
  })

  test.each([
    ['https://example.com', true],
    ['http://127.0.0.1:80', true],
    ['http://localhost', true],
    ['http://[::1]:9050', true],
    ['http://example.com', false],
    ['http://127.0.0.1.example.com', false],
    ['http://localhost@example.com', false],
    ['ftp://127.0.0.1', false],
    ['nonsense', false],
  ])('a token may go to %s: %s', (url, safe) => expect(isSafeForTokens(url)).toBe(safe))

  test('sends nothing to an address that is not safe for tokens', async () => {
    await expect(post({ url: server.url.replace('//', '//name@') })).rejects.toThrow('only sent over https')
    expect(server.requests).toEqual([])
  })

  test.each(['sec\nret', 'sec ret', 'secrét☃', ''])('refuses the token %j without quoting it', async (token) => {
    const error = await post({ token }).catch((thrown) => thrown)
    expect(error).toMatchObject({ code: 'not_authorized', detail: { outcome: 'not_run' } })
    expect(error.message).not.toContain('sec')
    expect(server.requests).toEqual([])
  })

  test.each([401, 200])('removes the token from an error in HTTP %i that quotes it', async (status) => {
    server.script(/POST/, faults.reply(status, { error: { message: 'Bad token secret-1.' } }))
    expect((await post()).body).toEqual({ error: { message: 'Bad token [token].' } })
  })

  test('follows no redirect', async () => {
    server.script(/POST/, faults.reply(307, '', { location: `${server.url}/elsewhere` }))
    expect((await post()).status).toBe(307)
    expect(server.requests).toHaveLength(1)
  })

  test('bounds the reply', () => expect(post({ maxReplyBytes: 5 })).rejects.toBeInstanceOf(ReplyTooLarge))

  test('reads Retry-After as seconds or as a date', async () => {
    server.script(/POST/, faults.rateLimit(2))
    server.script(/POST/, faults.reply(503, '', { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() }))
    expect(await post()).toEqual({ status: 429, body: undefined, retryAfterMs: 2000 })
    expect((await post()).retryAfterMs).toBeGreaterThan(3_000_000)
  })

  test('tells a request that never arrived from one that may have', async () => {
    const gone = await startServer(() => ({}))
    await gone.close()
    await expect(post({ url: gone.url })).rejects.toMatchObject({ detail: { outcome: 'not_run' } })
    server.script(/POST/, faults.reset())
    await expect(post()).rejects.toMatchObject({ code: 'unavailable', detail: { outcome: 'unknown' } })
  })

  test('tells a timeout from an abort', async () => {
    server.script(/POST/, faults.hang(), 2)
    await expect(post({}, within(30))).rejects.toMatchObject({ code: 'timeout' })
    const aborted = { ...within(), signal: AbortSignal.abort() }
    await expect(post({}, aborted)).rejects.toMatchObject({ code: 'cancelled', detail: { outcome: 'not_run' } })
  })
})

describe('withRetries', () => {
  const failing = (error: Error, times = Infinity) => {
    const starts: number[] = []
    const attempt = async (count: number) => {
      starts.push(performance.now())
      if (count <= times) throw error
      return count
    }
    return { starts, attempt }
  }

  test('waits as long as the server asks', async () => {
    const { starts, attempt } = failing(new TransientError('busy', {}, 300), 1)
    expect(await withRetries(within(), attempt)).toBe(2)
    expect(starts[1] - starts[0]).toBeGreaterThan(300)
  })

  test('repeats nothing but a passing fault', async () => {
    const { starts, attempt } = failing(new Error('broken'))
    await expect(withRetries(within(), attempt)).rejects.toThrow('broken')
    expect(starts).toHaveLength(1)
  })

  test('gives up after six attempts, with an error that no outer loop repeats', async () => {
    const { starts, attempt } = failing(new TransientError('busy', { outcome: 'not_run' }))
    const error = await withRetries(within(), attempt).catch((thrown) => thrown)
    expect(error).toMatchObject({ code: 'unavailable', message: 'busy', detail: { outcome: 'not_run' } })
    expect(error).not.toBeInstanceOf(TransientError)
    expect(starts).toHaveLength(6)
  })

  test('gives up at once when the wait would pass the deadline', async () => {
    const { starts, attempt } = failing(new TransientError('busy', {}, 3_600_000))
    await expect(withRetries(within(), attempt)).rejects.toMatchObject({ code: 'unavailable' })
    expect(starts).toHaveLength(1)
  })

  test('stops waiting on an abort', async () => {
    const { attempt } = failing(new TransientError('busy', {}, 50_000))
    const abort = new AbortController()
    setTimeout(() => abort.abort(), 10)
    const waiting = withRetries({ ...within(), signal: abort.signal }, attempt)
    await expect(waiting).rejects.toMatchObject({ code: 'cancelled' })
  })
})
