// Files as offices and other programs export them: with totals, currencies, preambles and years for names.
import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { queryward } from '../../support/command.js'
import { call, filesIn, workspace } from './helpers.js'

const space = workspace()
const describeFiles = filesIn(space)
const csv = (...rows) => `${rows.join('\n')}\n`
const column = (...values) => values.map((value) => [value])
const DROP = { totals: 'drop' }
const CITIES = ['N,Kiel,10', 'N,Bremen,20', 'S,Ulm,5', 'S,Passau,7']
const [NORTH, SOUTH] = [CITIES.slice(0, 2), CITIES.slice(2)]
const rowsOf = (lines) => lines.map((line) => line.split(',').map((cell) => (/^\d+$/.test(cell) ? Number(cell) : cell)))
const sales = (...rows) => csv('region,city,sales', ...rows)

const WITH_TOTALS = {
  top: sales('Total,,42', ...CITIES),
  below: sales(...NORTH, 'N Total,,30', ...SOUTH, 'S Total,,12', 'Grand Total,,42'),
  above: sales('Total:,,42', 'N,Subtotal,30', ...NORTH, 'S,Subtotal,12', ...SOUTH),
  mixed: sales('TOTAL,,42', ...NORTH, 'Summe N,,30', ...SOUTH, 'Summe S,,12'),
  sorted: sales(...CITIES, 'N,Total,30', 'S,Total,12'),
  unlabelled: sales(...CITIES, ',,42'),
  japanese: sales(...NORTH, '小計,,30', ...SOUTH, '小計,,12'),
}

describeFiles('leaves totals out when it is told to', [
  ...Object.entries(WITH_TOTALS).map(([name, text]) => [`${name}.csv`, text, DROP, rowsOf(CITIES)]),
  ['kept.csv', WITH_TOTALS.top, { totals: 'keep' }, [['Total', null, 42], ...rowsOf(CITIES)]],
  ['no footer.csv', csv('a,n', 'x,1', 'Total,1'), { footer: 0 }, rowsOf(['x,1', 'Total,1'])],
  ['retyped.csv', csv('year,mean,n', '2020,4,$1', '2021,6,$2', 'Total,5,$3'), DROP, rowsOf(['2020,4,1', '2021,6,2'])],
  ['odd label.csv', csv('a,n', 'x,1', 'y,2', "Total'\0,3"), DROP, rowsOf(['x,1', 'y,2'])],
  ['rounded.csv', csv('a,n', 'x,333', 'y,666', 'Total,1000'), DROP, rowsOf(['x,333', 'y,666'])],
  [
    'company among subtotals.csv',
    sales('N,Total,10', 'N,BP,20', 'N Total,,30', 'S,BP,5', 'S,Total,5', 'S Total,,10'),
    DROP,
    rowsOf(['N,Total,10', 'N,BP,20', 'S,BP,5', 'S,Total,5']),
  ],
  [
    'cube.csv',
    sales(
      'Total,Total,42',
      'Total,a,15',
      'Total,b,27',
      'N,Total,30',
      'N,a,10',
      'N,b,20',
      'S,Total,12',
      'S,a,5',
      'S,b,7',
    ),
    DROP,
    rowsOf(['N,a,10', 'N,b,20', 'S,a,5', 'S,b,7']),
  ],
  [
    'product.csv',
    csv('a,n', 'Crest,2', 'Colgate Total,2', 'Oral-B,1', 'Total,5'),
    DROP,
    rowsOf(['Crest,2', 'Colgate Total,2', 'Oral-B,1']),
  ],
  [
    'company and total.csv',
    csv('a,n', 'BP,2', 'Total,3', 'Eni,4', 'Total,9'),
    DROP,
    rowsOf(['BP,2', 'Total,3', 'Eni,4']),
  ],
  [
    'fuel bought.csv',
    csv('a,n', 'Tea,20', 'Lunch,30', 'TOTAL LYON,50', 'Rent,900'),
    {},
    rowsOf(['Tea,20', 'Lunch,30', 'TOTAL LYON,50', 'Rent,900']),
  ],
  ...[
    ['Total,2025,7', 'BP,2025,5'],
    ['BP,2025,5', 'Total,2025,7', 'BP,2026,6', 'Total,2026,9'],
  ].map((rows) => [`${rows.length} rows of two companies.csv`, csv('a,year,n', ...rows), {}, rowsOf(rows)]),
  ['company like its neighbour.csv', csv('a,n', 'BP,5', 'Total,5', 'Eni,7'), {}, rowsOf(['BP,5', 'Total,5', 'Eni,7'])],
])

