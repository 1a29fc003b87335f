import type { AuditSubject } from '../audit/log.js'
import type { Facts } from '../core/facts.js'
import type { Name } from '../core/names.js'
import { writeTargets } from '../sql/lexer/write-targets.js'
import type { Naming } from '../sql/naming.js'
import { redactLiterals } from '../sql/redact-literals.js'
import type { Call } from './call.js'

/** A statement can pair thousands of names with hundreds of tables, which would make a line of many megabytes. */
const LONGEST_LIST_CHARACTERS = 64_000

/** All that the audit line says of a call apart from how it ended. It is still to be redacted. */
export function subjectOf(call: Call, sql: string | undefined): AuditSubject {
  const { source, caller, facts } = call
  const { naming } = source
  const shown = (names: readonly Name[]): string[] => [...new Set(names.map((name) => naming.display(name)))]
  const targets = facts?.rejection?.code === 'not_read_only' ? writeTargets(naming.dialect, sql ?? '') : []
  const called = facts?.functions.filter(({ kind }) => kind !== 'attribute') ?? []
  return {
    id: call.id,
    source: source.name,
    agent: caller.agent ?? null,
    tool: call.tool,
    user: caller.user ?? null,
    session: caller.session ?? null,
    groups: caller.groups?.filter((group) => typeof group === 'string') ?? [],
    policy: source.policy.hash,
    rule: call.rule ?? null,
    tables: call.tableNames(),
    tablesBehind: shown([...call.tablesBehind, ...call.tablesBehindTrusted]),
    writeTargets: shown(targets.map((name) => naming.resolve(name).parts)),
    columns: bounded(columnsIn(facts, naming)),
    functions: bounded(called.map(({ name }) => name.join('.'))),
    sql: sql === undefined ? null : redactLiterals(naming.dialect, sql),
    arguments: call.arguments,
  }
}

function* columnsIn(facts: Facts | undefined, naming: Naming): Generator<string> {
  const show = (column: string): string => (column === '*' ? '"*"' : naming.displayColumn(column))
  for (const { name, columns, wideUses } of facts?.tables ?? []) {
    if (name.kind === 'dynamic') continue
    const table = naming.display(name.parts)
    for (const column of columns) yield `${table}.${show(column)}`
    for (const { except } of wideUses)
      yield `${table}.*${except.length > 0 ? ` EXCEPT (${except.map(show).join(', ')})` : ''}`
  }
}

/** `null` for a list that is too long, since a part of it would pass for the whole. */
function bounded(texts: Iterable<string>): string[] | null {
  const list = new Set<string>()
  let room = LONGEST_LIST_CHARACTERS
  for (const text of texts) {
    if (!list.has(text)) room -= text.length
    if (room < 0) return null
    list.add(text)
  }
  return [...list]
}
