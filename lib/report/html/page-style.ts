import { FONT_FAMILY, FOREGROUND_COLOR, PLOT_WIDTH } from '../../plot/plot';
import { Html } from './html';

/** The style sheet of every report. */
export const PAGE_STYLE: Html = new Html(`
body { margin: 0; background: #fff; color: ${FOREGROUND_COLOR}; font: 15px/1.6 ${FONT_FAMILY}; }
main { max-width: ${PLOT_WIDTH.full + 8}px; margin: 0 auto; padding: 28px 20px; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 32px 0 4px; font-size: 19px; }
p { margin: 0 0 12px; }
p, footer { color: #5a6472; }
footer { margin-top: 32px; font-size: 13px; }
a { color: #0072b2; font-size: 12px; }
.plots { display: flex; flex-wrap: wrap; gap: 16px; margin-bottom: 12px; }
figure { position: relative; margin: 0; border: 1px solid #dde1e7; border-radius: 6px; overflow: hidden; }
figure svg { display: block; max-width: 100%; height: auto; }
figure a { position: absolute; top: 8px; right: 10px; padding-left: 6px; background: #fff; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; }
th, td { padding: 5px 12px; border-bottom: 1px solid #e8ebef; text-align: left; vertical-align: top; }
th { background: #f4f6f8; }
th, .text { overflow-wrap: break-word; }
td { white-space: pre-wrap; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
td.number { white-space: nowrap; }
.samples { width: 100%; table-layout: fixed; }
.samples th:first-child { width: 8em; }
.samples tr:not(:last-child) > * { border-bottom: 0; }
.samples tr > * { padding-block: 2px; }
.samples tr:first-child > * { padding-top: 8px; }
.samples tr:last-child > * { padding-bottom: 8px; }
.samples th { background: none; color: #5a6472; font-weight: normal; }
del { background: #fde3dc; color: #a33000; }
ins { background: #d5f2e3; color: #00603f; text-underline-offset: 3px; }
@media print { a[download] { display: none; } figure, tbody { break-inside: avoid; } }
`);
