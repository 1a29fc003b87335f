import { afterAll } from 'vitest'
import { databricks } from '../../../src/engines/databricks/index.js'
import { duckdbBackEnd } from '../../stand-ins/databricks/duckdb.mjs'
import { startDatabricks } from '../../stand-ins/databricks/index.mjs'
import { fixtureStatements } from '../contract/fixture.js'
import { describeContract } from '../contract/suite.js'
import { DATABRICKS_SQL } from './harness.js'

const setup = ['CREATE SCHEMA contract', ...fixtureStatements('contract', 'STRING')].join(';')
const standIn = await startDatabricks(await duckdbBackEnd({ setup }))
afterAll(() => standIn.close())

describeContract('Databricks on its DuckDB stand-in', {
  ...DATABRICKS_SQL,
  // DuckDB spells these otherwise. The same suite has them on Spark.
  literals: { ...DATABRICKS_SQL.literals, bytes: null, json: null, array: null, textArray: null, struct: null },
  target: () => ({
    engine: databricks({ ...standIn.options, catalog: 'main' }),
    schema: 'contract',
    caller: { token: 'token-a' },
    isBusy: () => standIn.underWay() > 0,
  }),
})
