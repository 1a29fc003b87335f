import { writeFileSync } from 'node:fs'
import { join } from 'node:path'

const BRANDS = ['Brightwash', 'Crunchly', 'Fizzberry', 'Nordmilk']
const CHANNELS = ['search', 'social', 'video']
const CAMPAIGN_ROWS = 40_000

/** Writes the demo's tables as CSV files. The same rows every time. */
export function writeDemoData(folder: string): void {
  const campaigns = Array.from({ length: CAMPAIGN_ROWS }, (_, row) => {
    const day = new Date(Date.UTC(2026, 0, 1 + (row % 181))).toISOString().slice(0, 10)
    const [brand, channel] = [BRANDS[row % BRANDS.length], CHANNELS[row % CHANNELS.length]]
    const clicks = 20 + ((row * 7919) % 380)
    const spend = Math.round(clicks * (0.4 + (row % BRANDS.length) * 0.15))
    const copy = `Creative ${row}: ${brand} on ${channel} with the spring message and a link to this week's offer page`
    const manager = `${channel}.lead@${brand?.toLowerCase()}.example`
    return [day, brand, channel, spend, clicks, copy, manager].join()
  })
  const salaries = BRANDS.map((brand, row) => [brand, 70_000 + row * 6500].join())
  writeFileSync(
    join(folder, 'campaigns.csv'),
    ['day,brand,channel,spend,clicks,ad_copy,manager', ...campaigns].join('\n'),
  )
  writeFileSync(join(folder, 'salaries.csv'), ['brand,salary', ...salaries].join('\n'))
}
