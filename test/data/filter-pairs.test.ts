import fc from 'fast-check';
import { filterPairs, score } from '../../lib/index';
import { anyText } from '../texts';

const PROPERTY_OPTIONS = { seed: 5 };
const createPair = (source, target) => ({ source, target });
const createPairsWithDifferences = (...differences) =>
  differences.map((difference) => createPair('雨', '雨'.repeat(1 + difference)));
const getDroppedIndices = ({ dropped }) => dropped.map(({ index }) => index);
const anyPairs = fc.array(fc.record({ source: anyText, target: anyText }), { maxLength: 12 });

test("Kyogoku's setting drops a difference of 14 either way, and keeps one of 13", async () => {
  const pairs = [...createPairsWithDifferences(13, 14), createPair('雨'.repeat(15), '雨')];
  const expectedDrop = {
    filter: 'maxLengthDifference',
    reason: 'its length difference is 14, above 13',
  };
  expect(await filterPairs(pairs, { maxLengthDifference: 13 })).toEqual({
    kept: [pairs[0]],
    dropped: [1, 2].map((index) => ({ index, pair: pairs[index], ...expectedDrop })),
    counts: { maxLengthDifference: 2 },
    thresholds: {},
  });
});

test('lengths are in code points', async () => {
  const pairs = [createPair('𠮷田', '吉田'), createPair('ｶﾞ', 'ガ'), createPair('\ud800', '雨')];
  expect(getDroppedIndices(await filterPairs(pairs, { maxLengthDifference: 0 }))).toEqual([1]);
  expect(getDroppedIndices(await filterPairs(pairs, { maxLengthRatio: 1 }))).toEqual([1]);
});

test('a ratio equal to the limit is kept, and one empty side gives Infinity', async () => {
  const pairs = [
    createPair('雨', '雨だ'),
    createPair('雨だよ', '雨'),
    createPair('', '雨'),
    createPair('', ''),
  ];
  const { dropped } = await filterPairs(pairs, { maxLengthRatio: 2 });
  expect(dropped.map(({ index, reason }) => [index, reason])).toEqual([
    [1, 'its length ratio is 3, above 2'],
    [2, 'its length ratio is Infinity, above 2'],
  ]);
});

test.each([
  [0.1, 0, 2],
  [0.3, 1, 3],
  [0.31, 2, 7],
  [0.7, 2, 7],
  [0.81, 10, 9],
  [1, 30, 10],
])(
  'keepShare %f resolves to a threshold of %i and keeps %i of 10',
  async (keepShare, limit, keptCount) => {
    const pairs = createPairsWithDifferences(2, 30, 0, 2, 10, 1, 2, 9, 0, 2);
    const { kept, thresholds } = await filterPairs(pairs, { keepShare });
    expect([thresholds.keepShare, kept.length]).toEqual([limit, keptCount]);
    expect(kept).toEqual((await filterPairs(pairs, { maxLengthDifference: limit })).kept);
  },
);

test('chrF matches a manually computed value', async () => {
  // Precision and recall are both 2/3, 1/2 and 0 for n-gram orders 1, 2 and 3, so their mean is
  // 7/18.
  const { dropped } = await filterPairs([createPair('雨だ ね', '雨だよ')], { minChrf: 39 });
  expect(dropped[0].reason).toBe('its chrF is 38.889, below 39');
});

test('chrF equals the result of `score` for the single pair', async () => {
  const checkChrf = async (source, ending) => {
    const pair = createPair(source, source.slice(2) + ending);
    const { chrf } = await score([pair.source], [pair.target], { tokenizer: 'none' });
    const countKept = async (minChrf) => (await filterPairs([pair], { minChrf })).kept.length;
    expect(await countKept(chrf)).toBe(1);
    if (chrf < 99) expect(await countKept(chrf + 1e-9)).toBe(0);
  };
  await fc.assert(fc.asyncProperty(anyText, anyText, checkChrf), PROPERTY_OPTIONS);
});

test('only a repeat of both sides is a duplicate', async () => {
  const pairs = [
    createPair('雨', 'だよ'),
    createPair('雨だ', 'よ'),
    createPair('雨', 'です'),
    createPair('雨', 'だよ'),
  ];
  expect(getDroppedIndices(await filterPairs(pairs, { dropDuplicates: true }))).toEqual([3]);
  expect((await filterPairs(pairs, { dropDuplicates: false })).counts).toEqual({});
});

