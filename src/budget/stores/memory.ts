import type { Store, Tally } from './store.js'

export function openMemoryStore(): Store {
  const windows = new Map<number, Map<string, Tally>>()
  return {
    async update(counters, change) {
      const { answer, tallies } = change(counters.map(({ endsAt, key }) => windows.get(endsAt)?.get(key)))
      if (!tallies) return answer
      for (const [index, { endsAt, key }] of counters.entries()) {
        windows.set(endsAt, (windows.get(endsAt) ?? new Map()).set(key, tallies[index]))
      }
      return answer
    },
    list: async (endsAt) => new Map(windows.get(endsAt)),
    async prune(endedBefore) {
      let pruned = 0
      for (const [endsAt, { size }] of windows) if (endsAt < endedBefore && windows.delete(endsAt)) pruned += size
      return pruned
    },
    close: async () => {},
  }
}
