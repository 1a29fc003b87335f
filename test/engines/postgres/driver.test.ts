import { expect, test } from 'vitest'
import { createClient } from '../../../src/engines/postgres/driver.js'

test.each([
  ['', 4000],
  ['?connect_timeout=9', 9000],
  ['?password=why?&connect_timeout=9', 9000],
])('the driver is given the time to connect that the URL sets: %j', (query, milliseconds) => {
  expect(createClient(`postgres://reader@127.0.0.1/shop${query}`)._connectionTimeoutMillis).toBe(milliseconds)
})
