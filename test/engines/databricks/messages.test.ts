import { expect, test } from 'vitest'
import { cleanMessage, withoutStorage } from '../../../src/engines/databricks/messages.js'

const clean = (text, sql = '', namespace = { catalog: 'main' }) => cleanMessage(text, sql, namespace)

test.each([
  ['[X] No `a`. Did you mean one of the following? [`o`.`b`, `c`]. SQLSTATE: 42703;\nProject [d#1]', '[X] No `a`.'],
  ['[X] No `a` on the left. The left-side columns: [`b`, `c`].', '[X] No `a` on the left.'],
  ['[X] Cannot resolve `a`.* given input columns `b`, `c`. Please check.', '[X] Cannot resolve `a`.*'],
  ['[X] No such struct field `a` in `b`, `c`.', '[X] No such struct field `a`'],
])('candidates are taken out of %j', (text, message) => {
  expect(clean(text)).toMatchObject({ message, suggestedColumns: ['b', 'c'], mentionedTables: [] })
})

test.each([
  ['[X] Not here: Aggregate [max(pay#3L)]\n+- Relation main.hr.salaries[pay#3L] parquet', '[X] Not here'],
  ["[X] Not here;\n'Project ['a]\n+- SubqueryAlias main.hr.salaries", '[X] Not here;'],
  ['[X] Zero.\n== SQL of VIEW main.shop.v (line 1) ==\nSELECT 1/pay FROM hr.salaries', '[X] Zero.'],
  ['java.io.IOException: Cannot read abfss://c@a.example/x/0.parquet now\n\tat a.b.C', 'Cannot read [path] now'],
  ["Cannot read '/Volumes/a/b/c.csv' or dbfs:/x", "Cannot read '[path]' or [path]"],
])("plans, views' text and paths are taken out of %j", (text, message) => {
  expect(clean(text).message).toBe(message)
})

test.each([
  ['The table or view `hr`.`salaries` cannot be found.', ['hr', 'salaries']],
  ["User does not have SELECT on Table 'main.hr.salaries'.", ['main', 'hr', 'salaries']],
  ['Reference `id` is ambiguous, could be: [`main`.`hr`.`salaries`.`id`, `o`.`id`].', ['main', 'hr', 'salaries']],
])('%j mentions a table', (text, table) => {
  expect(clean(text).mentionedTables).toEqual([table])
})

test('a catalog that neither the source nor the query names is left out', () => {
  const text = "No SELECT on Table 'main.shop.orders'."
  expect(clean(text, 'TABLE shop.orders', {})).toMatchObject({
    message: "No SELECT on Table 'shop.orders'.",
    mentionedTables: [['shop', 'orders']],
  })
  expect(clean(text, 'TABLE main.shop.orders', {}).mentionedTables).toEqual([['main', 'shop', 'orders']])
})

test('candidates for a missing table are tables', () => {
  expect(clean('[TABLE_OR_VIEW_NOT_FOUND] No. Did you mean `hr`.`salaries`?')).toMatchObject({
    suggestedTables: [['hr', 'salaries']],
    suggestedColumns: [],
  })
})

test.each([
  [
    'Location: PreparedDeltaFileIndex(1 paths)[s3://lake/my tables/a,b], Filters: []',
    'Location: PreparedDeltaFileIndex(1 paths)[[path]], Filters: []',
  ],
  [
    'Location: InMemoryFileIndex(2 paths)[/data/day=1, /data/da..., Filters: []',
    'Location: InMemoryFileIndex(2 paths)[[path]..., Filters: []',
  ],
  ['Location [abfss://c@a.dfs.core.windows.net/t]', 'Location [[path]]'],
  ['Scan main.shop.__materialization_mat_0a1b_sales_1[id#1]', 'Scan main.shop.[hidden][id#1]'],
  ['Scan `EVENT_LOG_0A1B2C3D_4E5F_6A7B_8C9D_0E1F2A3B4C5D`', 'Scan `[hidden]`'],
  ['Scan main.shop.event_log_2026[id#1]', 'Scan main.shop.event_log_2026[id#1]'],
])('the plan line %j shows no storage', (line, shown) => {
  expect(withoutStorage(line)).toBe(shown)
})
