/**
 * Each value as standard SQL spells it, and what every engine must make of it. A harness respells what its dialect
 * writes differently.
 */
export const VALUES = {
  null: ['CAST(NULL AS BIGINT)', null],
  boolean: ['TRUE', true],
  integer: ['-42', -42],
  largestSafeInteger: ['CAST(9007199254740991 AS BIGINT)', 9007199254740991],
  unsafeInteger: ['CAST(9007199254740993 AS BIGINT)', '9007199254740993'],
  unsafeNegativeInteger: ['CAST(-9223372036854775807 AS BIGINT)', '-9223372036854775807'],
  decimal: ["CAST('12345678901234567890.123456789' AS DECIMAL(29, 9))", '12345678901234567890.123456789'],
  double: ["CAST('0.30000000000000004' AS DOUBLE PRECISION)", 0.30000000000000004],
  notANumber: ["CAST('NaN' AS DOUBLE PRECISION)", 'NaN'],
  infinity: ["CAST('Infinity' AS DOUBLE PRECISION)", 'Infinity'],
  negativeInfinity: ["CAST('-Infinity' AS DOUBLE PRECISION)", '-Infinity'],
  text: [`'naïve "東京" 🙂'`, 'naïve "東京" 🙂'],
  emptyText: ["''", ''],
  date: ["DATE '2024-02-29'", '2024-02-29'],
  earlyDate: ["DATE '0099-01-02'", '0099-01-02'],
  time: ["TIME '23:59:58.25'", '23:59:58.25'],
  localTimestamp: ["TIMESTAMP '2024-03-10 02:30:00.123456'", '2024-03-10T02:30:00.123456'],
  wholeLocalTimestamp: ["TIMESTAMP '2024-03-10 02:30:00'", '2024-03-10T02:30:00'],
  instant: ["TIMESTAMP WITH TIME ZONE '2024-03-10 02:30:00.120+05:30'", '2024-03-09T21:00:00.12Z'],
  instantBefore1970: ["TIMESTAMP WITH TIME ZONE '1969-12-31 23:59:59.999999+00:00'", '1969-12-31T23:59:59.999999Z'],
  monthsInterval: ["INTERVAL '14' MONTH", 'P1Y2M'],
  minutesInterval: ["INTERVAL '90' MINUTE", 'PT1H30M'],
  bytes: ["X'00FF10'", 'AP8Q'],
  uuid: ["CAST('123e4567-e89b-12d3-a456-426614174000' AS UUID)", '123e4567-e89b-12d3-a456-426614174000'],
  json: [`JSON '{"a":[1,null]}'`, '{"a":[1,null]}'],
  array: ['ARRAY[1, 9007199254740993]', [1, '9007199254740993']],
  textArray: [`ARRAY['a,b', 'NULL', '{"}', '']`, ['a,b', 'NULL', '{"}', '']],
  /** Standard SQL cannot name the fields, so every harness spells this one. */
  struct: [undefined, { id: 1, days: ['2024-02-29'] }],
} as const

export type ValueName = keyof typeof VALUES
