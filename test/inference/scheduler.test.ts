import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { Rewriter, train } from '../../lib/index';
import { getFixturePath } from '../checkpoint/directories';
import { loadPoliteSplit } from '../polite';
import { tempDirectory } from '../scratch-files';

const out = join(tempDirectory, 'polite');
let rewriter, sources;

beforeAll(async () => {
  const split = await loadPoliteSplit();
  sources = split.test.map(({ source }) => source);
  rewriter = await train({ pairs: split.train, out, maxSteps: 10, threads: 1 });
});
afterAll(() => rewriter.dispose());
afterEach(() => jest.restoreAllMocks());

/** Records the batch size and the `cancel` calls of each decode job. The jobs still run. */
function spyOnDecode(spiedRewriter = rewriter, onStart = () => {}) {
  const { network } = spiedRewriter.getModel();
  const { decode } = network;
  const jobs = [];
  jest.spyOn(network, 'decode').mockImplementation((batch, options) => {
    const job = decode(batch, options);
    jobs.push({ batchSize: batch.offsets.length - 1, cancel: jest.spyOn(job, 'cancel') });
    queueMicrotask(onStart);
    return job;
  });
  return { jobs, getBatchSizes: () => jobs.map(({ batchSize }) => batchSize) };
}

const getResultOrErrorCode = (call) => call.catch(({ code }) => code);

test('concurrent calls share one batch, and so do the calls that their results trigger', async () => {
  const decodeSpy = spyOnDecode();
  const rewriteTwice = async (_, index: number) => {
    await rewriter.rewrite('雨だ。');
    for (let microtaskCount = 0; microtaskCount < index; microtaskCount++) await undefined;
    return rewriter.rewriteDetailed('雪だ。');
  };
  await Promise.all(Array.from({ length: 64 }, rewriteTwice));
  expect(decodeSpy.getBatchSizes()).toEqual([64, 64]);
});

test('calls that arrive while the engine is busy are merged into the next batch', async () => {
  const { network, tokenizer } = rewriter.getModel();
  const decodeSpy = spyOnDecode();
  let unblockEngine;
  const engineUnblocked = new Promise((resolve) => (unblockEngine = resolve));
  const spiedDecode = network.decode.getMockImplementation();
  network.decode.mockImplementationOnce((...args) =>
    engineUnblocked.then(() => spiedDecode(...args)),
  );
  const calls = [];
  for (const source of ['雨だ。', '雪だ。', '本を読む。', '嵐だ。']) {
    calls.push(rewriter.rewrite(source));
    await setImmediate();
    // The text addon's jobs run in order, so the call is tokenized when this job resolves.
    await tokenizer.getVocabularySizes();
    await setImmediate();
  }
  unblockEngine();
  expect(await Promise.all(calls)).toEqual(['雨です。', '雪です。', '本を読みます。', '嵐です。']);
  expect(decodeSpy.getBatchSizes()).toEqual([1, 3]);
});

test('only calls with equal search options share a batch, including on a T5', async () => {
  const t5 = await Rewriter.load(getFixturePath('v1.1'), { threads: 1 });
  const decodeSpy = spyOnDecode(t5);
  const optionSets = [{ maxTokens: 3 }, { maxTokens: 4 }, { maxTokens: 3, raw: true }];
  await Promise.all(
    [...optionSets, ...optionSets].map((options) => t5.rewrite('雨だ。', { ...options })),
  );
  expect(decodeSpy.getBatchSizes()).toEqual([2, 2, 2]);
  await t5.dispose();
});

