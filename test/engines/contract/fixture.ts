export const ROW_COUNT = 40

/** Statements that fill an empty schema for the contract suite. `text` is the dialect's name for the text type. */
export function fixtureStatements(schema: string, text: string): string[] {
  const rows = Array.from({ length: ROW_COUNT }, (_, index) => `(${index + 1}, 'label ${index + 1}')`)
  return [
    `CREATE TABLE ${schema}.numbers (n BIGINT, label ${text})`,
    `INSERT INTO ${schema}.numbers (n, label) VALUES ${rows.join(', ')}`,
    `CREATE TABLE ${schema}.hidden (secret ${text})`,
    `CREATE VIEW ${schema}.small_numbers AS SELECT n FROM ${schema}.numbers WHERE n <= 3`,
  ]
}
