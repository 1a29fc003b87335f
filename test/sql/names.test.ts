import { expect, it } from 'vitest'
import { SQL_DIALECTS } from '../../src/sql/dialects/index.js'
import { parseName, quoteName } from '../../src/sql/names.js'
import { Naming } from '../../src/sql/naming.js'

const NAMESPACE = { catalog: 'db', schema: 'main' }

it.each([
  ['postgres', 'Shop . "Or.""ders"', ['shop', 'Or."ders']],
  ['postgres', `${'é'.repeat(32)}`, ['é'.repeat(31)]],
  ['duckdb', "'a b.csv'", ['a b.csv']],
  ['bigquery', 'my-project.Shop.events_*', ['my-project', 'Shop', 'events_*']],
  ['databricks', '`a``b`.c', ['a`b', 'c']],
  ['duckdb', 'a..b', undefined],
  ['duckdb', 'a b', undefined],
  ['duckdb', 'a.', undefined],
])('%s parses %s', (dialect, text, parts) => {
  expect(parseName(SQL_DIALECTS[dialect], text)).toEqual(parts)
})

it.each([
  ['bigquery', ['Shop.Orders$20260101'], 'db.Shop.Orders', 'table'],
  ['bigquery', ['example.com:p.d', 't'], 'example.com:p.d.t', 'table'],
  ['bigquery', ['shop', 'INFORMATION_SCHEMA', 'TABLES'], 'db.shop.INFORMATION_SCHEMA.TABLES', 'system'],
  ['databricks', ['Shop', 'Orders'], 'db.shop.orders', 'table'],
  ['databricks', ['Parquet', 'Pay'], 'parquet.Pay', 'path'],
  ['databricks', ['system', 'billing', 'usage'], 'system.billing.usage', 'system'],
  ['duckdb', ['DB', 'Orders'], 'db.main.orders', 'table'],
  ['duckdb', ['Pay', 'CSV'], 'Pay.CSV', 'path'],
  ['duckdb', ['sales.2026'], 'db.main.sales.2026', 'table'],
  ['duckdb', ['json'], 'db.main.json', 'table'],
  ['duckdb', ['temp', 't'], 'temp.main.t', 'system'],
  ['postgres', ['Orders'], 'db.main.Orders', 'table'],
  ['postgres', ['pg_class'], 'db.pg_catalog.pg_class', 'system'],
])('%s resolves %j, and again to the same', (dialect, name, dotted, kind) => {
  const resolved = SQL_DIALECTS[dialect].names.resolve(name, NAMESPACE)
  expect([resolved.parts.join('.'), resolved.kind]).toEqual([dotted, kind])
  expect(SQL_DIALECTS[dialect].names.resolve(resolved.parts, NAMESPACE)).toEqual(resolved)
})

it("finds DuckDB's catalog views from any default schema", () => {
  expect(SQL_DIALECTS.duckdb.names.resolve(['duckdb_tables'], { catalog: 'db', schema: 'shop' }).kind).toBe('system')
})

it('shows a name as short as the dialect allows, and quotes it so that it parses back', () => {
  expect(new Naming('duckdb', NAMESPACE).display(['db', 'main', 'my sales'])).toBe('"my sales"')
  expect(new Naming('postgres', NAMESPACE).display(['db', 'main', 'Orders'])).toBe('main."Orders"')
  expect(parseName(SQL_DIALECTS.postgres, quoteName(SQL_DIALECTS.postgres, ['A"b', 'c.d']))).toEqual(['A"b', 'c.d'])
})
