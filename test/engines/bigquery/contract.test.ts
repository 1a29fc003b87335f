import { afterAll, beforeAll, describe } from 'vitest'
import { type BigQueryStandIn, startBigQuery } from '../../stand-ins/bigquery/index.js'
import { describeBigQueryContract } from './harness.js'

let standIn: BigQueryStandIn
beforeAll(async () => {
  standIn = await startBigQuery({ setup: 'SELECT 1', accounts: { token: { write: ['*'] } }, pageSize: 16 })
})
afterAll(() => standIn.close())

describe('on the stand-in', () => {
  describeBigQueryContract('BigQuery', () => ({ ...standIn.engineOptions, token: 'token' }))
})