it.each([
  ['Grand Total', /left out the row "Grand Total" by the label alone/, 2],
  ['Total', /kept the row "Total"/, 3],
])('warns of a %s that does not add up', async (label, words, count) => {
  const { engine, rows } = await space.open({
    files: [{ path: space.file('part.csv', csv('a,n', 'x,1', 'y,2', `${label},9`)), ...DROP }],
  })
  expect([engine.warnings, await rows('SELECT count(*) FROM part')]).toEqual([
    [expect.stringMatching(words)],
    [[count]],
  ])
})

it('counts every row of a company called Total, though some equal the sum of their neighbours', async () => {
  const row = fc.tuple(fc.constantFrom('Total', 'Shell', 'BP', 'Total SA'), fc.integer({ min: 1, max: 9 }))
  const rows = fc.sample(row, { seed: 1, numRuns: 5000, unbiased: true })
  const source = await space.open({ files: [space.file('fuel.csv', csv('brand,litres', ...rows))] })
  expect(await source.rows('SELECT count(*) FROM fuel')).toEqual([[5000]])
})

describeFiles('reads amounts and missing values', [
  [
    'dollars.csv',
    csv('a', '$9.50', '"$1,200"', '-$3', '$-4', '$ (5.00)', '($6)', '$ -', '7'),
    { delimiter: ',' },
    column(9.5, 1200, -3, -4, -5, -6, 0, 7),
  ],
  ['whole dollars.csv', csv('a,b', '"$1,200",x'), {}, [[1200, 'x']]],
  ['euros.csv', csv('a;b;c', '1.234,50\u00a0€;CHF 5;R$ 3,25'), {}, [[1234.5, 5, 3.25]]],
  ['per cent.csv', csv('a', '9.5%', '100 %', '-2%', '0', 'n/a'), {}, column(9.5, 100, -2, 0, null)],
  ['missing.csv', csv('a', 'N/A', '9.5', 'NULL', '..', '#DIV/0!', '—'), {}, column(null, 9.5, null, null, null, null)],
  [
    'missing kinds.csv',
    csv('a,b', '2026-01-02,NA', '-,true'),
    {},
    [
      ['2026-01-02', null],
      [null, true],
    ],
  ],
  [
    'brackets.csv',
    csv('a,b,c', '(200),(1),EUR-100', '300,(2),EUR-200', '(X),(3),CAD100'),
    {},
    [
      [-200, '(1)', 'EUR-100'],
      [300, '(2)', 'EUR-200'],
      [null, '(3)', 'CAD100'],
    ],
  ],
  ['two currencies.csv', csv('a', '$1', '€2'), {}, column('$1', '€2')],
  ['share or per cent.csv', csv('a', '12%', '0.5'), {}, column('12%', '0.5')],
  [
    'not amounts.csv',
    csv('a,b,c,d', 'NA,SKU 1,007,1', 'DE,SKU 2,N/A,#tag'),
    {},
    [
      ['NA', 'SKU 1', '007', '1'],
      ['DE', 'SKU 2', 'N/A', '#tag'],
    ],
  ],
  ['only marks.csv', csv('a', 'NA', '-'), {}, column('NA', '-')],
  [
    'kept as text.csv',
    csv('Price,n,2024', '$9.50,N/A,1', '$1,2,2'),
    { text: ['price', 2024] },
    [
      ['$9.50', null, '1'],
      ['$1', 2, '2'],
    ],
  ],
  ['strings.json', '{"a": "$1"}', {}, column('$1')],
])

it('says in the comment of a column what was taken off', async () => {
  const { engine } = await space.open({ files: [space.file('marks.csv', csv('a,b,c', '£1,2%,N/A', '£2,3%,4'))] })
  const { columns } = await engine.describeTable(['files', 'main', 'marks'], call())
  expect(columns.map(({ comment }) => comment)).toEqual([
    'In £.',
    expect.stringContaining('per cent'),
    expect.stringContaining('NULL'),
  ])
})

const TABLE = ['name,code,n', 'a,A,1', 'b,B,2']
const TABLE_ROWS = rowsOf(TABLE.slice(1))

