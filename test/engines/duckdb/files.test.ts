import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { DuckDBInstance } from '@duckdb/node-api'
import { describe, expect, it } from 'vitest'
import { duckdb } from '../../../src/engines/duckdb/index.js'
import { call, filesIn, CLEAN_ROWS as ROWS, workspace } from './helpers.js'

const space = workspace()
const describeFiles = filesIn(space)

const CLEAN = 'day,city,spend\n2026-01-02,Köln,1234.5\n2026-03-28,Oslo,-0.25\n'
const JSON_ROWS = ROWS.map(([day, city, spend]) => JSON.stringify({ day, city, spend }))
const EUROPEAN = 'day;city;spend\n02.01.2026;Köln;1.234,5\n28.03.2026;Oslo;-0,25\n'
const SERIAL = 'day,city,spend\n46024,Köln,1234.5\n46109,Oslo,-0.25\n'
const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join('\n')

describeFiles('gives the rows of the clean file', [
  ['clean.csv', CLEAN],
  ["it's [a] file*?.CSV", CLEAN],
  ["it's a file.CSV", 'other\n1\n', {}, [[1]]],
  ['packed.csv.gz', gzipSync(CLEAN)],
  ['tabs.tsv', CLEAN.replaceAll(',', '\t')],
  ['all quoted.csv', CLEAN.replace(/[^,\n]+/g, '"$&"').replaceAll(',', ';')],
  ['windows.csv', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['mixed line ends.csv', CLEAN.replace('5\n', '5\r\n')],
  ['blank rows.csv', `\n${CLEAN.replace('5\n', '5\n,,\n  \n\n')},,\n`],
  ['trailing delimiter.csv', CLEAN.replaceAll('\n', ',\n')],
  ['spaces.csv', CLEAN.replaceAll(',', ', ')],
  ['european.csv', EUROPEAN],
  ['american.csv', 'day,city,spend\n1/2/2026,Köln,"1,234.5"\n3/28/2026,Oslo,(0.25)\n'],
  ['month names.csv', 'day,city,spend\n2 Jan 2026,Köln,1234.5\n28 Mar 2026,Oslo,−0.25\n'],
  ['latin.csv', Buffer.from(CLEAN, 'latin1'), { encoding: 'latin-1' }],
  ['wide characters.csv', Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), { encoding: 'utf-16' }],
  ['title.csv', `Sales\n${CLEAN}`],
  ['title apart.csv', `\ufeff\nSales\n\n${CLEAN}`.replaceAll('\n', '\r\n')],
  ['padded title.csv', `"Sales, Q1",,\n,Made today,\n,,\n${CLEAN}`],
  ['european title.csv', `Umsatz, Q1\n\n${EUROPEAN}`],
  ['packed title.csv.gz', gzipSync(`Sales\n\n${CLEAN}`)],
  ['title and line ends.csv', `Sales\r\n\n${CLEAN}`],
  ['title over text.csv', 'Staff\n\nname,city\nAnn,Oslo\n', {}, [['Ann', 'Oslo']]],
  ['report.csv', `Sales\n\n${CLEAN}Total,,1234.25\n`, { skip: 2, footer: 1 }],
  ['notes below.csv', `${CLEAN}Total,,1234.25\n\nMade by a tool\n(2 rows)\n\n`, { footer: 3 }],
  ['joined.csv', CLEAN.replace('5\n', '5\n\ufeffday,city,spend\n')],
  ['serial.csv', SERIAL, { serialDates: true }],
  ['packed latin.gz', gzipSync(Buffer.from(CLEAN, 'latin1')), { encoding: 'latin-1', delimiter: ',' }],
  ['packed line ends.csv.gz', gzipSync(CLEAN.replace('5\n', '5\r\n'))],
  ['packed array.json.gz', gzipSync(`\ufeff[${JSON_ROWS}]`)],
  ['headless.csv', CLEAN.replace(/.*\n/, ''), { header: false }],
  ['other.dat', CLEAN.replaceAll(',', '^'), { delimiter: '^' }],
  ['array.json', `\ufeff[${JSON_ROWS}]`],
  ['lines.jsonl', JSON_ROWS.join('\r\n')],
])

