import { distance } from 'fastest-levenshtein'

const MOST_EDITS_IN_A_TYPO = 2
const NEGATIVE = /^(!|no|un|de|dis|ex|block|black|hid|forbid|ban|refus|restrict|ignor|omit|skip|without)/
const POSITIVE = /^(allow(ed)?|includ(e|ed)|permit(ted)?)(?=.)/

/**
 * The key that an unknown key of the policy stood for, if that is beyond doubt. The nearest key would not do: it is
 * `tables` for `excludeTables` and `denyColumns` for `allowColumns`, and either advice exposes what was to be hidden.
 */
export function meantKey(unknown: string, keys: readonly string[]): string | undefined {
  const written = unknown.toLowerCase().replace(/[\s_-]/g, '')
  const isTypoOf = (text: string, key: string): boolean =>
    text[0] === key[0] && distance(text, key.toLowerCase()) <= Math.min(MOST_EDITS_IN_A_TYPO, key.length / 3)
  const typo = keys.find((key) => isTypoOf(written, key))
  if (typo) return typo
  const [denials, others] = [keys.filter(isDenial), keys.filter((key) => !isDenial(key))]
  if (NEGATIVE.test(written)) return denials.find((key) => written.includes(key.slice('deny'.length, -1).toLowerCase()))
  return others.find((key) => isTypoOf(written.replace(POSITIVE, ''), key))
}

function isDenial(key: string): boolean {
  return key.startsWith('deny')
}
