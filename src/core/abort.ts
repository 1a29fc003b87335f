/** Stops waiting when `signal` fires, and rejects with `reason()`. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal, reason = () => signal.reason): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(reason())
    if (signal.aborted) giveUp()
    signal.addEventListener('abort', giveUp)
    void work.then(resolve, reject).then(() => signal.removeEventListener('abort', giveUp))
  })
}
