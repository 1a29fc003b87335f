import type { Reply } from '../faults.js'

const STATUS_OF_REASON = {
  accessDenied: 403,
  authError: 401,
  backendError: 503,
  bytesBilledLimitExceeded: 400,
  duplicate: 409,
  invalid: 400,
  invalidQuery: 400,
  jobBackendError: 400,
  jobInternalError: 400,
  notFound: 404,
  quotaExceeded: 403,
  rateLimitExceeded: 403,
  resourcesExceeded: 400,
  stopped: 499,
}

export type Reason = keyof typeof STATUS_OF_REASON

/** An error as BigQuery words it. */
export class Problem extends Error {
  constructor(
    readonly reason: Reason,
    message: string,
  ) {
    super(message)
  }

  get proto() {
    return { reason: this.reason, message: this.message }
  }

  reply(status = STATUS_OF_REASON[this.reason]): Reply {
    return { status, body: { error: { code: status, message: this.message, errors: [this.proto] } } }
  }
}

/** One of DuckDB's errors, reworded where BigQuery's wording matters to a client. */
export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error
  const { message } = error as Error
  const column = /(?:Referenced column|does not have a column named) "(.*?)"/.exec(message)?.[1]
  const candidate = /Candidate bindings:[ :]*"(?:\w+\.)*(.*?)"/.exec(message)?.[1]
  const suggestion = candidate ? `; Did you mean ${candidate}?` : ''
  if (column) return new Problem('invalidQuery', `Unrecognized name: ${column}${suggestion} at [1:1]`)
  if (message.startsWith('Out of Memory'))
    return new Problem('resourcesExceeded', 'Resources exceeded during query execution.')
  return new Problem('invalidQuery', message.split('\n')[0].replace(/^[\w ]+ Error: /, ''))
}
