import { compareQuantizedTexts, compareTexts } from '../../bench/agreement';
import { compareBackends } from '../../bench/compare';
import { readCorpus } from '../../bench/corpus';
import { countDecodingBytes, countForwardFlops } from '../../bench/roofline';
import { createDistinctPairs } from '../../bench/text/distinct-pairs';
import { getEnglishSentences } from '../../bench/text/english';
import { injectGrammarErrors } from '../../bench/text/grammar-errors';
import { joinSequences } from '../../lib/native/sequences';

test('the backends alternate, and the ratios are computed from their medians', async () => {
  const runOrder: string[] = [];
  const createBackend = (name: string, seconds: number[], peakBytes: number) => ({
    name,
    run: async () => (runOrder.push(name), { seconds: seconds.shift() }),
    getPeakBytes: async () => peakBytes,
  });
  const unavailablePeer = { name: 'absent', missing: 'not installed' };
  const comparison = await compareBackends(
    {
      name: 'work',
      itemCount: { count: 100, unit: 'lines' },
      buntai: createBackend('buntai', [1, 4, 2], 30),
      peers: {
        backends: [createBackend('peer', [5, 5, 50], 20), unavailablePeer],
        checkAgreement: () => compareTexts([], []),
      },
      estimateCost: () => ({ flops: 50 }),
    },
    { rounds: 3, peakPerformance: { flops: 100, bytesPerSecond: 1 }, onStage: () => {} },
  );
  expect(runOrder.join()).toBe('buntai,peer,buntai,peer,buntai,peer');
  expect(comparison).toMatchObject({
    unit: 'lines/s',
    buntai: { median: 50, minimum: 25, maximum: 100 },
    peers: [{ median: 20, ratio: 2.5, memoryRatio: 1.5 }, unavailablePeer],
    share: { of: 'matrix rate', value: 0.25 },
  });
});

test('different outputs, or far fewer matches with fp32, are a disagreement', () => {
  const fp32Texts = Array.from({ length: 100 }, (_, index) => `sentence ${index}`);
  const blankFirstTexts = (count: number) =>
    fp32Texts.map((text, index) => (index < count ? '' : text));
  expect([1, 2].map((count) => compareTexts(blankFirstTexts(count), fp32Texts).agrees)).toEqual([
    true,
    false,
  ]);
  expect(compareQuantizedTexts(blankFirstTexts(15), blankFirstTexts(10), fp32Texts).agrees).toBe(
    true,
  );
  expect(compareQuantizedTexts(blankFirstTexts(50), blankFirstTexts(10), fp32Texts).agrees).toBe(
    false,
  );
});

test('the FLOP and byte counts match a hand-computed case', () => {
  const sizes = {
    hiddenSize: 4,
    headCount: 2,
    headSize: 3,
    feedForwardSize: 8,
    vocabularySize: 10,
  };
  const config = {
    family: 't5',
    ...sizes,
    isGated: true,
    encoderLayerCount: 1,
    decoderLayerCount: 1,
  };
  const examples = { sources: joinSequences([[5, 6, 1]]), targets: joinSequences([[7, 1]]) };
  // A projection has 24 weights, a feed-forward block 96 and the head 40. A source token uses 6 *
  // 24 + 96 = 240 weights, and a target token 280. Attention has 9 + 3 + 6 query-key pairs, with an
  // inner size of 6.
  expect(countForwardFlops(config, examples)).toBe(2 * (3 * 240 + 2 * 280) + 4 * 6 * 18);
  expect(countDecodingBytes(config, examples, 'bf16')).toBe(2 * (240 + 2 * 280));
});

test("SNOW's English is detokenized, and each sentence gets an error", () => {
  const test = ["i can 't buy a book .", 'nobody can escape death , right ?'].map((english) => ({
    english,
  }));
  const sentences = getEnglishSentences({ test });
  expect(sentences).toEqual(["I can't buy a book.", 'Nobody can escape death, right?']);
  expect(injectGrammarErrors(sentences)).toEqual([
    "I can't buy book.",
    'Nobody escape can death, right?',
  ]);
});

test('the lines to score are distinct, even for a small corpus', async () => {
  const pairs = await createDistinctPairs(await readCorpus(), 5000);
  expect(new Set(pairs.map(({ source }) => source)).size).toBe(5000);
});
