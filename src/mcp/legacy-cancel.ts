import { randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'

interface Message {
  id?: unknown
  method?: unknown
  params?: { requestId?: unknown }
}

/**
 * Before revision 2026-07-28, a client cancels with a second POST, which a stateless server cannot connect to the
 * first. This ends the first one's response, and that stops its query as a disconnect would.
 */
export class LegacyCancellations {
  readonly #open = new Map<string, ServerResponse>()

  observe(body: unknown, user: string | undefined, request: IncomingMessage, response: ServerResponse): void {
    const { id, method, params } = (body ?? {}) as Message
    const keyOf = (requestId: unknown): string => JSON.stringify([user, request.headers['mcp-session-id'], requestId])

    // Clients number their requests alike. This id only tells them apart: nothing is stored or counted under it.
    if (method === 'initialize') response.setHeader('mcp-session-id', randomUUID())

    if (method === 'tools/call') {
      const key = keyOf(id)
      this.#open.set(key, response)
      response.once('close', () => this.#open.get(key) === response && this.#open.delete(key))
    }

    const cancelled = method === 'notifications/cancelled' ? this.#open.get(keyOf(params?.requestId)) : undefined
    if (cancelled?.headersSent) cancelled.end()
    else cancelled?.destroy()
  }
}
