import type { Command } from 'commander'
import { printable } from '../../audit/operator-log.js'
import { addExamples, addSourceFlags, callerOf, type SourceFlags } from '../flags.js'

export function addTables(program: Command): void {
  const command = program
    .command('tables')
    .description("list the allowed tables, or one table's allowed columns")
    .argument('[name]', 'a table')
  addExamples(addSourceFlags(command), 'queryward tables --data exports/', 'queryward tables shop.customers').action(
    tables,
  )
}

async function tables(table: string | undefined, flags: SourceFlags): Promise<void> {
  const { openGuard, using } = await import('../open.js')
  const { report } = await import('../print-result.js')
  const caller = callerOf(flags)
  await using(await openGuard(flags), async (guard) => {
    if (table === undefined) return report(await guard.listTables({}, caller), flags)
    const info = await guard.getTableInfo({ table }, caller)
    if (!flags.json && info.status === 'ok' && info.comment) console.log(printable(`${info.table}: ${info.comment}`))
    report(info, flags)
  })
}
