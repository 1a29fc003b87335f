import type { Command } from 'commander'
import { addExamples, addSourceFlags, type SourceFlags } from '../flags.js'

export function addPolicy(program: Command): void {
  const command = program
    .command('policy')
    .summary('show the policy as it stands for a caller')
    .description(
      'Prints what the base, the groups and the rules add up to for a caller in the given groups, and where each ' +
        'line comes from. It reads the config alone, so it needs no database and no secret.',
    )
  addExamples(addSourceFlags(command), 'queryward policy', 'queryward policy --group finance --group eu --json').action(
    async (flags: SourceFlags) => (await import('../print-policy.js')).printPolicy(flags),
  )
}
