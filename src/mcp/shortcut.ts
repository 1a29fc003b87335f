import type { CallToolResult } from '@modelcontextprotocol/server'
import { isRequestId, type LineTransport } from './line-transport.js'

/** `undefined` leaves the call to the SDK. */
type CallTool = (
  name: string,
  args: Record<string, unknown>,
  signal: AbortSignal,
) => Promise<CallToolResult> | undefined

interface Incoming {
  jsonrpc?: unknown
  id?: unknown
  method?: unknown
  params?: { name?: unknown; arguments?: unknown; requestId?: unknown } | null
}

/**
 * Answers plain tool calls past the SDK, whose repeated schema checks of one message cost more than the guard's
 * decision. The rest goes on to it: anything with `_meta`, and anything malformed. Only for revisions before 2026-07-28.
 */
export function shortcutToolCalls(transport: LineTransport, callTool: CallTool): void {
  const running = new Map<unknown, AbortController>()

  transport.intercept = (message) => {
    const { jsonrpc, id, method, params } = (message ?? {}) as Incoming
    if (method === 'notifications/cancelled') running.get(params?.requestId)?.abort()
    if (method !== 'tools/call' || jsonrpc !== '2.0' || Object.keys(message as object).length !== 4) return false
    if (!isRequestId(id)) return false

    const { name, arguments: args = {}, ...others } = params ?? {}
    if (typeof name !== 'string' || args?.constructor !== Object || Object.keys(others).length > 0) return false
    const abort = new AbortController()
    const answer = callTool(name, args as Record<string, unknown>, abort.signal)
    if (!answer) return false

    running.set(id, abort)
    void answer.then((result) => {
      running.delete(id)
      if (!abort.signal.aborted) void transport.send({ jsonrpc, id, result })
    })
    return true
  }
}
