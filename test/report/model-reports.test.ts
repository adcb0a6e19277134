import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, Rewriter, train } from '../../lib/index';
import { reportEvaluation } from '../../lib/report/report-evaluation';
import { reportTraining } from '../../lib/report/report-training';
import { getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS } from '../polite';
import { runCli, runNode } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';
import { getDownloads, getElementTexts } from './markup';

const modelDirectory = join(tempDirectory, 'polite');
const pairs = [{ source: '明日は雨だ。', target: '明日は雨です。' }, ...FEW_PAIRS];
let rewriter;

beforeAll(async () => {
  rewriter = await train({ pairs: FEW_PAIRS, out: modelDirectory, maxSteps: 10, threads: 1 });
});
afterAll(() => rewriter.dispose());

test('training writes loss.svg, which survives an overwrite and is not required for loading', async () => {
  const lossPlotPath = join(modelDirectory, 'loss.svg');
  const svg = readFileSync(lossPlotPath, 'utf8');
  expect(getElementTexts(svg, 'text')).toEqual(
    expect.arrayContaining([
      'training',
      'validation',
      `kept: epoch ${rewriter.training.bestEpoch}`,
    ]),
  );
  await rewriter.save(modelDirectory, { overwrite: true });
  expect(readFileSync(lossPlotPath, 'utf8')).toBe(svg);
  rmSync(lossPlotPath);
  const reloaded = await Rewriter.load(modelDirectory, { threads: 1 });
  expect(reloaded.training).toEqual(rewriter.training);
  await reloaded.dispose();
});

test('a training report lists every epoch', async () => {
  const { html, plots } = await reportTraining(rewriter, { name: 'polite' });
  expect(plots.map(({ file }) => file)).toEqual(['polite.svg']);
  const [, ...lines] = getDownloads(html)['epochs.csv'].trim().split('\r\n');
  const expected = rewriter.training.history.map((record) => [
    record.epoch,
    record.step,
    record.trainLoss,
    record.validLoss,
  ]);
  expect(lines).toEqual(expected.map(String));
});

test('a checkpoint that buntai did not train has scores to report, but no curves', async () => {
  const t5 = await Rewriter.load(getFixturePath('v1.0'), { threads: 1 });
  try {
    await expect(reportTraining(t5)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    const { plots } = await reportEvaluation(t5, pairs.slice(0, 1), { maxTokens: 4 });
    expect(plots.map(({ title }) => title)).toEqual(['BLEU', 'chrF', 'METEOR', 'SARI']);
  } finally {
    await t5.dispose();
  }
});

test('an evaluation report has its scores, and rewrites each source once', async () => {
  const options = { phraseTable: FEW_PAIRS };
  const rewriteSpy = jest.spyOn(rewriter, 'rewrite');
  const pairsWithEmptySource = [{ source: '', target: '空' }, ...pairs];
  const { evaluation, html } = await reportEvaluation(rewriter, pairsWithEmptySource, options);
  expect(rewriteSpy).toHaveBeenCalledTimes(1);
  expect(evaluation).toEqual(await evaluate(rewriter, pairs, options));
  const csv = getDownloads(html)['scores.csv'];
  expect(csv).toContain(`"model",${evaluation.bleu},`);
  expect(csv).toContain(`"phrase table",${evaluation.phraseTable.bleu},`);
  expect(csv).toContain(`"copy input",${evaluation.copy.bleu},`);
  expect(html).toContain('明日は雨<del>だ</del><ins>です</ins>。');
});

test('evaluate --report writes the page, and still prints the scores', () => {
  const out = join(tempDirectory, 'polite.html');
  const file = writeTempFile(JSON.stringify(pairs), 'pairs.json');
  const result = runCli([
    'evaluate',
    modelDirectory,
    file,
    '--json',
    '--report',
    out,
    '--threads',
    '1',
  ]);
  expect(result).toMatchObject({ status: 0, stderr: '' });
  const html = readFileSync(out, 'utf8');
  expect(getElementTexts(html, 'h1')).toEqual(['Evaluation: polite']);
  expect(getElementTexts(html, 'td')).toContain(JSON.parse(result.stdout).sari.toFixed(2));
});

test('evaluate --report rejects an unwritable path before it reads any input', () => {
  const result = runCli(['evaluate', './absent', 'absent.tsv', '--report', tempDirectory]);
  expect(result).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('is a directory'),
  });
});

test("ECharts is never loaded on the caller's thread", () => {
  const script = `
    require('./dist/lib/report/report-data').reportData([{ source: 'a', target: 'b' }]).then(({ plots }) =>
      console.log(plots.length, Object.keys(require.cache).some((path) => path.includes('echarts'))));`;
  expect(runNode(['-e', script]).stdout).toBe('2 false\n');
});
