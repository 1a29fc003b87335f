/** Lets a fixed number of tasks run at once. The others wait, in order of arrival. */
export class Semaphore {
  #running = 0
  readonly #waiting = new Set<() => void>()

  constructor(private readonly mostRunning: number) {}

  /** How many tasks are running or waiting. */
  get load(): number {
    return this.#running + this.#waiting.size
  }

  /** Once `signal` fires, `work` starts without its turn, so it must look at the signal and end in its own way. */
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
