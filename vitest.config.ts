import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'

/** A test that needs more than this package says so in its name, as in `drift.service.test.ts`. */
const project = (name: string, suffix: string, more = {}) => ({
  extends: true as const,
  test: { name, include: [`test/**/*${suffix}.test.ts`], ...more },
})

export default defineConfig({
  test: {
    env: { METADATA_SERVER_DETECTION: 'none', OPENAI_AGENTS_DISABLE_TRACING: '1', LANGSMITH_TRACING: 'false' },
    testTimeout: 120_000,
    hookTimeout: 240_000,
    maxWorkers: availableParallelism(),
    // A worker loads the source once for all its files. So a test undoes whatever it changes in the process.
    isolate: false,
    setupFiles: 'test/support/file-setup.ts',
    silent: 'passed-only',
    projects: [
      project('unit', '', { exclude: ['**/*.{service,live,corpus}.test.ts'] }),
      project('services', '.service', { globalSetup: 'test/support/services-setup.mjs' }),
      project('corpus', '.corpus'),
      project('live', '.live'),
    ],
  },
})
