// Row filters against PostgreSQL's own row-level security, on a million rows, in one run: npm run bench:row-filters
import pg from 'pg'
import { postgres } from '../dist/engines/postgres/index.js'
import { createGuard } from '../dist/index.js'
import { startPostgres } from '../test/support/postgres.mjs'
import { median, round, timed } from './support/figures.mjs'

const TENANT = 1
const TIME_FOR_EACH_MS = 4000

/** One order in four is the tenant's. */
const SET_UP = `
  CREATE SCHEMA app;
  CREATE TABLE app.customers AS
    SELECT id, id % 4 AS tenant_id, 'Customer ' || id AS name FROM generate_series(1, 50000) id;
  CREATE TABLE app.orders AS
    SELECT id, id % 4 AS tenant_id, id % 50000 AS customer_id, (id % 9973 / 10.0)::numeric(12, 2) AS total,
      timestamp '2024-01-01' + id * interval '1 minute' AS placed_at, md5(id::text) AS note
    FROM generate_series(1, 1000000) id;
  CREATE TABLE app.acl AS SELECT 'ana' AS login, ${TENANT} AS tenant_id;
  ALTER TABLE app.customers ADD PRIMARY KEY (id);
  ALTER TABLE app.orders ADD PRIMARY KEY (id);
  CREATE INDEX ON app.orders (customer_id);
  CREATE INDEX ON app.orders (placed_at);
  CREATE ROLE secured LOGIN;
  GRANT USAGE ON SCHEMA app TO secured;
  GRANT SELECT ON ALL TABLES IN SCHEMA app TO secured;
  ALTER TABLE app.orders ENABLE ROW LEVEL SECURITY;
  ALTER TABLE app.customers ENABLE ROW LEVEL SECURITY`

const FILTERS = {
  equality: ['tenant_id = :tenant', `tenant_id = (SELECT current_setting('app.tenant')::int)`],
  subquery: [
    'tenant_id IN (SELECT tenant_id FROM app.acl WHERE login = :user)',
    `tenant_id IN (SELECT tenant_id FROM app.acl WHERE login = current_setting('app.login'))`,
  ],
}

/** Each with a place for one more condition, which is a LIKE in the second round. */
const QUERIES = {
  'look-up by key': (more) => `SELECT * FROM app.orders o WHERE id = 500001 ${more}`,
  'indexed range': (more) =>
    `SELECT count(*), sum(total) FROM app.orders o WHERE placed_at >= '2024-06-01' AND placed_at < '2024-06-02' ${more}`,
  'full aggregate': (more) => `SELECT count(*), sum(total) FROM app.orders o WHERE true ${more}`,
  'selective join': (more) =>
    `SELECT c.name, round(sum(o.total)) FROM app.customers c JOIN app.orders o ON o.customer_id = c.id
     WHERE c.id = 41 ${more} GROUP BY c.id`,
  'top ten': (more) => `SELECT id, total FROM app.orders o WHERE true ${more} ORDER BY id DESC LIMIT 10`,
  'correlated subquery': (more) =>
    `SELECT c.id, (SELECT count(*) FROM app.orders o WHERE o.customer_id = c.id ${more}) FROM app.customers c
     WHERE c.id <= 80 ORDER BY c.id`,
}

const server = await startPostgres({ shared_buffers: '256MB' })
const open = (url, policy, settings) =>
  createGuard({
    engine: postgres({ url, settings }),
    policy: { tables: ['app.orders', 'app.customers'], ...policy },
    audit: { write() {} },
  })

async function rowsOf(guard, sql) {
  const result = await guard.query({ sql }, { user: 'ana', attributes: { tenant: TENANT } })
  if (result.status !== 'ok') throw new Error(result.error)
  return result.rows
}

/** Median times, taken in turns so that a busy moment slows each alike. */
async function medians(works) {
  const times = works.map(() => [])
  for (const until = performance.now() + TIME_FOR_EACH_MS; performance.now() < until || times[0].length < 5; ) {
    for (const [at, work] of works.entries()) times[at].push(await timed(work))
  }
  return times.map(median)
}

try {
  await server.run(SET_UP)
  await server.run('VACUUM ANALYZE')
  const securedUrl = server.urlOf(undefined, 'secured')
  const bare = new pg.Client(securedUrl)
  await bare.connect()
  await bare.query(`SET app.tenant = ${TENANT}; SET app.login = 'ana'`)
  for (const [kind, [filter, using]] of Object.entries(FILTERS)) {
    for (const table of ['app.orders', 'app.customers']) {
      await server.run(`DROP POLICY IF EXISTS own ON ${table}; CREATE POLICY own ON ${table} USING (${using})`)
    }
    // The superuser is not subject to row-level security.
    const filtering = await open(server.url, { rowFilters: { 'app.orders': filter, 'app.customers': filter } })
    const native = await open(securedUrl, {}, { 'app.tenant': ':tenant', 'app.login': ':user' })
    const table = {}
    for (const [suffix, more] of [
      ['', ''],
      [' with LIKE', "AND o.note LIKE '%a%'"],
    ]) {
      for (const [name, query] of Object.entries(QUERIES)) {
        const sql = query(more)
        const answers = await Promise.all([filtering, native].map((guard) => rowsOf(guard, sql)))
        if (JSON.stringify(answers[0]) !== JSON.stringify(answers[1])) throw new Error(`The answers differ: ${sql}`)
        const [own, guarded, plain] = await medians([
          () => rowsOf(filtering, sql),
          () => rowsOf(native, sql),
          () => bare.query(sql),
        ])
        table[name + suffix] = {
          'filter, ms': round(own),
          'RLS in the guard, ms': round(guarded),
          'RLS in bare pg, ms': round(plain),
          'to guarded RLS': round(own / guarded),
          'share of 2 × bare + 1 ms': round(own / (2 * plain + 1)),
        }
      }
    }
    console.log(`The filter is ${kind === 'equality' ? 'an equality' : 'a subquery'}: ${filter}`)
    console.table(table)
    await Promise.all([filtering.close(), native.close()])
  }
  await bare.end()
} finally {
  await server.stop()
}