test('pairLoss is called once with the remaining pairs, and each filter emits an event', async () => {
  const pairs = createPairsWithDifferences(0, 20, 1, 2, 3, 4);
  const pairLoss = jest.fn(async () => [0.5, Infinity, 0.25, 2, 1]);
  const events = [];
  const { dropped, counts, thresholds } = await filterPairs(pairs, {
    ...{ keepLossShare: 0.5, maxLoss: 2, maxLengthDifference: 13, pairLoss },
    onProgress: (event) => events.push(event),
  });
  expect(pairLoss.mock.calls.map(([inputPairs]) => inputPairs)).toEqual([pairs.toSpliced(1, 1)]);
  expect(dropped.map(({ index, filter }) => `${index} ${filter}`)).toEqual([
    '1 maxLengthDifference',
    '2 maxLoss',
    '4 keepLossShare',
    '5 keepLossShare',
  ]);
  expect(counts).toEqual({ maxLengthDifference: 1, maxLoss: 1, keepLossShare: 2 });
  expect(thresholds).toEqual({ keepLossShare: 0.5 });
  expect(events).toEqual([
    { type: 'filter', filter: 'maxLengthDifference', dropped: 1, total: 6 },
    { type: 'filter', filter: 'maxLoss', dropped: 1, total: 5 },
    { type: 'filter', filter: 'keepLossShare', dropped: 2, total: 4, threshold: 0.5 },
  ]);
});

test('every pair is kept or dropped once, in order, and the counts add up', async () => {
  const anyFilters = fc.record(
    {
      dropDuplicates: fc.boolean(),
      maxLengthDifference: fc.nat(20),
      keepShare: fc.double({ min: 0.01, max: 1, noNaN: true }),
      maxLengthRatio: fc.double({ min: 1, max: 4, noNaN: true }),
      minChrf: fc.nat(10),
    },
    { requiredKeys: [] },
  );
  const checkPartition = async (basePairs, filters) => {
    const pairs = [...basePairs, ...basePairs.slice(0, 3)];
    const result = await filterPairs(pairs, filters);
    const restored = [...result.kept];
    for (const { index, pair } of result.dropped) restored.splice(index, 0, pair);
    expect(restored).toEqual(pairs);
    expect(Object.values(result.counts).reduce((sum, count) => sum + count, 0)).toBe(
      result.dropped.length,
    );
  };
  await fc.assert(fc.asyncProperty(anyPairs, anyFilters, checkPartition), PROPERTY_OPTIONS);
});

test('filtering many pairs yields to the event loop and can be aborted', async () => {
  const controller = new AbortController();
  const pairs = Array(300_000).fill(createPair('今日は雨だ。', '今日は雨です。'));
  const pendingResult = filterPairs(pairs, { minChrf: 10, signal: controller.signal });
  setTimeout(() => controller.abort(), 1);
  await expect(pendingResult).rejects.toMatchObject({ code: 'ABORTED' });
});

test.each([
  [{ maxLengthDifference: 1.5 }, 'INVALID_OPTION', 'maxLengthDifference'],
  [{ keepShare: 81 }, 'INVALID_OPTION', 'keepShare'],
  [{ maxLengthRatio: 0.5 }, 'INVALID_OPTION', 'maxLengthRatio'],
  [{ minChrF: 10 }, 'INVALID_OPTION', 'minChrF'],
  [{ maxLoss: 0 }, 'INVALID_OPTION', 'pairLoss'],
  [{ pairLoss: async () => [1] }, 'INVALID_OPTION', 'maxLoss'],
  [{ maxLoss: 1, pairLoss: async () => [] }, 'CALLBACK_FAILED', 'each of 1 pairs'],
  [{ maxLoss: 1, pairLoss: async () => [NaN] }, 'CALLBACK_FAILED', 'NaN'],
  [{ maxLoss: 1, pairLoss: () => Promise.reject(new Error('down')) }, 'CALLBACK_FAILED', 'down'],
])('%p fails with %s', async (options, code, expectedMessage) => {
  await expect(filterPairs(createPairsWithDifferences(0), options)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(expectedMessage),
  });
});
