import { ConfigError } from '../../../../core/errors.js'
import { foldAscii } from '../../../../core/names.js'
import { type DataFile, setting } from '../../data-files.js'
import { fileError } from '../errors.js'
import type { Session } from '../session.js'
import { loadCsv } from './csv-table.js'
import { sheetsOf } from './workbook.js'

/** Gives the warnings about what was skipped. `later` are the files whose tables are still to be made. */
export async function loadWorkbook(
  session: Session,
  file: DataFile,
  copy: string,
  later: DataFile[],
): Promise<string[]> {
  const warnings: string[] = []
  function fail(part: DataFile, error: unknown, advice = ''): [] {
    const { message } = fileError(part, error)
    if (!file.isOptional) throw new ConfigError(message + advice)
    warnings.push(`skipped ${message}`)
    return []
  }
  const sheets = await sheetsOf(file, `${copy}.sheet`).catch((error: unknown) => fail(file, error))
  for (const sheet of sheets) {
    try {
      if (later.some(({ table }) => foldAscii(table) === foldAscii(sheet.table)))
        throw new Error(`Table with name "${sheet.table}" already exists!`)
      sheet.write()
      warnings.push(...(await loadCsv(session, sheet, copy)))
    } catch (error) {
      fail(
        sheet,
        error,
        sheets.length > 1 ? `. Options hold for every sheet, unless ${setting('sheet')} picks one` : '',
      )
    }
  }
  return warnings
}
