import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate'
import { describe, expect, it } from 'vitest'
import { queryward } from '../../support/command.js'
import { CLEAN_ROWS, call, workspace } from './helpers.js'

const space = workspace()
/** Written by XlsxWriter. Its sheets are `Q1 Sales`, with a merged title and an empty first column, `Kinds` and `Empty`. */
const SHOP = readFileSync(new URL('../../fixtures/shop.xlsx', import.meta.url))

/** The same workbook with other rows in its sheets. A cell is a value, or the XML of its content. */
function workbook(...sheets) {
  const entries = unzipSync(SHOP)
  const cell = (value, address) =>
    typeof value === 'number'
      ? `<c r="${address}"><v>${value}</v></c>`
      : `<c r="${address}"${value.startsWith('<') ? `>${value}` : ` t="inlineStr"><is><t>${value}</t></is>`}</c>`
  for (const at of [0, 1, 2]) {
    const rows = (sheets[at] ?? []).map(
      (row, index) =>
        `<row r="${index + 1}">${row.map((value, place) => cell(value, 'ABCD'[place] + (index + 1))).join('')}</row>`,
    )
    entries[`xl/worksheets/sheet${at + 1}.xml`] = strToU8(
      `<worksheet><sheetData>${rows.join('')}</sheetData></worksheet>`,
    )
  }
  return zipSync(entries)
}

function edited(archive, name, edit) {
  const entries = unzipSync(archive)
  return zipSync({ ...entries, [name]: strToU8(edit(strFromU8(entries[name]))) }, { level: 1 })
}

const PLAIN = [
  ['name', 'n'],
  ['a', 1],
]
const NO_TABLE = [
  [1, 2],
  [3, 4],
]
const tablesOf = async ({ engine }) => (await engine.listTables(undefined, call())).map(({ name }) => name.at(-1))

it('makes a table of each sheet that has values, typed as a CSV file is', async () => {
  const source = await space.open({ files: [space.file('shop.XLSX', SHOP)] })
  expect(await tablesOf(source)).toEqual(['shop_Kinds', 'shop_Q1_Sales'])
  expect(await source.rows('FROM shop_q1_sales')).toEqual(CLEAN_ROWS)
  expect(await source.rows('FROM shop_kinds')).toEqual([
    ['007', 1200, 0.095, '2026-01-02T10:30:07', '08:20:00', true, 'a "b",\nC:\\"d', 0.19],
    ['12', null, 1e-7, '2026-01-03T00:00:00', '23:59:59', false, null, null],
  ])
})

it('names a lone sheet after its file, and takes options for one sheet', async () => {
  const path = space.file('two.xlsx', workbook(PLAIN, NO_TABLE))
  await expect(space.open({ files: [path] })).rejects.toThrow(/two.xlsx, sheet "Kinds": .*--no-header.*--sheet/)
  const chart = edited(workbook(PLAIN), 'xl/_rels/workbook.xml.rels', (xml) =>
    xml.replace('worksheet" Target="worksheets/sheet3', 'chartsheet" Target="chartsheets/sheet3'),
  )
  const files = [
    space.file('one.xlsx', chart),
    { path, sheet: 'q1 sales' },
    { path, sheet: 'Kinds', header: false, table: 'bare' },
  ]
  expect(await tablesOf(await space.open({ files }))).toEqual(['bare', 'one', 'two_Q1_Sales'])
})

it.each([{ decimal: ',' }, { thousands: '.' }])('%j is for numbers that were typed as text', async (options) => {
  const path = space.file(
    'marks.xlsx',
    workbook([
      ['stored', 'typed'],
      [1.234, '1.234'],
    ]),
  )
  expect(await (await space.open({ files: [{ path, ...options }] })).rows('FROM marks')).toEqual([[1.234, 1234]])
})

