import { distance } from 'fastest-levenshtein'

const LONGEST_COMPARED = 200
const MOST_SUGGESTED = 3

/** The `count` candidates most like `wanted`, best first. */
export function nearest(wanted: string, candidates: Iterable<string>, count: number): string[] {
  const target = wanted.slice(0, LONGEST_COMPARED).toLowerCase()
  const editShare = (candidate: string): number => {
    const text = candidate.toLowerCase()
    const edits = distance(target, text) / Math.max(target.length, text.length, 1)
    return text.includes(target) || target.includes(text) ? edits / 2 : edits
  }
  return [...new Set(candidates)]
    .map((candidate) => ({ candidate, score: editShare(candidate) }))
    .sort((left, right) => left.score - right.score)
    .slice(0, count)
    .map(({ candidate }) => candidate)
}

/** The candidates that `wanted` may have stood for, best first. The nearest of unrelated names would only mislead. */
export function likelyMeant(wanted: string, candidates: readonly string[]): string[] {
  const target = wanted.toLowerCase()
  return nearest(wanted, candidates, MOST_SUGGESTED).filter((candidate) => {
    const text = candidate.toLowerCase()
    const isPart = (target.length > 2 && text.includes(target)) || target.includes(text)
    return isPart || distance(target, text) <= text.length / 2
  })
}
