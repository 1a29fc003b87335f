const MARK = '[redacted]'
const SECRET_FIELD =
  '(?:pass(?:word|wd|phrase)|pwd|secret|token|(?:api|access|private)[_-]?key|credentials?|authorization|cookie)'
const SECRET_KEY = new RegExp(SECRET_FIELD, 'i')

// Each pattern starts at a fixed word or a word's edge, so that the search stays linear on hostile text.
const SECRET_SHAPES = new RegExp(
  [
    String.raw`-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)`,
    String.raw`(?:dapi|dose|doau|dkea)[a-f0-9]{32}(?:-\d)?`,
    String.raw`ya29\.[\w.-]+|AIza[\w-]{35}|GOCSPX-[\w-]+|\b1//[\w-]{20,}`,
    '(?:AKIA|ASIA)[A-Z0-9]{16}',
    String.raw`(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*`,
  ].join('|'),
  'g',
)

/** The label is kept, and what follows it goes. */
const LABELLED_SECRETS = new RegExp(
  [
    String.raw`(\bbearer\s{1,8})[\w.~+/=-]{6,}`,
    String.raw`(://[^\s/:@]{0,256}:)[^\s/]{1,1024}(?=@)`,
    String.raw`(${SECRET_FIELD}\\?["']?\s{0,8}[=:]\s{0,8})(?![?$:\s]|\[redacted)(?:(?:basic|bearer)\s)?(?:"[^"]*"|'[^']*'|[^\s,;&)]+)`,
  ].join('|'),
  'gi',
)

/** `secrets` are the very tokens and passwords in use, whatever their shape. */
export function redactText(text: string, secrets: readonly string[]): string {
  let redacted = text
  for (const secret of secrets) {
    // A password as short as `a` would otherwise be cut out of every word.
    redacted = secret.length < 6 ? redactWord(redacted, secret) : redacted.replaceAll(secret, MARK)
  }
  return redacted.replace(SECRET_SHAPES, MARK).replace(LABELLED_SECRETS, `$1$2$3${MARK}`)
}

function redactWord(text: string, word: string): string {
  if (!word || !text.includes(word)) return text
  return text.replace(new RegExp(`(?<!\\w)${word.replace(/\W/g, '\\$&')}(?!\\w)`, 'g'), MARK)
}

const LONGEST_TEXT = 500
const MOST_ENTRIES = 30
const DEEPEST = 4

/** A bounded copy of any value, without the fields whose names say that they hold a secret. */
export function redactValue(value: unknown, secrets: readonly string[], depth = 0): unknown {
  if (typeof value === 'string') return redactText(value, secrets).slice(0, LONGEST_TEXT)
  if (typeof value === 'bigint') return String(value)
  // A `toJSON` would put unredacted text back, or throw.
  if (typeof value === 'function') return undefined
  if (typeof value !== 'object' || value === null) return value
  if (depth >= DEEPEST) return '…'
  if (Array.isArray(value)) return value.slice(0, MOST_ENTRIES).map((item) => redactValue(item, secrets, depth + 1))
  return Object.fromEntries(
    Object.entries(value)
      .slice(0, MOST_ENTRIES)
      .map(([key, item]) => [
        redactValue(key, secrets),
        SECRET_KEY.test(key) ? MARK : redactValue(item, secrets, depth + 1),
      ]),
  )
}
