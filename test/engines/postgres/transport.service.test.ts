import { execFileSync } from 'node:child_process'
import { chownSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, it } from 'vitest'
import { serviceHome } from '../../support/services.mjs'
import { SLOW_QUERY, useServer } from './harness.js'

const server = useServer("CREATE ROLE remote LOGIN PASSWORD 'p@ss word'", { isOwn: true })
let certificate: string

const urlWith = (password: string, query: string) => `${server.urlOf('postgres', `remote:${password}`)}?${query}`
const verified = () => `sslmode=verify-full&sslrootcert=${encodeURIComponent(certificate)}`

beforeAll(async () => {
  const [{ data_directory: data }] = await server.run('SHOW data_directory')
  const request = 'req -x509 -noenc -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
  const files = '-keyout server.key -out server.crt'
  const openssl = join(serviceHome('postgres'), 'bin', 'openssl')
  execFileSync(openssl, `${request} ${files}`.split(' '), { cwd: data, stdio: 'ignore' })
  chownSync(join(data, 'server.key'), statSync(data).uid, statSync(data).gid)
  certificate = join(data, 'server.crt')
  const rules = ['host all postgres 127.0.0.1/32 trust', 'hostssl all remote 127.0.0.1/32 scram-sha-256']
  writeFileSync(join(data, 'pg_hba.conf'), rules.join('\n'))
  await server.run('ALTER SYSTEM SET ssl = on')
  await server.restart()
})

it.each(['postgres', 'direct'])('logs in, reads and cancels over TLS that is negotiated as %s', async (negotiation) => {
  const { execute, cell } = await server.engine({
    url: urlWith('p%40ss%20word', `${verified()}&sslnegotiation=${negotiation}`),
  })
  expect(await cell('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')).toBe(true)
  expect(await execute("SELECT repeat('x', 30000000)")).toMatchObject({ truncatedBy: 'response' })

  const controller = new AbortController()
  const failure = execute(SLOW_QUERY, { signal: controller.signal, timeoutMs: 600_000 }).catch((error) => error)
  await server.untilBusy()
  controller.abort()
  expect(await failure).toMatchObject({ code: 'cancelled' })
  await server.untilBusy(false)
})

it('tells a wrong password from a certificate that it does not trust', async () => {
  const failureOf = async (url) => (await server.engine({ url })).cell('SELECT 1').catch((error) => error)
  expect(await failureOf(urlWith('wrong', verified()))).toMatchObject({ code: 'access_denied' })
  expect(await failureOf(urlWith('wrong', 'sslmode=verify-full'))).toMatchObject({
    code: 'unavailable',
    message: expect.stringMatching(/self.signed certificate/),
  })
})
