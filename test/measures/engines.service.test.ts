import { postgres } from '../../src/engines/postgres/index.js'
import { newDatabase } from '../engines/postgres/harness.js'
import { measuresOn } from './every-engine.js'
import { SETUP } from './sales.js'

// The same cases run on Spark in engines/databricks/spark.service.test.ts, which has one running.
measuresOn('PostgreSQL', async () => {
  const server = await newDatabase()
  await server.run(SETUP.join(';'))
  return { engine: postgres({ url: server.url }) }
})
