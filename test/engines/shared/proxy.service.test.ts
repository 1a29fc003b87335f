// The command runs in a process of its own, which is the only way to make Node trust the test's certificate.
import { execFile, execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { createServer as createTlsServer } from 'node:tls'
import { afterAll, beforeEach, describe, expect, test } from 'vitest'
import { startBigQuery } from '../../stand-ins/bigquery/index.js'
import { startDatabricks } from '../../stand-ins/databricks/index.mjs'
import { COMMAND } from '../../support/command.js'
import { serviceHome } from '../../support/services.mjs'
import { scratch } from '../../support/shop.js'
import { shopBackEnd } from '../databricks/helpers.js'

const folder = scratch()
const keys = folder()
const request =
  'req -x509 -noenc -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert'
execFileSync(join(serviceHome('postgres'), 'bin', 'openssl'), request.split(' '), { cwd: keys, stdio: 'ignore' })

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  afterAll(() => void server.close())
  return `127.0.0.1:${server.address().port}`
}

function joinTo(socket, address) {
  const onward = connect(address.split(':').at(-1), '127.0.0.1')
  socket
    .on('error', () => {})
    .pipe(onward.on('error', () => {}))
    .pipe(socket)
}

const credentials = { key: readFileSync(join(keys, 'key')), cert: readFileSync(join(keys, 'cert')) }
const behindTls = ({ url }) => listening(createTlsServer(credentials, (socket) => joinTo(socket, url)))

const tunnels = []
const proxy = await listening(
  createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push(url)
    if (headers['proxy-authorization'] !== `Basic ${btoa('me:hunter2')}`) return socket.end('HTTP/1.1 407 No\r\n\r\n')
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    joinTo(socket, url)
  }),
)
beforeEach(() => void tunnels.splice(0))

const bigQuery = await startBigQuery({ setup: 'SELECT 1' })
const databricks = await startDatabricks(await shopBackEnd())
afterAll(() => Promise.all([bigQuery.close(), databricks.close()]))

describe.each([
  [{ type: 'bigquery', ...bigQuery.engineOptions, identity: 'user' }, 'endpoint', await behindTls(bigQuery)],
  [{ type: 'databricks', ...databricks.options }, 'host', await behindTls(databricks)],
])('$type', (plain, key, address) => {
  function ask(variables, engine = { ...plain, [key]: address }) {
    const cwd = folder({ 'queryward.yaml': JSON.stringify({ sources: { one: { engine } } }) })
    const env = { QUERYWARD_USER_TOKEN: 'token', NODE_EXTRA_CA_CERTS: join(keys, 'cert'), ...variables }
    return new Promise((resolve) =>
      execFile(process.execPath, [COMMAND, 'query', 'SELECT 1', '--json'], { cwd, env }, (_, stdout, stderr) =>
        resolve({ ...JSON.parse(stdout), stderr }),
      ),
    )
  }
  const HTTPS_PROXY = `http://me:hunter2@${proxy}`

  test.each([
    [{ HTTPS_PROXY }, true],
    [{ https_proxy: `me:hunter2@${proxy}`, NO_PROXY: '.example.com' }, true],
    [{ HTTPS_PROXY, NO_PROXY: 'example.com, 127.0.0.1' }, false],
  ])('goes through the proxy unless it is exempt (%#)', async (variables, isProxied) => {
    expect(await ask(variables)).toMatchObject({ rows: [[1]], stderr: '' })
    expect([...new Set(tunnels)]).toEqual(isProxied ? [address] : [])
  })

  test('never sends plain HTTP to a proxy', async () => {
    expect(await ask({ HTTPS_PROXY, HTTP_PROXY: HTTPS_PROXY }, plain)).toMatchObject({ rows: [[1]] })
    expect(tunnels).toEqual([])
  })

  test.each([
    [{ HTTPS_PROXY: `http://me:hunter3@${proxy}` }, /HTTPS_PROXY.* 407/],
    [{ HTTPS_PROXY: `socks5://me:hunter2@${proxy}` }, /HTTPS_PROXY is not an http/],
    [{ HTTPS_PROXY, NODE_EXTRA_CA_CERTS: '' }, /not trusted.*NODE_EXTRA_CA_CERTS/],
  ])('names a fault of the set-up, and no password (%#)', async (variables, words) => {
    const result = await ask(variables)
    expect(result).toMatchObject({ error: expect.stringMatching(words), hint: expect.stringContaining('not set up') })
    expect(JSON.stringify(result)).not.toContain('hunter')
  })
})