it.each([
  ['', 1.25, 'PT30H'],
  ['date1904="1" ', 0.5, '12:00:00'],
])('reads a time of day or a duration (%#)', async (setting, days, right) => {
  const timed = edited(SHOP, 'xl/worksheets/sheet2.xml', (xml) => xml.replace(/(r="E2"[^>]*><v>)[^<]*/, `$1${days}`))
  const path = space.file(
    'times.xlsx',
    edited(timed, 'xl/workbook.xml', (xml) => xml.replace('<workbookPr ', `$&${setting}`)),
  )
  expect(await (await space.open({ files: [path] })).rows('SELECT opens FROM times_kinds LIMIT 1')).toEqual([[right]])
})

describe('a workbook is refused with its cause', () => {
  const sheet = 'xl/worksheets/sheet1.xml'
  it.each([
    ['locked', () => Buffer.from('d0cf11e0a1b11ae1', 'hex'), /password/],
    ['cut off', () => SHOP.subarray(0, 2000), /cannot be read/],
    ['blank', () => workbook(), /is empty/],
    ['totals', () => workbook([...PLAIN, ['b', 2], ['Total', '<f>SUM(B2:B3)</f><v>3</v>']]), /be a total/],
    ['formula', () => workbook([...PLAIN, ['b', '<f>B2*2</f><v></v>']]), /row 3 has a formula with no saved result/],
    ['zero', () => workbook([...PLAIN, ['b', '<f>B2*2</f><v>0</v>']]), /formula with no saved result/],
    ['large', () => edited(SHOP, sheet, (xml) => xml + ' '.repeat(100e6)), /above 100 MB when unpacked/],
    ['far', () => edited(workbook(PLAIN), sheet, (xml) => xml.replace('"B2"', '"XFD1048576"')), /million cells/],
  ])('%s', async (name, content, cause) => {
    await expect(space.open({ files: [space.file(`${name}.xlsx`, content())] })).rejects.toThrow(cause)
  })

  it('a sheet that it lacks', async () => {
    const files = [{ path: space.file('shop.xlsx', SHOP), sheet: 'Q2' }]
    await expect(space.open({ files })).rejects.toThrow(/no sheet "Q2".*"Q1 Sales", "Kinds"/)
  })
})

describe('a folder', () => {
  it('opens whatever its workbooks hold, and says what it skipped', async () => {
    mkdirSync(join(space.folder, 'all/older'), { recursive: true })
    const files = {
      'sales.csv': 'n\n7\n',
      'sales.xlsx': workbook(PLAIN),
      'events.xlsx': workbook(PLAIN),
      'report.xlsx': workbook(PLAIN, NO_TABLE),
      'broken.xlsx': 'PK',
      '~$report.xlsx': 'lock',
      'notes.pdf': 'x',
    }
    for (const [name, content] of Object.entries(files)) space.file(`all/${name}`, content)
    await space.exported('all/events.parquet', 'SELECT 8 AS id')
    const { stdout, stderr } = await queryward(space.folder, [
      'query',
      'FROM sales, events, report_q1_sales',
      '--json',
      '--data',
      'all',
    ])
    expect(JSON.parse(stdout).rows).toEqual([[7, 8, 'a', 1]])
    expect(stderr.trim().split('\n')).toEqual(
      [
        /skipped notes.pdf, older;/,
        /broken.xlsx/,
        /events.xlsx.*already exists/,
        /report.xlsx, sheet "Kinds"/,
        /sales.xlsx.*already exists/,
      ].map((words) => expect.stringMatching(words)),
    )
  })

  it('keeps the name of a lone database, beside a workbook too', async () => {
    mkdirSync(join(space.folder, 'lone'))
    space.file('lone/report.xlsx', SHOP)
    await space.database('lone/store.duckdb', 'CREATE TABLE t (n INT)')
    const { engine } = await space.open({ files: [join(space.folder, 'lone')] })
    expect(engine).toMatchObject({
      namespace: { catalog: 'store' },
      warnings: [expect.stringContaining('report.xlsx')],
    })
  })
})
