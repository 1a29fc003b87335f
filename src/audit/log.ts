import { SpanStatusCode, trace } from '@opentelemetry/api'
import { type Logger, pino, stdTimeFunctions } from 'pino'
import type { AuditLine } from './line.js'
import { redactText, redactValue } from './redact.js'
import { type AuditSink, sinkFor } from './sinks.js'

/** Who asked what: every field of a line that holds text from outside. */
export type AuditSubject = Pick<
  AuditLine,
  'id' | 'source' | 'agent' | 'tool' | 'user' | 'session' | 'sql' | 'arguments'
> &
  Required<
    Pick<AuditLine, 'groups' | 'policy' | 'rule' | 'tables' | 'tablesBehind' | 'writeTargets' | 'columns' | 'functions'>
  >

export type AuditOutcome = Omit<AuditLine, keyof AuditSubject | 'v' | 'time' | 'severity' | 'message' | 'event'>

/** Only `redactSubject` makes one, so that nothing else can be written. */
export interface RedactedSubject {
  readonly redacted: AuditSubject
}

const LEVELS = { ok: 'info', allowed: 'info', blocked: 'warn', error: 'error' } as const
const SEVERITIES: Record<string, AuditLine['severity']> = { info: 'INFO', warn: 'WARNING', error: 'ERROR' }

export class AuditLog {
  readonly #logger: Logger
  #lastWrite: unknown

  constructor(target: string | AuditSink) {
    const sink = sinkFor(target)
    this.#logger = pino(
      {
        base: { v: 1 },
        messageKey: 'message',
        timestamp: stdTimeFunctions.isoTime,
        formatters: { level: (label) => ({ severity: SEVERITIES[label] }) },
      },
      // pino drops what a destination returns, and the result must wait for it.
      {
        write: (line) => {
          this.#lastWrite = sink.write(line)
        },
      },
    )
  }

  /** Resolves once the sink has the line, and rejects if it could not take it. */
  async write({ redacted }: RedactedSubject, outcome: AuditOutcome): Promise<void> {
    const event: AuditLine['event'] = outcome.status === 'blocked' ? 'sql_blocked' : 'tool_call'
    const line = { event, ...redacted, ...outcome }
    recordSpan(line)
    this.#logger[LEVELS[line.status]](line, '%s: %s', line.tool, line.code ?? line.status)
    await this.#lastWrite
  }
}

export function redactSubject(subject: AuditSubject, secrets: readonly string[]): RedactedSubject {
  const redact = (text: string | null): string | null => text && redactText(text, secrets)
  const redactAll = (texts: string[]): string[] => texts.map((text) => redactText(text, secrets))
  const redacted = {
    ...subject,
    agent: redact(subject.agent),
    tool: redactText(subject.tool, secrets),
    user: redact(subject.user),
    session: redact(subject.session),
    groups: redactAll(subject.groups),
    tables: redactAll(subject.tables),
    tablesBehind: redactAll(subject.tablesBehind),
    writeTargets: redactAll(subject.writeTargets),
    columns: subject.columns && redactAll(subject.columns),
    functions: subject.functions && redactAll(subject.functions),
    sql: redact(subject.sql),
    arguments: redactValue(subject.arguments, secrets),
  }
  return { redacted }
}

/** Made from the redacted line, so that it holds nothing more. */
function recordSpan(line: AuditSubject & AuditOutcome): void {
  const span = trace.getTracer('queryward').startSpan(line.tool, { startTime: Date.now() - line.durationMs })
  if (span.isRecording()) {
    const { arguments: _nested, ...fields } = line
    for (const [key, value] of Object.entries(fields)) if (value !== null) span.setAttribute(`queryward.${key}`, value)
    if (line.status === 'error') span.setStatus({ code: SpanStatusCode.ERROR })
  }
  span.end()
}