describeFiles('reads each value as it was meant', [
  [
    'codes.csv',
    'zip,phone,version\n007,+4930123456,1.2.10\n12,+4930123457,1.3.11\n',
    {},
    [
      ['007', '+4930123456', '1.2.10'],
      ['12', '+4930123457', '1.3.11'],
    ],
  ],
  [
    'long.csv',
    'id,amount\n12345678901234567890123,12345678901234567.5\n',
    {},
    [['12345678901234567890123', '12345678901234567.5']],
  ],
  [
    'hash.csv',
    'tag,n\n#a,1\n b ,2\n',
    {},
    [
      ['#a', 1],
      [' b ', 2],
    ],
  ],
  [
    'unquoted.tsv',
    'said\tn\n"Hi" he said\t1\nno\t2\n',
    {},
    [
      ['"Hi" he said', 1],
      ['no', 2],
    ],
  ],
  ['three decimals.tsv', 'name\tx\na\t1.234\n', {}, [['a', 1.234]]],
  [
    'settled by a neighbour.csv',
    'a;b;c;d\n01/02/2026;31/01/2026;1.200;0,5\n',
    {},
    [['2026-02-01', '2026-01-31', 1200, 0.5]],
  ],
  [
    'settled by options.csv',
    'a;b;c\n01/02/2026;01/02/2026 10:30;1 200,500\n',
    { dateFormat: '%m/%d/%Y', decimal: ',', thousands: ' ' },
    [['2026-01-02', '2026-01-02T10:30:00', 1200.5]],
  ],
  ['serial times.csv', 'Created At;spend\n46024,4375;46024\n', { serialDates: true }, [['2026-01-02T10:30:00', 46024]]],
  ['serial names.csv', 'at,Updated\n46024,46024\n', { serialDates: true }, [['2026-01-02', '2026-01-02']]],
  ['not serial.csv', 'day,n\n46024,1\n', { serialDates: false }, [[46024, 1]]],
  ['never serial.csv', 'day,sales_to_date,date_id,date\n31,46024,46024,20260102\n', {}, [[31, 46024, 46024, 20260102]]],
  [
    'row ids.csv',
    'RowID,n\n9,1\n2,2\n1,3\n',
    { footer: 1 },
    [
      [9, 1],
      [2, 2],
    ],
  ],
  [
    'empty last field.csv',
    'a,b\n"x\ny",\nz,1\nEnd\n',
    { footer: 1 },
    [
      ['x\ny', null],
      ['z', 1],
    ],
  ],
  ['compact date.csv', 'day\n20260102\n', { dateFormat: '%Y%m%d' }, [['2026-01-02']]],
  ['zones.json', '{"at": "2026-01-02T03:04:05+02:00", "code": "12"}', {}, [['2026-01-02T01:04:05Z', '12']]],
  ['euro.csv', Buffer.from('sign\n\x80\n', 'latin1'), { encoding: 'windows-1252' }, [['€']]],
  [
    'a brand called Total.csv',
    'brand,n\nShell,1\nTotal,5\n',
    {},
    [
      ['Shell', 1],
      ['Total', 5],
    ],
  ],
])

describe('a large file', () => {
  it('keeps a value that changes its kind in the last row', async () => {
    const csv = space.file('late.csv', `amount,code,text\n${lines(50_000, (n) => `1,${n},a`)}\n1.5,n/b,"x,""y"""\n`)
    const json = space.file('later.jsonl', `${lines(50_000, () => '{"n": 1}')}\n{"n": 1.5, "extra": true}`)
    const { engine, rows } = await space.open({ files: [csv, json] })
    expect(await rows('SELECT sum(amount), max(code), max(text) FROM late')).toEqual([[50_001.5, 'n/b', 'x,"y"']])
    expect(await rows('SELECT sum(n), count(extra) FROM later')).toEqual([[50_001.5, 1]])
    const { columns } = await engine.describeTable(['files', 'main', 'late'], call())
    expect(columns[1].comment).toBe('Read as text, because of values such as "n/b".')
    await expect(rows('SELECT sum(code) FROM late')).rejects.toMatchObject({
      detail: { hint: expect.stringContaining('TRY_CAST') },
    })
  })
})

describe('several files', () => {
  it('makes a table of each data file in a folder, and says what it is loading', async () => {
    const folder = join(space.folder, 'year=2026')
    mkdirSync(folder)
    for (const name of ['Q1 sales-2026.csv', '.hidden.csv', 'notes.txt']) space.file(`year=2026/${name}`, CLEAN)
    await space.exported("year=2026/it's [1].PARQUET", 'SELECT 1 AS id')
    await space.database('year=2026/shop.duckdb', 'CREATE SCHEMA files; CREATE TABLE files.stores AS SELECT 2')
    const progress: string[] = []
    const { engine, rows } = await space.open({ files: [folder] }, { onProgress: (line) => progress.push(line) })
    const tables = await engine.listTables(undefined, call())
    expect(tables.map(({ name }) => name.slice(1).join('.'))).toEqual([
      'files.stores',
      'main.Q1_sales_2026',
      'main.it_s__1_',
    ])
    expect(await rows('FROM q1_sales_2026, it_s__1_, files.stores LIMIT 1')).toEqual([[...ROWS[0], 1, 2]])
    expect(progress).toContain(`Loading ${join(folder, 'Q1 sales-2026.csv')}`)
  })

  it('refuses two that give one name', async () => {
    const files = [space.file('a-b.csv', CLEAN), space.file('A_b.json', '[]')]
    await expect(space.open({ files })).rejects.toThrow(/a-b.csv and .*A_b.json both give the table A_b; .*--table/)
    files[1] = await space.database('holds a_b.duckdb', 'CREATE TABLE a_b (n INT)')
    await expect(space.open({ files })).rejects.toThrow(/holds a_b.duckdb: .*"a_b".*--table/)
  })
})

