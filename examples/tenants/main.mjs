import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { LlmAgent } from '@google/adk'
import { loadGuard } from 'queryward'
import { adkTools } from 'queryward/adk'
import { ask, chooseModel } from '../common/chat.mjs'
import { generateDatabase } from '../common/generate.mjs'
import { SCENES } from './scenes.mjs'

/** Stands for the product's own sign-in. */
const TENANT_OF_USER = { 'tenant-1-admin': 1, 'tenant-2-admin': 2 }

const here = (file) => join(import.meta.dirname, file)
await generateDatabase(here('app.sql'), here('.queryward/data.duckdb'))
// A product keeps one key, so that a value's hash stays the same from one start to the next.
process.env.MASK_KEY ??= randomBytes(32).toString('hex')
const guard = await loadGuard(here('queryward.yaml'))

const agent = new LlmAgent({
  name: 'analyst',
  model: chooseModel(),
  instruction: 'Answer with SQL on app.orders and app.customers. If a tool refuses, follow its hint.',
  tools: adkTools(guard, { caller: ({ userId }) => ({ attributes: { tenant: TENANT_OF_USER[userId] } }) }),
})

try {
  for (const { title, ...scene } of SCENES) {
    console.log(`\n# ${title}`)
    await ask(agent, scene)
  }
} finally {
  await guard.close()
}
