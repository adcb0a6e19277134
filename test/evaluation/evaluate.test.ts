import { join } from 'node:path';
import { evaluate, score, train } from '../../lib/index';
import { FEW_PAIRS } from '../polite';
import { runCli } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

// Both directories have the base name "model". Neither model is trained to convergence.
const [modelDirectory, baselineDirectory] = ['a', 'b'].map((name) =>
  join(tempDirectory, name, 'model'),
);
const pairs = [
  { source: '明日は雨だ。', target: '明日は雨です。' },
  { source: '外は一面の雪だ。', target: '外は一面の雪です。' },
  { source: '山の天気は嵐だ。', target: '山の天気は嵐です。' },
  { source: '私は本を読む。', target: '私は本を読みます。' },
];
const sources = pairs.map(({ source }) => source);
const targets = pairs.map(({ target }) => target);
let rewriter, baselineRewriter;

beforeAll(async () => {
  const options = { maxSteps: 30, threads: 1 };
  const casualPairs = FEW_PAIRS.map(({ source }) => ({
    source,
    target: source.replace('だ', 'かな'),
  }));
  rewriter = await train({ ...options, pairs: FEW_PAIRS, out: modelDirectory });
  baselineRewriter = await train({ ...options, pairs: casualPairs, out: baselineDirectory });
});
afterAll(() => Promise.all([rewriter.dispose(), baselineRewriter.dispose()]));

test('by default the scores are those of `score`, and the only baseline is copying', async () => {
  const { intervals, comparisons, signatures, ...scores } = await evaluate(rewriter, pairs);
  const expected = await score(await rewriter.rewrite(sources), targets, { sources });
  expect(scores).toEqual({ ...expected, signatures: undefined });
  expect(signatures.bleu.replace('|bs:1000|seed:12345', '')).toBe(expected.signatures.bleu);
  expect(Object.keys(intervals)).toEqual(['model', 'copy']);
  expect(Object.keys(comparisons)).toEqual(['copy']);
});

test('each baseline has its own scores, interval and comparison', async () => {
  const scores = await evaluate(rewriter, pairs, {
    phraseTable: FEW_PAIRS,
    against: baselineRewriter,
  });
  expect(scores.phraseTable).toMatchObject({ changed: 0.75, unchanged: 0.25 });
  const baselineScores = await evaluate(baselineRewriter, pairs);
  expect(baselineScores).toMatchObject(scores.against);
  expect(scores.intervals.against).toEqual(baselineScores.intervals.model);
  expect(scores.intervals.copy).toEqual(baselineScores.intervals.copy);
  expect(scores.against.chrf).not.toBe(scores.chrf);
  for (const name of ['copy', 'phraseTable', 'against']) {
    expect(scores.comparisons[name].chrf.difference).toBe(scores.chrf - scores[name].chrf);
  }
});

test('a training pair with an empty side is skipped and reported', async () => {
  const onProgress = jest.fn();
  const phraseTable = [FEW_PAIRS[0], { source: '明日は雨だ。', target: '' }];
  const scores = await evaluate(rewriter, pairs, { phraseTable, onProgress });
  expect(scores.phraseTable.changed).toBe(0.75);
  expect(onProgress).toHaveBeenCalledWith(
    expect.objectContaining({ type: 'skipped', path: 'phraseTable', line: 2 }),
  );
});

test.each([
  [{ phraseTable: 'train.tsv' }, 'INVALID_OPTION', 'phraseTable'],
  [{ phraseTable: [{ source: '雨' }] }, 'INVALID_ARGUMENT', 'phraseTable[0]'],
  [{ phraseTable: [] }, 'EMPTY_INPUT', 'phraseTable'],
  [{ against: 'polite' }, 'INVALID_OPTION', 'against'],
])('%j is rejected with %s', async (options, code, argumentName) => {
  await expect(evaluate(rewriter, pairs, options)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(argumentName),
  });
});

test('the command shows a column for each baseline, and prints what the API returns', async () => {
  const writeTsv = (rows, name) =>
    writeTempFile(rows.map((row) => `${row.source}\t${row.target}\n`).join(''), name);
  const command = ['evaluate', modelDirectory, writeTsv(pairs, 'test.tsv'), '--threads', '1'];
  command.push('--phrase-table', writeTsv(FEW_PAIRS, 'train.tsv'), '--against', baselineDirectory);
  expect(JSON.parse(runCli([...command, '--json']).stdout)).toEqual(
    await evaluate(rewriter, pairs, { phraseTable: FEW_PAIRS, against: baselineRewriter }),
  );
  const { stdout } = runCli(command);
  expect(stdout).toMatch(/^4 sentences +\S+a.model +copy input +phrase table +\S+b.model\n/);
  expect(stdout).toMatch(/^BLEU( +[\d.]+){4}\n {2}95% interval( +±[\d.]+){4}$/m);
  expect(stdout).toMatch(/^Changed +[\d.]+% +0\.0% +75\.0% +[\d.]+%$/m);
  expect(stdout).toMatch(/^SARI( +[+-]?[\d.]+ \(p = [01]\.\d{3}\)){3}$/m);
});
