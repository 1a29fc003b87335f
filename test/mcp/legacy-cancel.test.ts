import { expect, test, vi } from 'vitest'
import { LegacyCancellations } from '../../src/mcp/legacy-cancel.js'

test("one user cannot cancel another's call, even with its session header and id", () => {
  const cancellations = new LegacyCancellations()
  const request = { headers: { 'mcp-session-id': 'same' } }
  const response = { once: vi.fn(), destroy: vi.fn() }
  const cancel = { method: 'notifications/cancelled', params: { requestId: 1 } }
  cancellations.observe({ id: 1, method: 'tools/call' }, 'ann', request, response)

  cancellations.observe(cancel, 'bo', request, {})
  expect(response.destroy).not.toHaveBeenCalled()
  cancellations.observe(cancel, 'ann', request, {})
  expect(response.destroy).toHaveBeenCalledOnce()
})
