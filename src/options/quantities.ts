import * as z from 'zod'
import { parseBytes, parseDuration } from '../core/units.js'

const SIZE = 'expected a size above zero, such as 500MB or 2GiB'
const DURATION = 'expected a duration above zero with its unit, such as 30s, 500ms or 10m'

/** `2GiB`, or a number of bytes. */
export const size: z.ZodType<number, string | number> = z
  .union([z.string(), z.number()], SIZE)
  .transform((written) => (typeof written === 'string' ? parseBytes(written.trim()) : written))
  .transform(wholeAboveZero(SIZE))

/** `60s`, in milliseconds. Never a bare number, which is seconds to one reader and milliseconds to the next. */
export const duration: z.ZodType<number, string> = z
  .string(DURATION)
  .transform((written) => parseDuration(written.trim()))
  .transform(wholeAboveZero(DURATION))

function wholeAboveZero(message: string): (amount: number | undefined, context: z.RefinementCtx) => number {
  return (amount, context) => {
    const whole = Math.round(amount ?? Number.NaN)
    if (Number.isSafeInteger(whole) && whole > 0) return whole
    context.addIssue({ code: 'custom', message })
    return z.NEVER
  }
}
