import { join } from 'node:path';
import fc from 'fast-check';
import { filterPairs, lossOf, Rewriter, train } from '../../lib/index';
import { preparePairs } from '../../lib/training/data/prepare-pairs';
import { getFixturePath, readJson } from '../checkpoint/directories';
import { FEW_PAIRS, loadPoliteSplit } from '../polite';
import { runCli } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

const ONE_THREAD = { threads: 1 };
const LENGTH_MISMATCHED_PAIRS = FEW_PAIRS.map(({ source }) => ({
  source,
  target: '明日のことは誰にも分かりません。',
}));

describe("train's filters", () => {
  test('drop training pairs and no validation pair', async () => {
    const pairs = [...FEW_PAIRS, ...LENGTH_MISMATCHED_PAIRS];
    const options = { pairs, maxLengthDifference: 3, maxSteps: 1, ...ONE_THREAD };
    for (const [valid, counts] of [
      [undefined, { trainPairs: 5, validPairs: 2 }],
      [LENGTH_MISMATCHED_PAIRS, { trainPairs: 6, validPairs: 6 }],
    ]) {
      const rewriter = await train({ ...options, valid });
      await rewriter.dispose();
      expect(rewriter.training).toMatchObject(counts);
    }
  });

  test('apply to a paragraph before sentence splitting, as filterPairs does', async () => {
    const pairs = [{ source: '雨だ。雪だ。', target: '雨です。雪です。' }, FEW_PAIRS[0]];
    const settings = { splitsSentences: true, seed: 0, maxLengthDifference: 1 };
    expect((await preparePairs(pairs, FEW_PAIRS, settings)).train).toMatchObject([FEW_PAIRS[0]]);
  });

  test('throw if they drop every pair', async () => {
    await expect(
      train({ pairs: LENGTH_MISMATCHED_PAIRS, maxLengthDifference: 0 }),
    ).rejects.toMatchObject({
      code: 'TOO_FEW_PAIRS',
      message: expect.stringContaining('filters'),
    });
  });

  test('are available as CLI flags', () => {
    const flags = ['--max-length-difference', '2', '--max-steps', '1', '--threads', '1'];
    const out = join(tempDirectory, 'filtered');
    const { status, stderr } = runCli([
      'train',
      writeTempFile(JSON.stringify([...FEW_PAIRS, ...LENGTH_MISMATCHED_PAIRS])),
      '--out',
      out,
      ...flags,
    ]);
    expect(stderr).toContain('--max-length-difference dropped 5 of 10 pairs.\n');
    expect(status).toBe(0);
  });
});

test("train's hold-out keeps a paragraph's sentences in the same split as its augmented pairs", async () => {
  const pairs = Array.from({ length: 20 }, (_, index) => {
    const original = {
      source: ` ${index}は雨だ。${index}は雪だ。`,
      target: `${index}は雨です。${index}は雪です。`,
    };
    const source = index % 2 ? `${index}は雨と雪だ。` : `${index}は雨よ。${index}は雪よ。`;
    return [original, { ...original, source, augmentedFrom: original.source }];
  }).flat();
  const expectGroupedSplit = async (seed) => {
    const data = await preparePairs(pairs, undefined, { splitsSentences: true, seed });
    const getGroupIds = (side) => new Set(data[side].map(({ source }) => parseInt(source)));
    expect([getGroupIds('train').size, getGroupIds('valid').size]).toEqual([18, 2]);
  };
  await fc.assert(fc.asyncProperty(fc.nat(), expectGroupedSplit), { seed: 5, numRuns: 20 });
});

describe("a model's loss", () => {
  const out = join(tempDirectory, 'polite');
  let rewriter;
  let testPairs;
  beforeAll(async () => {
    const split = await loadPoliteSplit();
    testPairs = split.test;
    rewriter = await train({ pairs: split.train.slice(0, 200), out, maxSteps: 6, ...ONE_THREAD });
  });
  afterAll(() => rewriter.dispose());

  test('detects targets that belong to other sources', async () => {
    const misalignedPairs = [0, 1, 2, 3].map((index) => ({
      ...testPairs[index],
      target: testPairs[index + 20].target,
    }));
    const pairLoss = lossOf(rewriter, ONE_THREAD);
    const { kept } = await filterPairs([...misalignedPairs, ...testPairs], {
      pairLoss,
      keepLossShare: 0.8,
    });
    expect(kept.length).toBeGreaterThan(0.8 * testPairs.length);
    expect(kept.filter((pair) => misalignedPairs.includes(pair))).toEqual([]);
  });

  test('is the same from a directory and in any batch, and infinite above the length limit', async () => {
    const [firstLoss, secondLoss] = await lossOf(rewriter, ONE_THREAD)(testPairs.slice(0, 2), {});
    const longPair = { source: '雨'.repeat(1001), target: '雨' };
    const losses = await lossOf(out, ONE_THREAD)([testPairs[1], longPair, testPairs[0]], {});
    expect(losses).toEqual([secondLoss, Infinity, firstLoss]);
  });

  test("of a T5's own output equals its negated decoding score", async () => {
    const t5 = await Rewriter.load(getFixturePath('v1.1'), ONE_THREAD);
    const { cases } = readJson(getFixturePath('v1.1'), 'oracle.json');
    const source = cases[3].text;
    const { text, score, truncated } = await t5.rewriteDetailed(source, { raw: true });
    const [loss] = await lossOf(t5, ONE_THREAD)([{ source, target: text }], {});
    await t5.dispose();
    expect(truncated).toBe(false);
    // Cached decoding sums float32 values in another order.
    expect(loss).toBeCloseTo(-score, 4);
  });

  test('filters pairs through the CLI', () => {
    const flags = ['--loss-model', out, '--keep-loss-share', '0.9', '--threads', '1', '--json'];
    const { pairs, filters } = JSON.parse(
      runCli(['data', writeTempFile(JSON.stringify(testPairs)), ...flags]).stdout,
    );
    expect(filters.kept).toBe(Math.ceil(0.9 * pairs));
    expect(filters.dropped[0].reason).toMatch(/^its loss is \d/);
  });
});
