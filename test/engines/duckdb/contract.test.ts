import { beforeAll, describe } from 'vitest'
import { duckdb } from '../../../src/engines/duckdb/index.js'
import { sharedDuckdb } from '../../support/shop.js'
import { fixtureStatements } from '../contract/fixture.js'
import { describeContract } from '../contract/suite.js'
import { hasProc, isBusy, workspace } from './helpers.js'

const space = workspace()
let database: string

beforeAll(async () => {
  database = await space.database(
    'contract.duckdb',
    ['CREATE SCHEMA contract', ...fixtureStatements('contract', 'TEXT')].join(';'),
  )
})

describe.runIf(hasProc)('embedded', () => {
  describeContract('DuckDB', {
    target: () => ({
      engine: sharedDuckdb({ database }),
      ownEngine: duckdb({ database, threads: 1 }),
      schema: 'contract',
      isBusy,
    }),
    literals: { struct: "{'id': 1, 'days': [DATE '2024-02-29']}" },
    parameterStyle: '$',
    slowQuery: () => 'SELECT sum(hash(range)) FROM range(1000000000000)',
  })
})
