import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http'
import { isJsonContentType, PARSE_ERROR } from '@modelcontextprotocol/server'

/** Room for the longest SQL with JSON's escapes, so that the guard is the one to say `too_large`. */
const MOST_BODY_BYTES = 1024 * 1024
const SERVER_ERROR = -32000

/** A request that is turned away before any tool sees it. */
export class HttpFault extends Error {
  constructor(
    private readonly status: number,
    message: string,
    private readonly headers: OutgoingHttpHeaders = {},
  ) {
    super(message)
  }

  /** As a JSON-RPC error, which has no `status` that a callback could take for `allowed`. */
  send(response: ServerResponse): void {
    if (response.headersSent) return void response.destroy()
    const error = { code: this.status === 400 ? PARSE_ERROR : SERVER_ERROR, message: this.message }
    sendJson(response, this.status, { jsonrpc: '2.0', id: null, error }, this.headers)
  }
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers })
  response.end(JSON.stringify(body))
}

export async function readJsonBody(request: IncomingMessage): Promise<unknown> {
  if (!isJsonContentType(request.headers['content-type'])) throw new HttpFault(415, 'Send application/json.')
  const tooLarge = (): HttpFault => new HttpFault(413, 'The body is above 1 MiB.')
  if (Number(request.headers['content-length']) > MOST_BODY_BYTES) throw tooLarge()

  const chunks: Buffer[] = []
  let bytes = 0
  // The connection must outlive the loop, to carry the refusal.
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length
    if (bytes > MOST_BODY_BYTES) break
    chunks.push(chunk)
  }
  if (bytes > MOST_BODY_BYTES) {
    request.resume()
    throw tooLarge()
  }
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)))
  } catch {
    throw new HttpFault(400, 'The body is not JSON.')
  }
}
