/** Lets a bounded number of calls run, and a bounded number wait in order. */
export class CallQueue {
  #running = 0
  readonly #waiting = new Set<() => void>()

  constructor(
    private readonly mostRunning: number,
    private readonly mostWaiting: number,
  ) {}

  get isFull(): boolean {
    return this.#running >= this.mostRunning && this.#waiting.size >= this.mostWaiting
  }

  /** A call that is aborted while it waits goes on at once, to be answered and logged as cancelled. */
  async run<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if (this.#running < this.mostRunning || signal.aborted) this.#running++
    else await this.#turn(signal)
    try {
      return await work()
    } finally {
      if (--this.#running < this.mostRunning) this.#waiting.values().next().value?.()
    }
  }

  #turn(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const start = (): void => {
        this.#waiting.delete(start)
        signal.removeEventListener('abort', start)
        this.#running++
        resolve()
      }
      this.#waiting.add(start)
      signal.addEventListener('abort', start)
    })
  }
}
