import { monitorEventLoopDelay } from 'node:perf_hooks';
import fc from 'fast-check';
import { runPairedBootstrap, drawResamples } from '../../lib/metrics/bootstrap';
import { compareSystems } from '../../lib/metrics/compare-systems';
import { score } from '../../lib/metrics/score';
import { scoreSystems } from '../../lib/metrics/score-systems';
import { METRIC_NAMES, StatisticsTable } from '../../lib/metrics/statistics/statistics-table';
import { closeTo } from './close-to';
// Recorded from sacreBLEU by record-bootstrap.py.
import oracle from './fixtures/bootstrap.json';

const SETTINGS = { tokenizer: 'char', normalize: false, perSentence: false } as const;

/**
 * Each row is a source, its reference, then the outputs. The copy baseline is appended as the last
 * system.
 */
const toSentences = (rows: string[][]) =>
  rows.map(([source, reference, ...outputs]) => ({
    source,
    references: [reference],
    outputs: [...outputs, source],
  }));

async function buildTable(rows: string[][]) {
  const table = new StatisticsTable(rows.length, rows[0].length - 1);
  await scoreSystems(toSentences(rows), SETTINGS, (row) => table.addRow(row));
  return table;
}

const runBootstrap = async (rows: string[][], resamples: number[][]) =>
  runPairedBootstrap(
    await buildTable(rows),
    resamples.map((resample) => Int32Array.from(resample)),
  );

describe('with given resamples', () => {
  test('BLEU and chrF match sacreBLEU', async () => {
    const { rows, lists: resamples, intervals, comparisons } = oracle;
    // sacreBLEU sums in float32.
    expect(await runBootstrap(rows, resamples)).toMatchObject(
      closeTo({ intervals, comparisons }, 4),
    );
  });

  test('METEOR matches a case worked by hand', async () => {
    // One word scores 0.5 if it is correct, otherwise 0. The model is correct on sentences 0 and 1,
    // and the copy baseline on sentence 2, so the difference is 0.5 / 4.
    const rows = [
      ['a', 'x', 'x'],
      ['b', 'y', 'y'],
      ['c', 'c', 'z'],
      ['d', 'w', 'z'],
    ];
    // In eighths, the model scores 4, 0, 2, 1 and 2, and the copy baseline 0, 4, 1, 1 and 1. The
    // absolute differences are 4, 4, 1, 0 and 1, and two of them exceed their mean of 2 by over 1.
    const resamples = [
      [0, 0, 1, 1],
      [2, 2, 2, 2],
      [0, 1, 2, 3],
      [0, 2, 3, 3],
      [1, 1, 2, 3],
    ];
    const { intervals, comparisons } = await runBootstrap(rows, resamples);
    expect(intervals.map(({ meteor }) => meteor)).toEqual([
      { mean: 9 / 40, low: 0, high: 0.5, halfWidth: 0.25 },
      { mean: 7 / 40, low: 0, high: 0.5, halfWidth: 0.25 },
    ]);
    expect(comparisons[0].meteor).toEqual({ difference: 1 / 8, pValue: (1 + 2) / (5 + 1) });
    // Absolute differences of 4 and 2 have a mean of 3. Exceeding it by exactly 1 does not count.
    const tied = await runBootstrap(rows, [resamples[0], [0, 1, 3, 3]]);
    expect(tied.comparisons[0].meteor.pValue).toBe(1 / 3);
  });

  test('a resample scores the same as its sentences passed to `score`', async () => {
    const resamples = oracle.lists.slice(0, 11);
    const table = await buildTable(oracle.rows);
    const actual = await table.scoreResamples(
      resamples.map((resample) => Int32Array.from(resample)),
    );
    for (const [index, resample] of resamples.entries()) {
      const getColumn = (columnIndex: number) =>
        resample.map((row) => oracle.rows[row][columnIndex]);
      const { bleu, chrf, meteor, sari } = await score(getColumn(3), getColumn(1), {
        ...SETTINGS,
        sources: getColumn(0),
      });
      expect(actual[index][1]).toEqual(closeTo({ bleu, chrf, meteor, sari }));
    }
  });
});

