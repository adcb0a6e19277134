import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { buildBleuGuideSection } from '../../lib/report/sections/bleu-guide';
import { buildLengthsSection } from '../../lib/report/sections/lengths';
import { buildLossSection } from '../../lib/report/sections/loss';
import { renderPage } from '../../lib/report/html/page';
import { reportData } from '../../lib/report/report-data';
import { buildSamplesSection } from '../../lib/report/sections/samples';
import { buildScoresSection } from '../../lib/report/sections/scores';
import { renderTableCsv } from '../../lib/report/html/table';
import { FEW_PAIRS } from '../polite';
import { writeTempFile, tempDirectory } from '../scratch-files';
import { getDownloads, getElementTexts } from './markup';

const UNSAFE_TEXT = '</text><script>"&amp;{a|𠮷}{b}$&';
const history = [{ epoch: 1, step: 10, trainLoss: 2, validLoss: 1 }];
const scoreRange = { mean: 5, min: 4, max: 7 };
const createPairWithLengths = (source, target) => ({
  source: 'あ'.repeat(source),
  target: '𠮷'.repeat(target),
});

describe('a page with markup in user text', () => {
  const series = [UNSAFE_TEXT, UNSAFE_TEXT, 'copy input'].map((name) => ({
    name,
    scores: [scoreRange],
  }));
  const page = {
    title: UNSAFE_TEXT,
    summary: UNSAFE_TEXT,
    sections: [
      {
        title: UNSAFE_TEXT,
        note: UNSAFE_TEXT,
        table: { columns: [UNSAFE_TEXT], rows: [[UNSAFE_TEXT]] },
      },
      buildScoresSection([{ metric: 'BLEU', cells: [UNSAFE_TEXT, 'a\0\ud800b'], series, copy: 6 }]),
      buildLossSection([UNSAFE_TEXT, UNSAFE_TEXT].map((name) => ({ name, history, bestEpoch: 1 }))),
      buildSamplesSection([
        { source: UNSAFE_TEXT, rewrites: [{ name: UNSAFE_TEXT, text: `<img>${UNSAFE_TEXT}` }] },
      ]),
    ],
  };
  let report;
  beforeAll(async () => (report = await renderPage(page)));

  test('escapes it, and references no external resource', () => {
    expect(report.html).not.toMatch(/<script|<img|src=|href="(?!data:)|url\((?!#)/);
    for (const tag of ['title', 'h1', 'h2', 'p', 'th', 'td']) {
      expect(getElementTexts(report.html, tag)).toContain(UNSAFE_TEXT);
    }
  });

  test('uses it in plot labels, and deduplicates series names', () => {
    const [scores, loss] = report.plots.map(({ svg }) => getElementTexts(svg, 'text'));
    expect(scores.filter((text) => text === UNSAFE_TEXT)).toHaveLength(2);
    expect(scores).toEqual(
      expect.arrayContaining([`${UNSAFE_TEXT} (3)`, 'copy input (4)', 'copy input', 'a  b']),
    );
    expect(loss).toContain(UNSAFE_TEXT);
  });

  test('embeds each plot inline, and as a download with a unique name', () => {
    const stem = 'text-script-amp-a-𠮷-b';
    const files = report.plots.map(({ file }) => file);
    expect(files).toEqual(['bleu.svg', `${stem}.svg`, `${stem}-2.svg`]);
    for (const { file, svg } of report.plots) {
      expect(report.html).toContain(svg);
      expect(getDownloads(report.html)[file]).toBe(svg);
      expect(svg).not.toContain('NaN');
    }
    const ids = report.html.match(/ id="[^"]*"/g);
    expect(new Set(ids).size).toBe(ids.length);
  });

  test('renders deterministically', async () => {
    expect((await renderPage(page)).html).toBe(report.html);
  });
});

test('a label that is a key of Object.prototype yields well-formed SVG', async () => {
  const runs = ['__proto__', 'constructor'].map((name) => ({ name, history }));
  const { plots } = await renderPage({ title: '', sections: [buildLossSection(runs)] });
  for (const { title, svg } of plots) {
    expect(getElementTexts(svg, 'text')).toContain(`${title}\u200b`);
    expect(svg).toMatch(/^<svg( [\w:]+="[^"[]*")+>/);
  }
});

test('in CSV, text is never a formula and numbers stay numbers', () => {
  const texts = ['=1+1', '+1', '-a', '@a', '\t=a', ' =a', '＝a'];
  const rows = [...texts.map((text) => [text, -2.25]), ['「a」,"b"\nc']];
  expect(
    parse(renderTableCsv({ columns: ['=a', { heading: 'b', digits: 1 }], rows }), { bom: true }),
  ).toEqual([["'=a", 'b'], ...texts.map((text) => [`'${text}`, '-2.25']), ['「a」,"b"\nc', '']]);
});

test('a sample marks deletions and insertions', () => {
  const sample = {
    source: '𠮷田は休む。',
    target: '𠮷田さんは休む。',
    rewrites: [{ name: 'polite', text: '𠮷田は休みます。' }],
  };
  const { markup } = buildSamplesSection([sample]).body;
  expect(markup).toContain('𠮷田は休<del>む</del><ins>みます</ins>。');
  expect(markup).toContain('𠮷田<ins>さん</ins>は休む。');
});

test('the guide puts each system in its band', () => {
  const systems = [9.99, 10, 100].map((bleu, index) => ({ name: 'abc'[index], bleu }));
  const systemsByBand = buildBleuGuideSection(systems).table.rows.map((row) => row[2]);
  expect(systemsByBand).toEqual(['a (9.99)', 'b (10.00)', '', '', '', '', 'c (100.00)']);
});

test('lengths count code points, and the threshold drops only differences above it', async () => {
  const pairs = [
    createPairWithLengths(5, 18),
    createPairWithLengths(5, 19),
    createPairWithLengths(20, 6),
    createPairWithLengths(5, 18),
  ];
  const { note, plots } = await buildLengthsSection(pairs, { maxLengthDifference: 13 });
  expect(note).toMatch(/5 to 20 characters \(mean 8\.8\).* 6 to 19 .*drops 2 of 4 pairs/);
  const [source, target] = plots[0].option.series.map(({ data }) => data);
  expect([source[5], source[20], target[18]]).toEqual([3, 1, 2]);
  const [kept, dropped] = plots[1].option.series.map(({ data }) => data.map(({ value }) => value));
  expect(kept).toEqual([[5, 13]]);
  expect(dropped).toEqual([
    [5, 14],
    [20, -14],
  ]);
});

test('the report of a million pairs is small, and one outlier does not set its axes', async () => {
  const distinctPairs = Array.from({ length: 10_000 }, (_, index) =>
    createPairWithLengths(1 + (index % 100), 1 + index / 100),
  );
  const pairs = Array.from(
    { length: 1_000_000 },
    (_, index) => distinctPairs[index % distinctPairs.length],
  );
  pairs[1] = createPairWithLengths(100_000, 1);
  const { html, plots } = await reportData(pairs, { maxLengthDifference: 13 });
  expect(html.length).toBeLessThan(1_000_000);
  const labels = getElementTexts(plots[1].svg, 'text');
  expect(labels).toContain('threshold ±13');
  expect(labels).not.toContain('100,000');
});

test('a report is written into a new directory, and overwrites an earlier one', async () => {
  const out = join(tempDirectory, '報告', 'pairs.html');
  await reportData(FEW_PAIRS, { out });
  const { html } = await reportData(FEW_PAIRS.slice(0, 1), { out, name: '天気' });
  expect(readFileSync(out, 'utf8')).toBe(html);
  expect(getElementTexts(html, 'h1')).toEqual(['Data: 天気']);
});

test.each([
  ['FILE_UNWRITABLE', () => [FEW_PAIRS, { out: tempDirectory }]],
  ['FILE_UNWRITABLE', () => [FEW_PAIRS, { out: join(writeTempFile('a'), 'report.html') }]],
  ['OUTPUT_EXISTS', () => [FEW_PAIRS, { out: writeTempFile('a\tb', 'pairs.tsv') }]],
  ['EMPTY_INPUT', () => [[]]],
  ['INVALID_ARGUMENT', () => [['雨だ。']]],
  ['INVALID_OPTION', () => [FEW_PAIRS, { maxLengthDifference: -1 }]],
])('reportData fails with %s', async (code, getArguments) => {
  await expect(reportData(...getArguments())).rejects.toMatchObject({ code });
});

test('an abort during plot rendering writes nothing', async () => {
  const out = join(tempDirectory, 'aborted.html');
  const reporting = reportData(FEW_PAIRS, { out, signal: AbortSignal.timeout(10) });
  await expect(reporting).rejects.toMatchObject({ code: 'ABORTED' });
  expect(existsSync(out)).toBe(false);
});
