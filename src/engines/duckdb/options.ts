import * as z from 'zod'
import { parseBytes } from '../../core/units.js'
import { filePath } from '../../options/paths.js'
import { strict } from '../../options/validate.js'

const MIN_MEMORY_BYTES = 32e6

const fileEntry = strict({
  path: filePath,
  table: z.string().min(1).optional(),
  delimiter: z.string().min(1).optional(),
  decimal: z.enum(['.', ',']).optional(),
  thousands: z.string().length(1).optional(),
  dateFormat: z.string().includes('%', 'write it like %d/%m/%Y').optional(),
  serialDates: z.boolean().optional(),
  encoding: z.string().min(1).optional(),
  skip: z.int().nonnegative().optional(),
  footer: z.int().nonnegative().optional(),
  header: z.boolean().optional(),
  totals: z.enum(['drop', 'keep']).optional(),
  shortRows: z.boolean().optional(),
  /** Columns that stay as they are written. A year may be given as a number. */
  text: z.array(z.union([z.string(), z.number()])).optional(),
  sheet: z
    .union([z.string().min(1), z.number()])
    .transform(String)
    .optional(),
})

export const duckdbOptions = strict({
  database: filePath.optional(),
  files: z
    .array(z.union([filePath, fileEntry]))
    .min(1)
    .optional(),
  memory: z
    .union([z.string(), z.number()])
    .refine((size) => (parseBytes(String(size)) ?? 0) >= MIN_MEMORY_BYTES, 'give a size of 32MB or more, such as 2GB')
    .optional(),
  threads: z.int().positive().optional(),
  identity: z.literal('service', 'DuckDB has no users, so a query cannot run as one; remove this key').optional(),
}).refine(({ database, files }) => !database !== !files, 'give either "database" or "files"')

export type DuckdbOptions = z.input<typeof duckdbOptions>
export type DuckdbSettings = z.output<typeof duckdbOptions>
export type FileEntry = z.output<typeof fileEntry>