describe('a fault is one line that names the file and the cause', () => {
  it.each([
    ['nothing.csv', '', /is empty/],
    ['blank.csv', '\n\n', /is empty/],
    ['sheet.xls', 'PK', /not named as a CSV.*xlsx/],
    ['corrupt.parquet', 'PAR1 and no more', /cannot be read/],
    ['corrupt.duckdb', 'not a database', /not a valid DuckDB database/],
    ['corrupt.json', '[{"a": 1}, {"a": ', /Malformed JSON/],
    ['in latin.csv', Buffer.from(CLEAN, 'latin1'), /UTF-8.*--encoding/],
    ['in utf-16.csv', Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), /UTF-8.*--encoding/],
    ['dates.csv', 'a,b\n01/02/2026,01/01/2026\n', /"01\/02\/2026" in the column a .*--date-format '%d\/%m\/%Y'/],
    ['dates.json', '[{"a": "01-02-2026"}]', /ambiguous.*--date-format/],
    ['points.csv', 'a;b\nx;1.234\n', /"1.234" in the column b .*--decimal/],
    ['commas.tsv', 'a\tb\nx\t1,234\n', /"1,234" in the column b .*--decimal/],
    ['lists.csv', 'a,b\nx,"1,2"\n', /decimal comma.*--decimal/],
    ['title or one column.csv', 'name\nSmith,John\nDoe,Jane\n', /--skip 1/],
    ['title or names.csv', 'name\nAnn\n\nSmith,John\nDoe,Jane\n', /--skip/],
    ['title or amounts.csv', 'amount\n\n1,5\n2,25\n', /--skip 2/],
    ['title or header.csv', 'id,,\n1,a,2\n2,b,3\n', /--skip.*--header/],
    ['title and unnamed.csv', 'Sales,,\na,,c\n1,2,3\n', /--skip/],
    ['long title.csv', `${'Sales,,\n'.repeat(11)}${CLEAN}`, /--skip/],
    ['no header.csv', '1,a,1\n2,b,2\n', /--no-header/],
    ['totals.csv', `${CLEAN}Total,,1234.25\n`, /--footer 1/],
    ['totals by row id.csv', 'rowid,brand,n\n2,a,5\n1,b,6\n,Total,11\n', /--footer 1/],
    ['note below.csv', `${CLEAN}(2 rows)\n`, /line 4 has fewer fields.*--footer/],
    ['unnamed.csv', 'a,,c\n1,2,3\n', /--skip.*--header/],
    ['serials.csv', SERIAL, /"46024" in the column day .*--serial-dates.*--no-serial-dates/],
    ['ragged.csv', `${CLEAN}2026-04-01,Paris, TX,1\n`, /line 4 has more fields/],
    ['cut off.csv', `${CLEAN}2026-04-01,Pa`, /line 4 has fewer fields/],
    ['open quote.csv', CLEAN.replace('Köln', '"Köln'), /quote/],
  ])('%s', async (name, content, cause) => {
    const path = space.file(name, content)
    const error = await space.open({ files: [path] }).catch((error) => error)
    expect(error).toMatchObject({ name: 'ConfigError', message: expect.stringMatching(cause) })
    expect(error.message.split('\n')).toEqual([expect.stringContaining(`${path}: `)])
  })

  it.each([
    ['short above the footer.csv', 'a,b\n1,2\n3\n4,5\n', { footer: 1 }, /line 3 has fewer fields/],
    ['two short.csv', 'a,b\n1,2\n3\nEnd\n', { footer: 1 }, /line 3 has fewer fields/],
    ['all skipped.csv', CLEAN, { skip: 9 }, /no row is left after skip: 9/],
  ])('%s', async (name, content, options, cause) => {
    await expect(space.open({ files: [{ path: space.file(name, content), ...options }] })).rejects.toThrow(cause)
  })

  it('a missing file', async () => {
    await expect(space.open({ database: 'absent.duckdb' })).rejects.toThrow('absent.duckdb: no such file')
  })

  it('a folder of parts inside a folder', async () => {
    mkdirSync(join(space.folder, 'spark/sales.parquet'), { recursive: true })
    await expect(space.open({ files: [join(space.folder, 'spark')] })).rejects.toThrow('sales.parquet: a folder')
  })

  it('a locked database', async () => {
    const database = join(space.folder, 'locked.duckdb')
    const writer = await DuckDBInstance.create(database)
    await expect(space.open({ database })).rejects.toThrow(`${database}: the database is locked`)
    writer.closeSync()
  })

  it.each([
    [{}, /either "database" or "files"/],
    [{ database: 'a', identity: 'user' }, /DuckDB has no users/],
    [{ database: 'a', memory: '2 gigs' }, /memory: give a size/],
    [{ files: [{ path: 'a', delimeter: ';' }] }, /did you mean "delimiter"/],
  ])('the options %j', (options, message) => {
    expect(() => duckdb(options)).toThrow(message)
  })
})
