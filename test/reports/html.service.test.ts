import { existsSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { chromium } from 'playwright-core'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../budget/helpers.js'
import { spawnQueryward } from '../support/command.js'
import { auditLine, GENERATED_CONFIG, generatedLog } from '../support/generated-audit.mjs'

const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
  .find((path) => existsSync(path))
if (!executablePath) throw new Error('These tests need chromium on the PATH.')
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND'],
})
afterAll(() => browser.close())

/** `faults` gathers every error, breach of the page's policy, dialog and request. */
async function openReport(lines, ...flags) {
  const folder = scratchFolder()
  writeFileSync(join(folder, 'queryward.yaml'), GENERATED_CONFIG)
  const run = spawnQueryward(folder, ['audit', '-', '--html', 'report.html', ...flags], { input: lines.join('\n') })
  expect(run).toMatchObject({ status: 0, stderr: '' })
  const page = await browser.newPage({ viewport: { width: 1280, height: 1070 } })
  onTestFinished(() => page.close())
  const url = pathToFileURL(join(folder, 'report.html')).href
  const faults = []
  for (const event of ['console', 'pageerror', 'dialog'])
    page.on(event, (fault) => faults.push(fault.text?.() ?? fault))
  page.on('request', (request) => request.url() === url || faults.push(request.url()))
  await page.goto(url)
  return { page, faults }
}

const chartTotals = (page, id) =>
  page.evaluate((id) => Chart.getChart(id).data.datasets.map(({ data }) => data.reduce((sum, each) => sum + each)), id)

test('the charts and figures agree with the log, with no request and no error', async () => {
  const lines = [...generatedLog(4200)]
  const counts = ['ok', 'blocked', 'error'].map(
    (status) => lines.filter((line) => JSON.parse(line).status === status).length,
  )
  const { page, faults } = await openReport(lines)
  if (process.env.REPORT_PICTURE) await page.screenshot({ path: process.env.REPORT_PICTURE })

  expect(await chartTotals(page, 'timeline')).toEqual(counts)
  expect(await chartTotals(page, 'reasons')).toEqual([counts[1]])
  expect(await page.locator('.figure strong').first().innerText()).toBe('4,200')
  expect(await page.locator('#calls > p').innerText()).toContain('The latest 1,000 of 4,200 calls')
  expect(await page.locator('#calls tbody tr').count()).toBe(1000)
  await page.setViewportSize({ width: 400, height: 800 })
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth), { timeout: 30_000 }).toBe(400)
  expect(faults).toEqual([])
})

test('spend is set against budgets, and the list can be filtered', async () => {
  const { page } = await openReport([
    auditLine({ tables: ['shop.orders'], chargedBytes: 7e9, sql: 'SELECT dear' }),
    auditLine({ tables: ['shop.orders'], chargedBytes: 3e9, time: '2030-01-08T09:00:00.000Z' }),
    auditLine({ user: 'ben', status: 'blocked', code: 'not_read_only', sql: 'DROP TABLE t' }),
  ])
  const firstRow = async (id) => (await page.locator(`#${id} tbody tr`).first().innerText()).replace(/\s+/g, ' ')
  expect(await firstRow('by-user')).toBe('ana 2 0 10 GB 50% of 14 GB a day')
  expect(await firstRow('by-table')).toBe('shop.orders 2 0 10 GB 14% of 50 GB a day')
  expect(await firstRow('dearest')).toContain('7 GB 1 ms SELECT dear')

  const shown = () => page.locator('#calls tr:visible code').allInnerTexts()
  await page.fill('#search', 'ANA dear')
  expect(await shown()).toEqual(['SELECT dear'])
  await page.fill('#search', '')
  await page.selectOption('#outcome', 'refused')
  expect(await shown()).toEqual(['DROP TABLE t'])
  expect(await page.locator('#shown').innerText()).toBe('1 shown')
})

test('logged text stays text', async () => {
  const text = `"'></script></code><img src=x onerror=alert(1)><!-- &amp; $& \${1}`
  const fields = { user: text, agent: `${text}\u202e`, tool: text, sql: text, tables: [text], chargedBytes: 1 }
  const lines = [auditLine(fields), auditLine({ ...fields, status: 'blocked', code: text })]
  const { page, faults } = await openReport(lines, '--user', text)
  expect([await page.locator('img').count(), await page.locator('script').count()]).toEqual([0, 1])
  expect(await page.locator('code').allTextContents()).toEqual([text, text, text])
  expect(await page.evaluate(() => Chart.getChart('reasons').data.labels)).toEqual([`${text} (1)`])
  expect(await page.content()).not.toContain('\u202e')
  expect(faults).toEqual([])
})

test("the page's policy stops a script that is not its own", async () => {
  const { page } = await openReport([auditLine()])
  await page.addScriptTag({ content: 'window.intruded = true' }).catch(() => {})
  expect(await page.evaluate(() => window.intruded)).toBeUndefined()
})

test('a report of no calls says so', async () => {
  const { page, faults } = await openReport([auditLine()], '--user', 'nobody')
  expect(await page.locator('header p').innerText()).toBe('No call matches · user nobody')
  expect(faults).toEqual([])
})
