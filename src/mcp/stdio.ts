import { serveStdio } from '@modelcontextprotocol/server/stdio'
import type { Caller } from '../core/request.js'
import { LineTransport } from './line-transport.js'
import type { Service } from './service.js'

/** Serves one client until it leaves or `stopped` resolves, then cancels, settles and logs what is running. */
export async function serveOverStdio(service: Service, caller: Caller, stopped: Promise<unknown>): Promise<void> {
  const transport = new LineTransport()
  const connection = serveStdio(() => service.serverFor(caller), { transport })
  await Promise.race([transport.clientLeft, stopped])
  await service.close()
  // One turn, for the answers to the cancelled calls to go out.
  await new Promise(setImmediate)
  await connection.close()
}
