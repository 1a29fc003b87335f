import { postgres } from '../../../src/engines/postgres/index.js'
import { fixtureStatements } from '../contract/fixture.js'
import { describeContract } from '../contract/suite.js'
import { SLOW_QUERY, useServer } from './harness.js'

const server = useServer(`
  CREATE SCHEMA contract;
  CREATE TYPE contract.entry AS (id int, days date[]);
  ${fixtureStatements('contract', 'text').join(';')}`)

describeContract('PostgreSQL', {
  target: () => ({ engine: postgres({ url: server.url }), schema: 'contract', isBusy: server.isBusy }),
  literals: { bytes: "'\\x00ff10'::bytea", struct: "ROW(1, ARRAY[DATE '2024-02-29'])::contract.entry" },
  parameterStyle: '$1',
  slowQuery: () => SLOW_QUERY,
})
