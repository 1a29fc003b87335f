import type { Facts, Fault } from '../core/facts.js'
import { writeFault } from './lexer/writes.js'

/** Thrown inside a front end or the analysis to give up on a statement. `factsOrFault` turns it into facts. */
export class FaultError extends Error {
  constructor(readonly fault: Fault) {
    super(fault.error)
  }
}

export function unsupported(error: string, hint?: string): FaultError {
  return new FaultError({ code: 'unsupported_sql', error, ...(hint && { hint }) })
}

/** `construct` is the write as SQL spells it: `DELETE`, `SELECT INTO`, `FOR UPDATE`. */
export function notReadOnly(construct: string): FaultError {
  return new FaultError(writeFault(construct))
}

export function multipleStatements(count: number): FaultError {
  return new FaultError({ code: 'multiple_statements', error: `The text holds ${count} statements.` })
}

export function noStatement(): FaultError {
  return unsupported('The text holds no statement.')
}

export function faultFacts(fault: Fault): Facts {
  return { fault, kind: 'query', tables: [], functions: [], pathColumns: [], listings: [] }
}

/** Runs a reader's work so that whatever it throws is a fault. */
export async function factsOrFault(read: () => Facts | Promise<Facts>): Promise<Facts> {
  try {
    return await read()
  } catch (error) {
    if (error instanceof FaultError) return faultFacts(error.fault)
    if (error instanceof RangeError) return faultFacts({ code: 'too_large', error: 'The statement nests too deeply.' })
    return faultFacts({ code: 'unsupported_sql', error: 'The statement could not be analysed.' })
  }
}

const LONGEST_PARSER_MESSAGE = 200

/** A parser quotes the text at fault, which may be all the rest of the statement. */
export function syntaxError(engine: string, message: string): FaultError {
  const [line = ''] = message.split('\n', 1)
  const cause = line.length > LONGEST_PARSER_MESSAGE ? `${line.slice(0, LONGEST_PARSER_MESSAGE)}…` : line
  return unsupported(`${engine} cannot parse this: ${cause}`, `Correct the syntax, and send one ${engine} query.`)
}
