import fc from 'fast-check';
import { corruptSpans } from '../../lib/augment/span-corruption';
import { createRandomInt } from '../../lib/core/random';

const EOS_ID = 1;
const noiseIds = { sentinelIds: [-1, -2, -3, -4, -5, -6], wordIds: [5000, 5001] };
const createTokens = (length: number) => Array.from({ length }, (_, index) => index + 10);

test('restore corrupts 15% of the tokens, in spans, and masks 90% of those', () => {
  const randomInt = createRandomInt(1);
  const counts = { tokens: 0, masked: 0, replaced: 0, spans: 0 };
  const countsByPosition = Array(40).fill(0);
  for (let iteration = 0; iteration < 6000; iteration++) {
    const tokens = createTokens(iteration % 2 ? 40 : 1 + (iteration % 13));
    const { source, target } = corruptSpans(tokens, 'restore', noiseIds, randomInt);
    expect(target).toEqual([...tokens, EOS_ID]);
    counts.tokens += tokens.length;
    source.forEach((id, index) => {
      if (id === target[index]) return;
      counts[noiseIds.wordIds.includes(id) ? 'replaced' : 'masked']++;
      if (tokens.length < 40) return;
      countsByPosition[index]++;
      if (source[index - 1] === target[index - 1]) counts.spans++;
    });
  }
  const corruptedCount = counts.masked + counts.replaced;
  expect(corruptedCount / counts.tokens).toBeCloseTo(0.15, 2);
  expect(counts.masked / corruptedCount).toBeCloseTo(0.9, 2);
  expect(countsByPosition.reduce((sum, value) => sum + value) / counts.spans).toBe(3);
  // The first and last positions are covered by fewer spans than the middle, but equally often.
  expect(
    Math.min(countsByPosition[0], countsByPosition[39]) /
      Math.max(countsByPosition[0], countsByPosition[39]),
  ).toBeGreaterThan(0.75);
});

test('replacing each sentinel with its span from the target restores the sentence', () => {
  const property = fc.property(fc.integer({ min: 1, max: 300 }), fc.nat(), (length, seed) => {
    const { source, target } = corruptSpans(
      createTokens(length),
      'sentinel',
      noiseIds,
      createRandomInt(seed),
    );
    const spans = new Map();
    let currentSpan;
    for (const id of target.slice(0, -1)) {
      if (id < 0) spans.set(id, (currentSpan = []));
      else currentSpan.push(id);
    }
    expect([...spans.keys()]).toEqual(noiseIds.sentinelIds.slice(0, Math.max(1, spans.size)));
    expect(source.flatMap((id) => spans.get(id) ?? id)).toEqual([...createTokens(length), EOS_ID]);
    expect(source.some((id, index) => id < 0 && source[index + 1] < 0)).toBe(false);
    const corruptedCount = target.length - 1 - spans.size;
    expect(Math.abs(corruptedCount - 0.15 * length)).toBeLessThan(1);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
