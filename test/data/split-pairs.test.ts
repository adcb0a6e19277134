import fc from 'fast-check';
import { checkPairs } from '../../lib/data/pair';
import { holdOutPairs, splitPairs } from '../../lib/data/split-pairs';

const createPairs = (sources: number[]) =>
  sources.map((source, index) => ({ source: `文${source}`, target: `${index}` }));
const PAIRS = createPairs([...Array(1000).keys()]);

test('a split keeps every pair, shares no source, and leaves no side empty', () => {
  fc.assert(
    fc.property(
      fc.array(fc.nat(12), { maxLength: 40 }),
      fc.double({ min: 0.001, max: 0.999, noNaN: true }),
      fc.nat(),
      (sources, testShare, seed) => {
        const pairs = createPairs(sources);
        const { train, test } = splitPairs(pairs, { testShare, seed });
        const testSources = new Set(test.map(({ source }) => source));
        expect(test).toEqual(pairs.filter(({ source }) => testSources.has(source)));
        expect(train).toEqual(pairs.filter(({ source }) => !testSources.has(source)));
        expect(test.length > 0).toBe(new Set(sources).size > 1);
        expect(train.length > 0).toBe(sources.length > 0);
      },
    ),
    { seed: 1 },
  );
});

test('testShare determines the test size, and seed the selected sources', () => {
  expect(splitPairs(PAIRS).test).toHaveLength(100);
  expect(splitPairs(PAIRS, { testShare: 0.05 }).test).toHaveLength(50);
  expect(splitPairs(PAIRS, { seed: 0 })).toEqual(splitPairs(PAIRS));
  expect(splitPairs(PAIRS, { seed: 1 })).not.toEqual(splitPairs(PAIRS));
});

test('holdOutPairs matches splitPairs, and can be aborted', async () => {
  expect(await holdOutPairs(PAIRS, (sources) => sources / 10, 7)).toEqual(
    splitPairs(PAIRS, { seed: 7 }),
  );
  await expect(holdOutPairs(PAIRS, () => 1, 0, AbortSignal.abort())).rejects.toMatchObject({
    code: 'ABORTED',
  });
});

test.each([{ testShare: 0 }, { testShare: 1 }, { seed: -1 }, { share: 0.1 }])(
  '%j is an invalid option',
  (options) => {
    expect(() => splitPairs(PAIRS, options)).toThrow(
      expect.objectContaining({ code: 'INVALID_OPTION' }),
    );
  },
);

test.each([
  ['pairs.tsv', 'valid must'],
  [[PAIRS[0], null], 'valid[1] must'],
  [[{ source: 'あ', target: 1 }], 'valid[0] must'],
  [Array(1), 'valid[0] must'],
])('checkPairs names the invalid item of %j', (value, expectedMessage) => {
  expect(() => checkPairs('valid', value)).toThrow(
    expect.objectContaining({
      code: 'INVALID_ARGUMENT',
      message: expect.stringContaining(expectedMessage),
    }),
  );
});
