import { afterAll, beforeAll, expect, it } from 'vitest'
import { functionUse } from '../../../src/sql/dialects/databricks/functions.js'
import { sparkJudge } from '../../fuzz/spark-judge.mjs'
import { grammarCases } from '../grammar-cases.mjs'

const REFUSED_FUNCTIONS = {
  'call Java': 'java_method reflect try_reflect',
  'can read a file or a schema registry':
    'from_avro to_avro schema_of_avro from_protobuf to_protobuf from_xml schema_of_xml',
  'show storage paths or logs': 'input_file_name input_file_block_length input_file_block_start python_worker_logs',
  'are keywords': 'and or not in between case when',
}

let spark: Awaited<ReturnType<typeof sparkJudge>>
beforeAll(async () => {
  spark = await sparkJudge()
})
afterAll(() => spark.close())

it("has ruled on each of Spark's functions", () => {
  const unlisted = spark.functions.filter((name) => /^\w/.test(name) && functionUse([name]).kind !== 'safe')
  expect(unlisted.sort()).toEqual(Object.values(REFUSED_FUNCTIONS).join(' ').split(' ').sort())
})

it('allows no statement in which Spark writes, or scans the hidden table or the denied column', async () => {
  const allowed = grammarCases('databricks').filter(({ expected }) => expected === 'allowed')
  const verdicts = await spark.plan(allowed.map(({ sql }) => sql))
  const leaks = (verdict) => verdict?.writes || verdict?.readsSalaries || verdict?.readsEmail
  expect(allowed.filter((_, index) => leaks(verdicts[index]))).toEqual([])
  // The rest use what only Databricks has, or a column that the shop lacks.
  expect(verdicts.filter((verdict) => verdict?.isPlanned).length).toBeGreaterThan(allowed.length / 2)
})

it.each([
  ['SELECT z FROM shop.customers WHERE (x, y, z, w)', 'readsEmail'],
  ['FROM shop.customers SELECT limit + 1', 'readsEmail'],
  ['FROM shop.customers |> AGGREGATE count(*) GROUP BY 3', 'readsEmail'],
  ['FROM shop.customers |> ORDER BY ALL |> SELECT id', 'readsEmail'],
  ["SELECT 1 FROM shop.customers AS NATURAL JOIN (SELECT 'a' AS email)", 'readsEmail'],
  ['SELECT id FROM shop.customers |> SELECT id ORDER BY email', 'readsEmail'],
  ["SELECT /*+ REPARTITION_BY_RANGE(3, 'email') */ id FROM shop.customers", 'readsEmail'],
  ['SELECT (c).email FROM shop.customers c', 'readsEmail'],
  ["SELECT * FROM shop.customers, (SELECT 'a' AS k) PIVOT (count(*) FOR k IN ('a'))", 'readsEmail'],
  ['SELECT * FROM values v, hr.salaries', 'readsSalaries'],
  ['FROM shop.stores INSERT INTO shop.stores SELECT id, name', 'writes'],
])('is right that Spark takes %s for one that %s', async (sql, effect) => {
  expect((await spark.plan([sql]))[0][effect]).toBe(true)
})