describe('with generated resamples', () => {
  const text = fc.string({ unit: fc.constantFrom(...'雨雪だ𠮷。'), maxLength: 8 });
  const corpus = fc.array(fc.tuple(text, text, text), { minLength: 1, maxLength: 12 });
  const assertForAllCorpora = (check: (rows: string[][]) => Promise<void>) =>
    fc.assert(fc.asyncProperty(corpus, check), { seed: 1, numRuns: 10 });
  const compareRows = (rows: string[][]) => compareSystems(toSentences(rows), SETTINGS);

  test('there are 1,000, drawn deterministically and uniformly with replacement', () => {
    const resamples = Array.from(drawResamples(10), (resample) => [...resample]);
    expect(resamples).toHaveLength(1000);
    expect(Array.from(drawResamples(10), (resample) => [...resample])).toEqual(resamples);
    expect(resamples.filter((resample) => new Set(resample).size < 10).length).toBeGreaterThan(990);
    for (let index = 0; index < 10; index++) {
      // The count's standard deviation is 30.
      expect(
        Math.abs(resamples.flat().filter((value) => value === index).length - 1000),
      ).toBeLessThan(120);
    }
  });

  test('identical systems have one interval, no difference and a p-value of 1', () =>
    assertForAllCorpora(async (rows) => {
      const { intervals, comparisons } = await compareRows(rows.map((row) => [...row, row[2]]));
      expect(intervals[1]).toEqual(intervals[0]);
      for (const metric of METRIC_NAMES) {
        expect(comparisons[0][metric]).toEqual({ difference: 0, pValue: 1 });
      }
    }));

  test('swapping two systems negates the difference and keeps the p-value', () =>
    assertForAllCorpora(async (rows) => {
      const original = await compareRows(rows);
      const swapped = await compareRows(
        rows.map(([source, reference, output]) => [source, reference, source, output]),
      );
      for (const metric of METRIC_NAMES) {
        const { difference, pValue } = original.comparisons[0][metric];
        expect(difference).toBe(original.systems[0][metric] - original.systems[1][metric]);
        expect(swapped.comparisons[0][metric]).toEqual(
          closeTo({ difference: -difference, pValue }),
        );
      }
    }));

  test('progress counts the resamples up to 1,000', async () => {
    const events = [];
    const onProgress = (event) => event.type === 'resample' && events.push(event);
    await compareSystems(toSentences(oracle.rows), { ...SETTINGS, onProgress });
    expect(events.length).toBeGreaterThan(10);
    expect(events.at(-1)).toEqual({ type: 'resample', done: 1000, total: 1000 });
  });

  test('a higher score on every sentence gives the minimum p-value', async () => {
    const rows = oracle.rows.map(([source, reference]) => [source, reference, reference]);
    const { comparisons, signatures } = await compareRows([...rows, ...rows, ...rows]);
    for (const metric of METRIC_NAMES) {
      expect(comparisons[0][metric].pValue).toBe(1 / 1001);
      expect(signatures[metric]).toMatch(/^nrefs:1\|bs:1000\|seed:12345\|case:/);
    }
  });
});

test('a large table does not block the event loop, and stops when aborted', async () => {
  const table = new StatisticsTable(200_000, 2);
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await expect(
    runPairedBootstrap(table, drawResamples(table.sentenceCount), {
      signal: AbortSignal.timeout(300),
    }),
  ).rejects.toMatchObject({ code: 'ABORTED' });
  delay.disable();
  expect(delay.count).toBeGreaterThan(3);
  // Use a percentile, because the maximum depends on machine load.
  expect(delay.percentile(50) / 1e6).toBeLessThan(100);
});
