import { snakeCase } from '../../core/names.js'

/** None of these needs a key, so each suggestion works as it stands. */
const WORDS_BY_MASK = {
  hide: ['password|passwd|secret|token|api_?key|cvv'],
  partial: [
    'e_?mail',
    '(?:tele)?phone|mobile|fax',
    'ssn|social_security|passport|(?:national|tax)_?id|licen[cs]e_(?:number|no)',
    'iban|credit_?card|card_(?:number|no)|account_(?:number|no)',
  ],
  blank: [
    '(?:first|last|middle|full|given|family|maiden|sur|user)_?name',
    'address|street|post(?:al)?_?code|zip_?(?:code)?',
    'birth_?(?:day|date)?|dob|gender|ethnicity|religion',
    'salary|wage',
    'ip',
  ],
}

const PATTERNS = Object.entries(WORDS_BY_MASK).map(
  ([mask, words]) => [mask, new RegExp(`(?:^|_)(?:${words.join('|')})(?:e?s|\\d+)?(?:_|$)`)] as const,
)

/** A guess from the name alone, for a person to review. `undefined` for a column that does not look personal. */
export function suggestedMask(column: string): string | undefined {
  return PATTERNS.find(([, pattern]) => pattern.test(snakeCase(column)))?.[0]
}