describeFiles('finds the header', [
  ['years.csv', csv('country,2021,2022', 'FR,1,2'), {}, [['FR', 1, 2]]],
  [
    'years back.csv',
    csv('country,2020,2010', 'FR,1,N/A', 'DE,2,3'),
    {},
    [
      ['FR', 1, null],
      ['DE', 2, 3],
    ],
  ],
  [
    'preamble.csv',
    csv('"Source","An office",', '', '"Updated","2026-01-05",', '', ...TABLE.map((row) => `${row},`)),
    {},
    TABLE_ROWS,
  ],
  ['padded preamble.csv', csv('Report,,', 'Updated,2026-01-05,', ',,', ...TABLE), {}, TABLE_ROWS],
  ['unit for a name.csv', csv('a,%', 'x,5%'), {}, [['x', 5]]],
  ['header of two lines.csv', csv('Report', '', '"the\nname",code,"n\n(USD)"', ...TABLE.slice(1)), {}, TABLE_ROWS],
  [
    'gap.csv',
    csv('a,n', 'x,1', '', 'y,absent', 'z,5'),
    {},
    [
      ['x', '1'],
      ['y', 'absent'],
      ['z', '5'],
    ],
  ],
  ['title over an index.csv', csv('Report', ',a,n', '0,x,1'), {}, [[0, 'x', 1]]],
  ['header ends in a delimiter.csv', csv('name,code,n,', 'a,A,1', 'b,B,2,', 'End'), { footer: 1 }, TABLE_ROWS],
  [
    'short.csv',
    csv('a;b;c', 'x;1', 'y'),
    { shortRows: true },
    [
      ['x', 1, null],
      ['y', null, null],
    ],
  ],
  ['cp932.csv', Buffer.from('612c6e0a938c8b9e87402c310a', 'hex'), { encoding: 'CP932' }, [['東京①', 1]]],
])

describe('a refusal names the cause, and flags that then work', () => {
  it.each([
    ...Object.values(WITH_TOTALS).map((text) => [text, /be a total.*--totals 'drop'/, ['--totals', 'drop'], 4]),
    [sales(...CITIES, 'Total,,42'), /be a total.*--footer 1/, ['--footer', '1'], 4],
    [sales(...CITIES, 'Total: Shops,,42', 'Total: Account,,50'), /be a total/, ['--totals', 'drop'], 4],
    [csv('a,n', 'x,5', 'y,-5', 'Total,0'), /be a total/, ['--totals', 'drop'], 2],
    [csv('a,n', 'x,NaN', 'y,33', 'z,66', 'Total,100'), /be a total/, ['--totals', 'drop'], 3],
    [csv('a,n', 'x,1', 'y,2', 'Grand Total,9'), /be a total/, ['--totals', 'drop'], 2],
    [sales('E,Ann,1', 'Total,,1', 'W,Bob,2', 'Total,,2'), /be a total/, ['--totals', 'drop'], 2],
    [sales(...NORTH, 'Total N,,30', ...SOUTH, 'Total S,,12', 'W,Bonn,3'), /be a total/, ['--totals', 'drop'], 5],
    [
      csv('a,n', 'E,3', 'x,1', 'y,2', 'W,7', 'x,3', 'y,4', 'Total,10'),
      /subtotals with no label/,
      ['--totals', 'keep'],
      7,
    ],
    [csv('a,b', 'x,$1.200', 'y,$990'), /"\$1.200".*ambiguous/, ['--decimal', ','], 2],
    [csv('a,n', 'Ann,10', '', ...TABLE), /labels and values.*--skip 3/, ['--skip', '3'], 2],
    [csv('a,b,c,', 'x,1', 'y,2,3'), /line 2 has fewer fields.*--short-rows/, ['--short-rows'], 2],
    [csv('Source,Office', 'Made,today', ...TABLE), /labels and values.*--skip 2/, ['--skip', '2'], 2],
    [csv('Source,Office', '', 'a,n', 'x,1', 'y,2'), /labels and values.*--skip 2/, ['--skip', '2'], 2],
    [csv('country,2024', 'FR,1.5'), /--header.*years/, ['--header'], 1],
    [csv('FR,2021,2022', 'DE,1990,1995'), /--no-header/, ['--no-header'], 2],
    [csv('$1,2%', '$3,4%'), /--no-header/, ['--no-header'], 2],
    [csv('day,n', '01/02/2026,1', 'N/A,2'), /ambiguous/, ['--text', 'day'], 2],
  ])('%#', async (text, cause, flags, count) => {
    const path = space.file('export.csv', text)
    await expect(space.open({ files: [path] })).rejects.toThrow(cause)
    const { stdout } = await queryward(space.folder, [
      'query',
      'SELECT count(*) FROM export',
      '--json',
      '--data',
      path,
      ...flags,
    ])
    expect(JSON.parse(stdout).rows).toEqual([[count]])
  })

  it.each([
    [{ encoding: 'cp9999' }, /no encoding is known by the name cp9999/],
    [{ text: ['cod'] }, /no column "cod".*did you mean "code"/],
  ])('a mistaken option: %j', async (options, cause) => {
    await expect(space.open({ files: [{ path: space.file('plain.csv', csv(...TABLE)), ...options }] })).rejects.toThrow(
      cause,
    )
  })
})
