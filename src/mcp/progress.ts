import type { ServerContext } from '@modelcontextprotocol/server'

const EVERY_MS = 1000

/** Tells a client that asked for progress how many seconds `work` has run, so that it can go on waiting. */
export async function withProgress<R>({ mcpReq }: ServerContext, work: Promise<R>): Promise<R> {
  const progressToken = mcpReq._meta?.progressToken
  if (progressToken === undefined) return work
  let progress = 0
  const timer = setInterval(() => {
    const params = { progressToken, progress: ++progress, message: 'Running' }
    // A client that has left cancels the call through its signal.
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {})
  }, EVERY_MS)
  return work.finally(() => clearInterval(timer))
}
