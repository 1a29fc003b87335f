import type { Command } from 'commander'
import { isFailure } from '../../core/result.js'
import { addExamples, addSourceFlags, callerOf, type SourceFlags } from '../flags.js'
import { formatDiagnosis, problemsIn } from '../print-diagnosis.js'
import { EXIT, printJson } from '../terminal.js'

export function addDoctor(program: Command): void {
  const command = program
    .command('doctor')
    .summary('test whether the identity could write, or read outside the policy')
    .description(
      'Checks that each allowed table exists, and asks the database what this identity could do without the guard. ' +
        'It writes nothing. The exit status is 1 if a table or a denied column is missing, an allowed table bypasses ' +
        "row-level security, the engine's settings change what a name means, or the identity could write.",
    )
  addExamples(addSourceFlags(command), 'queryward doctor --source shop').action(doctor)
}

async function doctor(flags: SourceFlags): Promise<void> {
  const { openGuard, using } = await import('../open.js')
  const { report } = await import('../print-result.js')
  const { diagnose } = await import('../../guard/catalog/diagnosis.js')
  const { internalsOf } = await import('../../guard/guard.js')
  await using(await openGuard(flags, { isForDiagnosis: true }), async (guard) => {
    const found = await internalsOf(guard).frame.survey('doctor', callerOf(flags), diagnose)
    if (isFailure(found)) return report(found, flags)
    if (flags.json) printJson(found)
    else console.log(formatDiagnosis(found))
    const isUnwell =
      found.canWrite === true || problemsIn(found).length > 0 || found.tables.some(({ exists }) => !exists)
    process.exitCode = isUnwell ? EXIT.blocked : EXIT.ok
  })
}
