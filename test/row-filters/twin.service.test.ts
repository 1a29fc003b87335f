import { postgres } from '../../src/engines/postgres/index.js'
import { newDatabase } from '../engines/postgres/harness.js'
import { twinOn } from './every-engine.js'
import { setUp } from './tenants.js'

// The same cases run on Spark in engines/databricks/spark.service.test.ts, which has one running.
twinOn(
  'PostgreSQL',
  async () => {
    const server = await newDatabase()
    await server.run([...setUp({ key: ' PRIMARY KEY' }), 'ANALYZE'].join(';'))
    return { engine: postgres({ url: server.url }) }
  },
  {
    own: [
      'SELECT app.orders.* FROM app.orders',
      'SELECT id FROM ONLY app.stores',
      'SELECT s.id FROM ONLY (app.stores) s',
      'SELECT stores.id FROM app.stores *',
      'TABLE ONLY app.stores ORDER BY stores.id LIMIT 2',
      'SELECT id FROM "app"."orders"WHERE id<5',
      'SELECT to_json(c) AS j, (c).name, c::text AS t FROM app.customers c',
      "SELECT id FROM app.customers c WHERE c::text LIKE '%Ana%'",
      "SELECT id FROM app.customers c WHERE c.to_json::text LIKE '%Ana%'",
      'SELECT count(*) AS n FROM app.orders o TABLESAMPLE BERNOULLI (100) REPEATABLE (1) WHERE o.id < 9',
      "WITH RECURSIVE a AS (TABLE app.orders), acl AS (SELECT 'ana' AS login, 2 AS tenant_id) SELECT count(*) FROM a",
      'SELECT j.region FROM (app.stores s JOIN app.items i USING (id)) j WHERE j.id < 5',
      // GROUP BY a primary key.
      'SELECT c.id, c.name, c.email, count(o.id) FROM app.customers c LEFT JOIN app.orders o ON o.customer_id = c.id GROUP BY c.id',
      'SELECT id, name FROM app.customers GROUP BY id HAVING qty > 1 ORDER BY code',
      'SELECT c.id AS k, c.*, to_json(c) FROM app.customers c GROUP BY 1',
      'SELECT c.id AS k, c.name FROM app.customers c GROUP BY k',
      'SELECT app.customers.name, o.day FROM app.customers, app.orders o WHERE o.id = 1 GROUP BY (o.id, app.customers.id)',
      'SELECT (SELECT name FROM app.customers GROUP BY id ORDER BY id LIMIT 1)',
      'SELECT id, c.name FROM app.customers c JOIN app.stores USING (id) GROUP BY id',
      'SELECT c.id, c.name, o.day FROM app.customers c JOIN app.orders o USING (id) GROUP BY c.id, ROLLUP (o.day)',
      // The planner would try these on the statistics of the hidden rows.
      "SELECT id FROM app.orders WHERE code LIKE 'HID%\\'",
      "SELECT id FROM app.items WHERE code LIKE '%HID%\\'",
      // These fail on no column, so they show only whether some row got that far.
      'SELECT id FROM app.orders WHERE qty = 0 AND 1 / floor(random())::int > 0',
      'SELECT id FROM app.orders WHERE qty = 0 AND id = (SELECT 1 / (id - id) FROM app.countries LIMIT 1)',
      'SELECT id FROM app.orders o WHERE EXISTS (SELECT FROM app.countries c WHERE o.qty = 0 AND 1 / (c.id - c.id) > 0 OFFSET 0)',
      // A value that an outer join may turn to NULL is computed at the scan, whatever columns it uses.
      'SELECT c.id FROM app.countries c LEFT JOIN (SELECT 0 AS z FROM app.items WHERE qty = 0) s ON true WHERE 1 / s.z > 0',
      'SELECT z FROM (SELECT 0 AS z FROM app.items WHERE qty = 0) s GROUP BY ROLLUP (z) HAVING 1 / z > 0',
      { sql: 'SELECT id FROM app.orders WHERE code = $1 AND $1 <> contact', params: ['10'] },
      { sql: 'SELECT id FROM app.orders WHERE $1::char(3) IS NOT NULL AND code = $1', params: ['10 '] },
      { sql: 'SELECT id, $2::text FROM app.orders WHERE id < $1', params: [7, 'x'] },
      { sql: 'SELECT id FROM app.orders WHERE id = ANY($1) AND code <> $2', params: [[1, 3, 4], '10'] },
    ],
    random: {
      runs: 600,
      text: 'TEXT',
      probes: ['1 / @.qty >= 0', "@.code NOT LIKE 'HID%\\'", 'ln(@.qty) >= 0', '(SELECT 1 / @.qty) >= 0'],
      forms: [
        'SELECT a.id, l.n FROM <t> a LEFT JOIN LATERAL (SELECT b.id AS n FROM <t> b WHERE b.id = a.id AND (<ab>)) l ON true',
        'SELECT a.id FROM <t> a LEFT JOIN (SELECT 0 AS z FROM <t> b WHERE b.qty = 0) s ON true WHERE 1 / s.z > 0 AND <a>',
        'SELECT a.id, g FROM <t> a, generate_series(1, 2 / a.qty) g WHERE <a>',
        'SELECT x FROM <t> s, LATERAL (SELECT s.id, s.code, s.qty) a, (VALUES (1)) v(x) WHERE <a>',
      ],
    },
  },
)
