import { censorFor } from '../core/censor.js'
import { foldWidely, type Name } from '../core/names.js'
import { type CallerPolicy, type DeniedColumn, denialsOn } from '../core/policy.js'
import type { Call } from './call.js'

const MARK = '[hidden]'
/** Names of columns that are also words of the engines' own sentences. */
const EVERYDAY =
  /^(name|type|value|key|date|time|timestamp|text|string|number|position|line|location|source|user|role|owner|group|state|status|result|message|data|input|output|query|field|cost|size|range|zone|year|month|day)$/
const QUOTE = /['"`]/

export function wordsIn(text: string): Set<string> {
  return new Set(foldWidely(text).match(/[\p{L}\p{N}_]+/gu))
}

/** The denials on the tables that the call names, and on those behind its views. */
export function denialsInReach({ policy, tables, tablesBehind }: Call): DeniedColumn[] {
  return [...tables, ...tablesBehind].flatMap((table) => denialsOn(policy.denyColumns, table))
}

/** For a message of the engine's, or a plan, where a column also shows in the name of an index. */
export function maskerFor(call: Call): (text: string) => string {
  const written = wordsIn(call.sql ?? '')
  const unnamed = denialsInReach(call).filter(({ column }) => !written.has(foldWidely(column)))
  return (text) => unnamed.reduce(mask, text)
}

/** For the comment on a table or on one of its columns. */
export function maskComment({ policy }: Call, table: Name, comment: string): string {
  return valueCensor(policy, table)(denialsOn(policy.denyColumns, table).reduce(mask, comment))
}

/** A type can hold values, as `ENUM('acme', 'globex')` and `STRUCT(acme INT, globex INT)` do. */
export function censorType({ policy }: Call, type: string): string {
  const fieldNames = /(?<=[(<]|, )(?:"(?:[^"]|"")*"|[\p{L}_][\p{L}\p{N}_]*)(?=[ :])/gu
  const censor = censorFor(policy.denyValues)
  return type.replace(/'(?:[^']|'')*'/g, censor).replace(fieldNames, censor)
}

/** For what DESCRIBE answers, where a default, a type or a comment may hold a denied value. */
export function censorDescription({ policy, tables }: Call): (text: string) => string {
  const censors = tables.map((table) => valueCensor(policy, table))
  return (text) => censors.reduce((rest, censor) => censor(rest), text)
}

/** A value that is denied in one table is often named on another too. A number or a truth value there is anybody's. */
function valueCensor({ denyValues }: CallerPolicy, table: Name): (text: string) => string {
  const words = denyValues.flatMap(({ values }) =>
    values.filter((value) => !/^(true|false|[\d.+-]+)$/i.test(String(value))),
  )
  return censorFor([...denialsOn(denyValues, table), { values: words }])
}

function mask(text: string, { column }: DeniedColumn): string {
  const literal = column.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')
  const isEveryday = EVERYDAY.test(foldWidely(column))
  return text.replace(new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, 'giu'), (word, at: number) => {
    const [before, after] = [text.slice(Math.max(at - 8, 0), at), text.slice(at + word.length, at + word.length + 2)]
    return isEveryday && isOrdinaryWord(before, word, after) ? word : MARK
  })
}

/** A mark in "Table with name x" would garble the sentence, and give away the very word that it hides. */
function isOrdinaryWord(before: string, word: string, after: string): boolean {
  const isKeyword = word === word.toUpperCase() && !QUOTE.test(before.slice(-1))
  const followsWord = /(^|\p{Ll} |[.?!] )$/u.test(before) && !/(column|field) $/i.test(before)
  return isKeyword || (followsWord && !/^([_#]|\.\S| [=<>])/.test(after))
}
