import { afterAll } from 'vitest'
import { sharedEngines } from './shared-engines.js'

afterAll(async () => {
  await Promise.all([...sharedEngines.values()].map(async (engine) => (await engine).close()))
  sharedEngines.clear()
})
