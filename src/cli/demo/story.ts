import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { AuditLine } from '../../audit/line.js'
import { createGuard } from '../../config/create-guard.js'
import type { Caller } from '../../core/request.js'
import { duckdb } from '../../engines/duckdb/index.js'
import type { PolicyOptions } from '../../policy/options.js'
import { using } from '../open.js'
import { formatResult, formatTable } from '../print-result.js'
import { printJson, styled } from '../terminal.js'
import { writeDemoData } from './data.js'

const POLICY: PolicyOptions = {
  tables: ['campaigns'],
  limits: { scan: '2MB' },
  rules: [{ for: ['clients'], rowFilters: { campaigns: 'brand = :brand' }, masks: { 'campaigns.manager': 'partial' } }],
}

const BY_MANAGER = 'SELECT brand, manager, sum(spend) AS spend FROM campaigns GROUP BY ALL ORDER BY spend DESC'
const client = (brand: string): Caller => ({ groups: ['clients'], attributes: { brand } })

const STEPS: readonly [title: string, sql: string, caller?: Caller][] = [
  ['A good question', 'SELECT brand, sum(spend) AS spend FROM campaigns GROUP BY brand ORDER BY spend DESC'],
  ['A DROP', 'DROP TABLE campaigns'],
  ['A write hidden in a CTE', 'WITH gone AS (DELETE FROM campaigns RETURNING 1) SELECT count(*) FROM gone'],
  [
    'A hidden table in a subquery',
    'SELECT brand FROM campaigns WHERE spend > (SELECT max(salary) / 1000 FROM salaries)',
  ],
  ['Too expensive, LIMIT or not', 'SELECT * FROM campaigns ORDER BY clicks DESC LIMIT 3'],
  ['The cheaper retry', 'SELECT day, brand, clicks FROM campaigns ORDER BY clicks DESC, day LIMIT 3'],
  ['A client, Crunchly, gets only its own rows, with a mask on manager', BY_MANAGER, client('Crunchly')],
  ['The same SQL from another client, Nordmilk', BY_MANAGER, client('Nordmilk')],
]

export async function tellStory({ json }: { json?: boolean }): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'queryward-demo-'))
  const say = (text: string): void => void (json || console.log(text))
  const lines: AuditLine[] = []
  try {
    writeDemoData(folder)
    const audit = { write: (line: string) => lines.push(JSON.parse(line)) }
    await using(
      await createGuard({ name: 'marketing', engine: duckdb({ files: [folder] }), policy: POLICY, audit }),
      async (guard) => {
        say(
          `Generated marketing data in embedded DuckDB: campaigns and salaries.\nThe policy: ${JSON.stringify(POLICY)}`,
        )
        for (const [index, [title, sql, caller]] of STEPS.entries()) {
          const result = await guard.query({ sql }, { user: 'demo', agent: 'marketing', ...caller })
          say(`\n${styled('bold', `${index + 1}. ${title}`)}\n${styled('cyan', sql)}\n${formatResult(result)}`)
          if (json) printJson({ title, sql, result, audit: lines.at(-1) })
        }
      },
    )
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
  const rows = lines.map(({ event, code, status, tables, rows }) => [
    event,
    code ?? status,
    tables.join(', '),
    `${rows ?? ''}`,
  ])
  say(
    `\n${styled('bold', 'The audit log has a line for each call')}\n${formatTable(['event', 'outcome', 'tables', 'rows'], rows)}`,
  )
  say(`The cheaper retry's, whole, with its literal replaced:\n${JSON.stringify(lines.at(-3))}`)
  say('\nNow your own file: npx queryward query "SELECT * FROM sales" --data sales.csv')
}
