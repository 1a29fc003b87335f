// A database with two tenants in the schema `app`, and its twin in `twin`: what tenant 1 should see, worked out here.
import { createHash, createHmac } from 'node:crypto'

export const MASK_KEY = 'a key for the tests alone'
export const CALLER = { user: 'ana', attributes: { tenant: 1, regions: ['EU', 'UK'] } }

/** Ways to say "tenant 1". All but the first cost more than a caller's condition, so an engine tries them last. */
export const FILTERS = {
  equality: 'tenant_id = :tenant',
  list: 'tenant_id IN (:tenant, -1, -2, -3, -4, -5, -6, -7, -8)',
  either: 'tenant_id = :tenant OR tenant_id + id < -5 OR tenant_id - id > 900',
  subquery: 'tenant_id IN (SELECT tenant_id FROM app.acl WHERE login = :user)',
}

export const policyWith = (filter = FILTERS.equality) => ({
  tables: ['app.orders', 'app.customers', 'app.items', 'app.stores', 'app.countries'],
  rowFilters: {
    'app.orders': filter,
    'app.customers': filter,
    'app.items': 'order_id IN (SELECT id FROM app.orders WHERE tenant_id = :tenant)',
    'app.stores': 'region IN (:regions)',
  },
  masks: {
    'app.customers.secret': 'hide',
    'app.customers.email': 'hash',
    'app.orders.contact': 'hash',
    'app.customers.phone': 'partial',
    'app.customers.notes': 'blank',
    'app.customers.zip': { sql: 'left(zip, 2)' },
  },
  maskKey: MASK_KEY,
  limits: { rows: 5000, response: '2MB' },
})

export function hashed(value) {
  const key = createHmac('sha256', MASK_KEY).update('queryward mask').digest('hex')
  return value === null ? null : createHash('sha256').update(`${key}${value}`).digest('hex').slice(0, 32)
}

const range = (count) => Array.from({ length: count }, (_, at) => at + 1)
const tenantOf = (id) => (id % 3 === 0 ? 2 : 1)
const isHidden = ({ tenant_id, order_id, region }) =>
  tenant_id === 2 || (order_id && tenantOf(order_id) === 2) || region === 'US'
/** A `code` can be cast to a number and a `qty` divided by, except in the hidden rows. */
const values = (id, hidden) => ({ code: hidden ? `HIDDEN-${id}` : `${id * 10}`, qty: hidden ? 0 : (id % 5) + 1 })
const emailOf = (id) => (id === 4 ? null : `RAW-${id % 7}@example.com`)

const PHONES = ['+33612345678', '123456', '12345', '', null]
const PARTIAL_PHONES = ['+***5678', '***56', '***', '***', null]

const TABLES = {
  orders: range(60).map((id) => ({
    id,
    tenant_id: tenantOf(id),
    // Some orders point to another tenant's customer, so that an outer join has something to lose.
    customer_id: id === 5 ? null : (id % 13) + 1,
    day: `2026-01-0${(id % 4) + 1}`,
    contact: emailOf(id % 13),
    ...values(id, tenantOf(id) === 2),
  })),
  customers: range(12).map((id) => ({
    id,
    tenant_id: tenantOf(id),
    secret: `RAW-secret-${id}`,
    name: ['Zoë', '李雷', 'Ana'][id % 3] + id,
    email: emailOf(id),
    phone: PHONES[id % 5],
    notes: `RAW-note-${id}`,
    zip: `7${id % 3}RAW`,
    ...values(id, tenantOf(id) === 2),
  })),
  items: range(90).map((id) => ({ id, order_id: (id % 60) + 1, ...values(id, tenantOf((id % 60) + 1) === 2) })),
  stores: range(9).map((id) => ({ id, region: ['US', 'EU', 'UK'][id % 3], ...values(id, id % 3 === 0) })),
  countries: range(6).map((id) => ({ id, name: `Country ${id}`, ...values(id, false) })),
  acl: [
    { login: 'ana', tenant_id: 1 },
    { login: 'bob', tenant_id: 2 },
  ],
}

function masked({ secret: _hidden, ...row }) {
  if ('contact' in row) return { ...row, contact: hashed(row.contact) }
  if (!('email' in row)) return row
  const phone = PARTIAL_PHONES[PHONES.indexOf(row.phone)]
  return { ...row, email: hashed(row.email), phone, notes: null, zip: row.zip.slice(0, 2) }
}

/** `text` is the engine's type for text, `key` what follows an `id`, and `layout` what follows a table's columns. */
export function setUp({ text = 'TEXT', key = '', layout = (_table) => '' } = {}) {
  const typeOf = (column) => (column === 'day' ? 'DATE' : /id$|^qty$/.test(column) ? 'INTEGER' : text)
  const literal = ([column, value]) =>
    typeof value === 'string' ? `${column === 'day' ? 'DATE ' : ''}'${value}'` : String(value)
  const create = (schema, table, rows) => {
    const names = Object.keys(rows[0])
    return [
      `CREATE TABLE ${schema}.${table} (${names.map((name) => `${name} ${typeOf(name)}${name === 'id' ? key : ''}`)})${layout(table)}`,
      `INSERT INTO ${schema}.${table} (${names}) VALUES ${rows.map((row) => `(${Object.entries(row).map(literal)})`)}`,
    ]
  }
  return [
    'CREATE SCHEMA app',
    'CREATE SCHEMA twin',
    ...Object.entries(TABLES).flatMap(([table, rows]) => [
      ...create('app', table, rows),
      ...create('twin', table, rows.filter((row) => !isHidden(row)).map(masked)),
    ]),
  ]
}

export const TWIN_POLICY = { tables: ['twin.*'], limits: { rows: 5000, response: '2MB' } }

/** What must be the same on both. Rows are sorted, because a query need not order them. */
function gist({ status, code, columns, rows }) {
  const names = columns?.map(({ name }) => name.replaceAll('twin.', 'app.'))
  return { status, code, names, rows: rows?.map((row) => JSON.stringify(row)).sort() }
}

/** Asks both. `raw` is the guard's whole result. */
export async function askBoth({ guard, twin, caller = {} }, request) {
  const { sql, params } = typeof request === 'string' ? { sql: request } : request
  const [raw, expected] = await Promise.all([
    guard.query({ sql, params }, { ...CALLER, ...caller }),
    twin.query({ sql: sql.replace(/\bapp(?=["`]?\s*(\/\*\*\/)?\.)/g, 'twin'), params }, caller),
  ])
  return { raw, got: gist(raw), expected: gist(expected), twinError: expected.error }
}
