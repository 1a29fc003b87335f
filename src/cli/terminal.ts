import { styleText } from 'node:util'
import { printable } from '../audit/operator-log.js'

export const EXIT = { ok: 0, allowed: 0, blocked: 1, usage: 2, error: 3 } as const

/** One line of JSON. `JSON.stringify` leaves some control characters as they are; their escapes are valid JSON. */
export function printJson(value: unknown): void {
  console.log(printable(JSON.stringify(value)))
}

/** Colours only a terminal that wants them. */
export function styled(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text
}

/** Shows what `work` reports on one line of standard error, if that is a terminal, and clears it after. */
export async function withProgress<T>(work: (onProgress: (message: string) => void) => Promise<T>): Promise<T> {
  const { stderr } = process
  const show = (message: string): void => {
    if (stderr.isTTY) stderr.write(`\r\x1b[K${printable(message).slice(0, (stderr.columns || 80) - 1)}`)
  }
  try {
    return await work(show)
  } finally {
    show('')
  }
}
