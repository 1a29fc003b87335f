const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }

/** Text from data, SQL or a log, with every character that could steer a terminal or reorder a line spelled out. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** One line for the operator, on standard error. */
export function complain(message: string): void {
  console.error(`queryward: ${printable(message)}`)
}
