/** Splits text at `\n` as it arrives. Not readline, which keeps an endless line whole, and breaks at U+2028 in JSON. */
export class LineSplitter {
  /** What follows the last line end. */
  rest = ''

  /** A line that passes `longest` characters is cut short, but is still longer than that. */
  constructor(private readonly longest: number) {}

  push(chunk: string): string[] {
    const lines = chunk.split('\n')
    lines[0] = this.rest.length > this.longest ? this.rest : this.rest + lines[0]
    this.rest = lines.pop() as string
    return lines
  }
}

/** `undefined` if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
