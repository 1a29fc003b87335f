// Appends a batch of lines, short and very long, to a shared audit log each time that its parent asks.
import { AuditLog, redactSubject } from '../../dist/audit/log.js'
import { auditLine } from '../support/generated-audit.mjs'

const { path, name, batch } = JSON.parse(process.argv[2])
const log = new AuditLog(path)
const { v, time, severity, message, event, ...entry } = JSON.parse(auditLine())
const NOTHING_JUDGED = { groups: [], tablesBehind: [], writeTargets: [] }
let count = 0

process.on('message', async () => {
  for (let index = 0; index < batch; index++, count++) {
    const subject = { ...NOTHING_JUDGED, ...entry, id: `${name}-${count}`, sql: 'é, '.repeat(count % 10 ? 5 : 30_000) }
    await log.write(redactSubject(subject, []), {})
    if (index === 0) process.send('writing')
  }
  process.send('done')
})
process.send('ready')
