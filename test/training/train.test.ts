import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { train } from '../../lib/index';
import { createBatches } from '../../lib/training/data/pair-loader';
import { FEW_PAIRS, loadPoliteSplit } from '../polite';
import { tempDirectory } from '../scratch-files';

let runCount = 0;

async function trainAndInspect(options) {
  const out = join(tempDirectory, `model-${runCount++}`);
  const events = [];
  const rewriter = await train({ out, onProgress: (event) => events.push(event), ...options });
  await rewriter.dispose();
  const readModelFile = (name) => readFileSync(join(out, name), 'latin1');
  const vocabulary = readFileSync(join(out, 'vocabulary.json'), 'utf8');
  return { ...rewriter.training, events, weights: readModelFile('model.safetensors'), vocabulary };
}

describe.each(['default', 'yasuno'])('the %s preset', (preset) => {
  test('gives equal weights for equal seeds, and different weights for different seeds', async () => {
    const options = { pairs: (await loadPoliteSplit()).train, preset, maxSteps: 25, threads: 2 };
    const [firstRun, secondRun] = await Promise.all([
      trainAndInspect(options),
      trainAndInspect(options),
    ]);
    expect(secondRun.weights === firstRun.weights).toBe(true);
    expect((await trainAndInspect({ ...options, seed: 1 })).weights === firstRun.weights).toBe(
      false,
    );
    expect(firstRun.history.map(({ step }) => step)).toEqual([20, 25]);
  });

  test('stops five epochs after the best epoch, and restores its weights', async () => {
    const { train: pairs, test: valid } = await loadPoliteSplit();
    const options = { pairs: pairs.slice(0, 64), valid, preset };
    const { history, bestEpoch, weights, events } = await trainAndInspect(options);
    const losses = history.map(({ validLoss }) => validLoss);
    expect(bestEpoch).toBe(losses.indexOf(Math.min(...losses)) + 1);
    expect(history).toHaveLength(bestEpoch + 5);
    expect(events.filter(({ type }) => type === 'epoch')).toMatchObject(history);
    const bestEpochRun = await trainAndInspect({
      ...options,
      maxSteps: history[bestEpoch - 1].step,
    });
    expect(bestEpochRun.weights === weights).toBe(true);
  });

  test('adds no word of the validation pairs to the vocabulary', async () => {
    const valid = Array(3).fill({ source: '鯨が泳ぐ。', target: '海豚が泳ぎます。' });
    const { vocabulary } = await trainAndInspect({ pairs: FEW_PAIRS, valid, preset, maxSteps: 1 });
    expect(vocabulary).toContain('です');
    expect(vocabulary).not.toMatch(/鯨|海豚|ます/);
  });
});

test('a tenth of the sources is held out, and paragraphs are split into sentences', async () => {
  const pairs = Array.from({ length: 50 }, (_, index) => ({
    source: `${index}番だ。${index}円だ。`,
    target: `${index}番です。${index}円です。`,
  }));
  const { events } = await trainAndInspect({ pairs, maxSteps: 1 });
  expect(events[0]).toMatchObject({ type: 'start', trainPairs: 90, validPairs: 10 });
});

test('a pair with an empty side is skipped and reported', async () => {
  const { events } = await trainAndInspect({
    pairs: [...FEW_PAIRS, { source: '雨', target: ' ' }],
    maxSteps: 1,
  });
  expect(events[0]).toMatchObject({ type: 'skipped', line: 7 });
});

test.each([
  [{}, 'INVALID_ARGUMENT', 'pairs'],
  [{ pairs: [['a', 'b']] }, 'INVALID_ARGUMENT', 'pairs[0]'],
  [{ pairs: [] }, 'TOO_FEW_PAIRS', 'pairs'],
  [{ pairs: [FEW_PAIRS[0], FEW_PAIRS[0]] }, 'TOO_FEW_PAIRS', 'one distinct source'],
  [{ pairs: FEW_PAIRS, valid: [] }, 'TOO_FEW_PAIRS', 'valid'],
  [
    { pairs: [...FEW_PAIRS, { source: 'あ'.repeat(1001), target: 'あ' }] },
    'INPUT_TOO_LARGE',
    'pair 7',
  ],
  [{ pairs: FEW_PAIRS, preset: 'large' }, 'INVALID_OPTION', 'yasuno'],
  [{ pairs: FEW_PAIRS, epochs: 3 }, 'INVALID_OPTION', 'epochs'],
  [{ pairs: FEW_PAIRS, device: 'gpu' }, 'INVALID_OPTION', 'cuda:N'],
  [{ pairs: FEW_PAIRS, device: 'cuda:99' }, 'DEVICE_UNAVAILABLE', 'cuda:99'],
])('invalid call %# is rejected, and writes nothing', async (options, code, expectedText) => {
  const out = join(tempDirectory, 'parent', 'refused');
  await expect(train({ ...options, out })).rejects.toMatchObject({
    code,
    message: expect.stringContaining(expectedText),
  });
  expect(existsSync(join(tempDirectory, 'parent'))).toBe(false);
});

test.each(['start', 'step', 'epoch'])('an abort at the first %s writes no model', async (type) => {
  const out = join(tempDirectory, `aborted-${type}`);
  const controller = new AbortController();
  const onProgress = (event) => event.type === type && controller.abort();
  const training = train({ pairs: FEW_PAIRS, out, signal: controller.signal, onProgress });
  await expect(training).rejects.toMatchObject({ code: 'ABORTED' });
  expect(existsSync(out)).toBe(false);
});

test('an epoch contains each example once, in batches of similar lengths', async () => {
  const lengths = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 512, maxLength: 1500 });
  const property = fc.asyncProperty(lengths, fc.nat(), async (tokenCounts, seed) => {
    const batches = await createBatches(
      tokenCounts.map((count, row) => ({ row, tokenCount: count })),
      32,
      seed,
    );
    const rows = batches.flat().map(({ row }) => row);
    expect(rows.sort((left, right) => left - right)).toEqual([...tokenCounts.keys()]);
    expect(batches).toHaveLength(Math.ceil(tokenCounts.length / 32));
    const sum = (values) => values.reduce((left, right) => left + right);
    const paddedSizes = batches.map(
      (batch) => batch.length * Math.max(...batch.map(({ tokenCount }) => tokenCount)),
    );
    // Unsorted batches of these lengths would be nearly half padding.
    expect(sum(paddedSizes) / sum(tokenCounts)).toBeLessThan(1.2);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