test("a call's result is independent of concurrent calls and their aborts", async () => {
  const textArbitrary = fc.array(fc.constantFrom('', ' ', '🙏', ...sources), { maxLength: 3 });
  const callArbitrary = fc.record({
    texts: fc.array(
      textArbitrary.map((parts) => parts.join('')),
      { maxLength: 8 },
    ),
    options: fc.constantFrom({}, {}, { raw: true }, { maxTokens: 6 }, { nBest: 2 }, { beams: 32 }),
    startTick: fc.nat(3),
    abortDelayTicks: fc.option(fc.nat(6), { nil: undefined, freq: 2 }),
  });
  const waitForTicks = async (tickCount: number) => {
    while (tickCount-- > 0) await setImmediate();
  };
  // A batch of another size sums float32 values in another order.
  const createMatcher = (rewrite) => ({
    ...rewrite,
    score: expect.closeTo(rewrite.score, 3),
    ...(rewrite.candidates && { candidates: rewrite.candidates.map(createMatcher) }),
  });
  const property = fc.asyncProperty(fc.array(callArbitrary, { maxLength: 8 }), async (calls) => {
    const concurrentCalls = calls.map(async ({ texts, options, startTick, abortDelayTicks }) => {
      await waitForTicks(startTick);
      const controller = new AbortController();
      if (abortDelayTicks !== undefined)
        void waitForTicks(abortDelayTicks).then(() => controller.abort());
      return getResultOrErrorCode(
        rewriter.rewriteDetailed(texts, { ...options, signal: controller.signal }),
      );
    });
    for (const [index, result] of (await Promise.all(concurrentCalls)).entries()) {
      const { texts, options, abortDelayTicks } = calls[index];
      if (result === 'ABORTED' && abortDelayTicks !== undefined) continue;
      expect(result).toEqual((await rewriter.rewriteDetailed(texts, options)).map(createMatcher));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('neither a large call nor repeated small calls starve the other', async () => {
  let doneCount = 0;
  const largeCall = rewriter.rewrite(Array(5000).fill('雨だ。'), {
    onProgress: (event) => (doneCount = event.done),
  });
  while (doneCount === 0) await setImmediate();
  expect(await rewriter.rewrite('雪だ。')).toBe('雪です。');
  expect(doneCount).toBeLessThan(5000);
  const repeatSmallCalls = async (maxTokens: number) => {
    while (doneCount < 5000) await rewriter.rewrite('雪だ。', { maxTokens });
  };
  await Promise.all([10, 11, 12].map(repeatSmallCalls));
  expect(await largeCall).toEqual(Array(5000).fill('雨です。'));
});

test.each([
  [1, ['ABORTED', '雨です。'], 0],
  [2, ['ABORTED', 'ABORTED'], 1],
])(
  "when %d of a batch's 2 calls abort, the results are %j",
  async (abortCount, results, cancelCount) => {
    const controllers = [new AbortController(), new AbortController()];
    const decodeSpy = spyOnDecode(rewriter, () =>
      controllers.slice(0, abortCount).forEach((controller) => controller.abort()),
    );
    const calls = controllers.map(({ signal }) =>
      getResultOrErrorCode(rewriter.rewrite('雨だ。', { signal })),
    );
    expect(await Promise.all(calls)).toEqual(results);
    expect(decodeSpy.jobs[0].cancel).toHaveBeenCalledTimes(cancelCount);
  },
);

test('a throwing callback or an invalid text rejects only its own call', async () => {
  const calls = [
    rewriter.rewrite('雨だ。', { onProgress: () => JSON.parse('') }),
    rewriter.rewrite(['雨だ。', 3]),
    rewriter.rewrite('雨だ。'),
  ];
  expect(await Promise.all(calls.map(getResultOrErrorCode))).toEqual([
    'CALLBACK_FAILED',
    'INVALID_ARGUMENT',
    '雨です。',
  ]);
});

test('an addon error rejects only the call that causes it', async () => {
  const { tokenizer } = rewriter.getModel();
  const { decodeWithEdits } = tokenizer;
  // The addon rejects outputs that have no sources.
  jest
    .spyOn(tokenizer, 'decodeWithEdits')
    .mockImplementation((texts, outputs) =>
      decodeWithEdits(texts.includes('毒だ。') ? [] : texts, outputs),
    );
  const calls = ['雨だ。', '毒だ。', '雪だ。'].map((source) =>
    getResultOrErrorCode(rewriter.rewrite(source)),
  );
  expect(await Promise.all(calls)).toEqual(['雨です。', 'INTERNAL', '雪です。']);
});

test('dispose rejects the calls of a batch that is being decoded', async () => {
  const loaded = await Rewriter.load(out, { threads: 1 });
  const decodeSpy = spyOnDecode(loaded, () => void loaded.dispose());
  const calls = ['雨だ。', '雪だ。'].map((source) => getResultOrErrorCode(loaded.rewrite(source)));
  expect(await Promise.all(calls)).toEqual(['DISPOSED', 'DISPOSED']);
  expect(decodeSpy.jobs[0].cancel).toHaveBeenCalled();
});
