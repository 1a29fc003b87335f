import { snakeCase } from '../../core/names.js'

const PERSONAL_WORDS = new RegExp(
  `(?:^|_)(?:${[
    'e_?mail',
    '(?:tele)?phone|mobile|fax',
    '(?:first|last|middle|full|given|family|maiden|sur|user)_?name',
    'address|street|post(?:al)?_?code|zip_?(?:code)?',
    'birth_?(?:day|date)?|dob|gender|ethnicity|religion',
    'ssn|social_security|passport|(?:national|tax)_?id|licen[cs]e_(?:number|no)',
    'iban|credit_?card|card_(?:number|no)|account_(?:number|no)|cvv|salary|wage',
    'password|passwd|secret|token|api_?key',
    'ip',
  ].join('|')})(?:e?s|\\d+)?(?:_|$)`,
)

/** A guess from the name alone, for a person to review. */
export function looksPersonal(column: string): boolean {
  return PERSONAL_WORDS.test(snakeCase(column))
}
