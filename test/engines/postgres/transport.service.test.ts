import { execFileSync } from 'node:child_process'
import { chmodSync, chownSync, copyFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest'
import { spawnQueryward } from '../../support/command.js'
import { IS_OLDEST } from '../../support/postgres.mjs'
import { serviceHome } from '../../support/services.mjs'
import { scratch } from '../../support/shop.js'
import { SLOW_QUERY, useServer } from './harness.js'

const server = useServer("CREATE ROLE remote LOGIN PASSWORD 'p@ss word'", { isOwn: true })
const folder = scratch()
let certificate: string

const PASSWORD = 'p%40ss%20word'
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

it.each(IS_OLDEST ? ['postgres'] : ['postgres', 'direct'])(
  'logs in, reads and cancels over TLS that is negotiated as %s',
  async (negotiation) => {
    const { execute, cell } = await server.engine({
      url: urlWith(PASSWORD, `${verified()}&sslnegotiation=${negotiation}`),
    })
    expect(await cell('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')).toBe(true)
    expect(await execute("SELECT repeat('x', 30000000)")).toMatchObject({ truncatedBy: 'response' })

    const controller = new AbortController()
    const failure = execute(SLOW_QUERY, { signal: controller.signal, timeoutMs: 600_000 }).catch((error) => error)
    await server.untilBusy()
    controller.abort()
    expect(await failure).toMatchObject({ code: 'cancelled' })
    await server.untilBusy(false)
  },
)

it.each([
  ['wrong', verified, 'access_denied', /password authentication failed/],
  ['', verified, 'access_denied', /asks for a password, and the url has none/],
  [PASSWORD, () => '', 'access_denied', /set sslmode=verify-full/],
  ...['require', 'prefer', 'verify-ca', 'verify-full', 'require&sslrootcert=system'].map((mode) => [
    PASSWORD,
    () => `sslmode=${mode}`,
    'unavailable',
    /self.signed certificate.*sslrootcert=.*sslmode=no-verify/,
  ]),
  [PASSWORD, () => `${verified()}&host=localhost`, 'unavailable', /host name in the certificate/],
])('a fault in the set-up is named, and nobody is told to try later (%#)', async (password, query, code, words) => {
  const guard = await server.guard({}, { url: urlWith(password, query()) })
  expect(await guard.query({ sql: 'SELECT 1' })).toMatchObject({
    code,
    error: expect.stringMatching(words),
    hint: expect.stringContaining('not set up correctly'),
  })
})

it.each([
  () => 'sslmode=no-verify',
  () => verified().replace('verify-full', 'require'),
  () => `${verified().replace('verify-full', 'verify-ca')}&uselibpqcompat=true&host=localhost`,
])('the remedy works (%#)', async (query) => {
  expect(await (await server.engine({ url: urlWith(PASSWORD, query()) })).cell('SELECT 1')).toBe(1)
})

it('sslrootcert=system takes the authorities of the system', async () => {
  vi.stubEnv('SSL_CERT_FILE', certificate)
  onTestFinished(() => vi.unstubAllEnvs())
  expect(await (await server.engine({ url: urlWith(PASSWORD, 'sslrootcert=system') })).cell('SELECT 1')).toBe(1)
})

it('a certificate file that is missing is named, at the start or later', async () => {
  const file = join(folder(), 'ca.crt')
  const url = urlWith(PASSWORD, `sslrootcert=${file}`)
  await expect(server.guard({}, { url })).rejects.toThrow(/ca\.crt.*sslrootcert/)
  copyFileSync(certificate, file)
  const guard = await server.guard({}, { url })
  rmSync(file)
  expect(await guard.query({ sql: 'SELECT 1' })).toMatchObject({
    error: expect.stringMatching(/ca\.crt.*sslrootcert/),
    hint: expect.stringContaining('not set up correctly'),
  })
})

it('the driver prints no warning, for sslmode=require or for a password file', () => {
  const url = urlWith('', verified().replace('verify-full', 'require'))
  const ledger = { type: 'postgres', url: `${server.url}?${verified().replace('verify-full', 'prefer')}` }
  const policy = { budgets: [{ per: 'user', queries: 1 }] }
  const cwd = folder({
    'queryward.yaml': JSON.stringify({
      sources: { db: { engine: { type: 'postgres', url }, policy } },
      ledger,
    }),
    pgpass: '*:*:*:remote:p@ss word\n',
  })
  chmodSync(join(cwd, 'pgpass'), 0o600)
  vi.stubEnv('PGPASSFILE', join(cwd, 'pgpass'))
  onTestFinished(() => vi.unstubAllEnvs())
  expect(spawnQueryward(cwd, ['query', 'SELECT 1'])).toMatchObject({ status: 0, stderr: '' })
})
