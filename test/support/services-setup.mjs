import { startPostgres } from './postgres.mjs'

/** Starts the PostgreSQL that the service tests share. Each test file makes a database of its own on it. */
export default async function setUp({ provide }) {
  const server = await startPostgres({ max_connections: 300 })
  provide('postgresPort', server.port)
  return () => server.stop()
}
