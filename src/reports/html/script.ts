/** Runs in the page, after Chart.js. It reads what the page already shows, and never writes markup. */
export const SCRIPT = `
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue('--' + name)
Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: colour('soft'), locale: 'en-US' })
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily
const countAxis = { stacked: true, border: { display: false }, grid: { color: colour('line') }, ticks: { precision: 0 } }
const nameAxis = (ticks) => ({ stacked: true, grid: { display: false }, ticks })

function draw(id, series, options) {
  const canvas = document.getElementById(id)
  if (!canvas) return
  const bars = JSON.parse(canvas.dataset.bars)
  const datasets = series.map((name) => ({
    label: name[0].toUpperCase() + name.slice(1),
    data: bars.map((bar) => bar[name]),
    backgroundColor: colour(name),
    borderRadius: 2,
    maxBarThickness: 28,
  }))
  new Chart(canvas, { type: 'bar', data: { labels: bars.map((bar) => bar.label), datasets }, options })
}

draw('timeline', ['answered', 'refused', 'failed'], {
  interaction: { mode: 'index', intersect: false },
  plugins: { legend: { align: 'end', labels: { boxWidth: 10, boxHeight: 10 } } },
  scales: { x: nameAxis({ maxRotation: 0, autoSkipPadding: 24 }), y: countAxis },
})
draw('reasons', ['refused'], {
  indexAxis: 'y',
  plugins: { legend: { display: false } },
  scales: { x: countAxis, y: nameAxis({ autoSkip: false, color: colour('ink') }) },
})

const [search, outcome, shown] = ['search', 'outcome', 'shown'].map((id) => document.getElementById(id))
const calls = [...document.querySelectorAll('#calls tbody tr')].map((row) => ({
  row,
  text: [...row.cells].map((cell) => cell.textContent).join(' ').toLowerCase(),
}))

function filter() {
  const words = search.value.toLowerCase().split(/\\s+/)
  for (const { row, text } of calls) {
    row.hidden = !(words.every((word) => text.includes(word)) && ['', row.dataset.outcome].includes(outcome.value))
  }
  shown.textContent = calls.filter(({ row }) => !row.hidden).length.toLocaleString('en-US') + ' shown'
}

if (search) {
  for (const control of [search, outcome]) control.addEventListener('input', filter)
  filter()
}
`
