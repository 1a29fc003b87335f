import { expect, test } from 'vitest'
import { describeBigQueryContract } from './harness.js'

const { QUERYWARD_LIVE_BIGQUERY_PROJECT: project, ...env } = process.env

if (project) {
  describeBigQueryContract('BigQuery', () => ({
    project,
    location: env.QUERYWARD_LIVE_BIGQUERY_LOCATION || undefined,
    endpoint: env.QUERYWARD_LIVE_BIGQUERY_ENDPOINT || undefined,
    token: env.QUERYWARD_LIVE_BIGQUERY_TOKEN || undefined,
  }))
} else {
  const missing = 'BigQuery was not tested: set QUERYWARD_LIVE_BIGQUERY_PROJECT. See docs/bigquery.md.'
  // Having only one of the warehouses is no failure. Testing none is.
  const hasAnother = Object.keys(env).some((name) => /^QUERYWARD_LIVE_(?!BIGQUERY)/.test(name))
  test.skipIf(hasAnother)(missing, () => expect.unreachable(missing))
}
