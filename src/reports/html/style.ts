export const STYLE = `
:root {
  --page: #f5f6f8; --card: #fff; --ink: #1b2330; --soft: #5b6677; --line: #e6e9ee;
  --answered: #3b6fd4; --refused: #e8912d; --failed: #c2394a;
}
@media (prefers-color-scheme: dark) {
  :root {
    color-scheme: dark; --page: #12161d; --card: #1b212b; --ink: #e7ebf1; --soft: #9aa6b7; --line: #2c3542;
    --answered: #6492ec; --failed: #ec6676;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1280px; margin: 0 auto; padding: 28px 24px; background: var(--page); color: var(--ink);
  font: 14px/1.45 -apple-system, "Segoe UI", Roboto, Arial, sans-serif; font-variant-numeric: tabular-nums;
}
h1 { margin: 0 0 2px; font-size: 24px; }
h2 { margin: 0; font-size: 16px; }
p { margin: 0; color: var(--soft); overflow-wrap: anywhere; }
main { display: grid; grid-template-columns: repeat(12, minmax(0, 1fr)); gap: 16px; margin-top: 20px; }
section { grid-column: span 12; padding: 16px 20px; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
section > p { font-size: 13px; }
.figure { grid-column: span 6; }
.figure h2 { font-size: 13px; font-weight: 400; color: var(--soft); }
.figure strong { display: block; font-size: 28px; line-height: 1.3; }
@media (min-width: 1000px) {
  .figure { grid-column: span 3; }
  .narrow { grid-column: span 5; }
  .half { grid-column: span 6; }
  .wide { grid-column: span 7; }
}
.warning { margin-top: 12px; padding: 8px 12px; color: var(--ink); background: var(--card); border-left: 4px solid var(--refused); }
.chart { position: relative; height: 250px; margin-top: 8px; }
.scroll { max-height: 640px; margin: 10px 0 6px; overflow: auto; }
table { width: 100%; border-collapse: collapse; }
th { position: sticky; top: 0; background: var(--card); color: var(--soft); font-size: 12px; font-weight: 600; white-space: nowrap; }
th, td { padding: 7px 18px 7px 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th:last-child, td:last-child { padding-right: 0; }
tr:last-child td { border-bottom: 0; }
.number { text-align: right; white-space: nowrap; }
.fixed { white-space: nowrap; }
.name { max-width: 16em; overflow-wrap: break-word; }
small { display: block; color: var(--soft); font-size: 12px; }
code {
  display: block; min-width: 22em; max-height: 7.5em; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere;
  font: 12px/1.6 ui-monospace, Consolas, "Liberation Mono", monospace;
}
progress { width: 64px; height: 8px; margin-right: 8px; appearance: none; border: 0; border-radius: 4px; overflow: hidden; background: var(--line); vertical-align: 1px; }
progress::-webkit-progress-bar { background: var(--line); }
progress::-webkit-progress-value { background: var(--tone, var(--answered)); }
progress::-moz-progress-bar { background: var(--tone, var(--answered)); }
.refused { --tone: var(--refused); }
.failed { --tone: var(--failed); }
.dot::before { content: ""; display: inline-block; width: 8px; height: 8px; margin-right: 6px; border-radius: 50%; background: var(--tone, var(--answered)); }
.controls { display: flex; flex-wrap: wrap; align-items: center; gap: 10px; margin-top: 10px; color: var(--soft); }
input, select { padding: 6px 10px; font: inherit; color: var(--ink); background: var(--page); border: 1px solid var(--line); border-radius: 6px; }
input { flex: 0 1 26em; min-width: 0; }
@media print { .scroll, code { max-height: none; } .controls { display: none; } progress, .dot { print-color-adjust: exact; } }
`
