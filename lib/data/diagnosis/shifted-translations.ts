import type { Pair } from '../pair';
import { createRange, type Finding, type Incremental } from './finding';

const WINDOW_ROWS = 100;
const MIN_WINDOW_ROWS = 30;
// Limits on the offset for one window, and on the total number of offsets tested in a table.
const MAX_OFFSET = 50_000;
const MAX_TRIALS = 2_000_000;
// Z-scores. Under the null hypothesis, z exceeds 6 with a probability of about 1e-9.
const MAX_UNALIGNED_Z = 3;
const MIN_ALIGNED_Z = 6;

const KANA = /[\p{sc=Hiragana}\p{sc=Katakana}]/u;

/** Whether exactly one side of a pair is Japanese. */
export function isTranslation({ source, target }: Pair): boolean {
  return KANA.test(source) !== KANA.test(target);
}

/**
 * Finds shifted ranges in a table whose columns share no alphabet. The lengths of a text and of its
 * translation are correlated, so a shifted window correlates at another offset than 0.
 */
export function* findShiftedTranslations(pairs: readonly Pair[]): Incremental<Finding[]> {
  if (pairs.length < MIN_WINDOW_ROWS) return [];
  const [sourceLogLengths, targetLogLengths] = [
    new Float32Array(pairs.length),
    new Float32Array(pairs.length),
  ];
  for (const [index, { source, target }] of pairs.entries()) {
    sourceLogLengths[index] = Math.log(source.length);
    targetLogLengths[index] = Math.log(target.length);
    yield;
  }
  const ranges: { start: number; end: number; offset: number }[] = [];
  const windowCount = Math.ceil(pairs.length / WINDOW_ROWS);
  let trialCount = 0;
  for (let windowIndex = 0; windowIndex < windowCount; windowIndex++) {
    yield;
    const start = Math.floor((windowIndex * pairs.length) / windowCount);
    const end = Math.floor(((windowIndex + 1) * pairs.length) / windowCount);
    const getZ = (offset: number): number =>
      computeCorrelationZ(sourceLogLengths, targetLogLengths, start, end, offset);
    // The test assumes independent rows. Sorted by length, a column is autocorrelated or constant.
    const autocorrelations = [sourceLogLengths, targetLogLengths].map((x) =>
      computeCorrelationZ(x, x, start, end, 1),
    );
    if (![getZ(0), ...autocorrelations].every((z) => z < MAX_UNALIGNED_Z)) continue;
    const previousRange = ranges.at(-1);
    if (previousRange?.end === start && getZ(previousRange.offset) > MAX_UNALIGNED_Z) {
      previousRange.end = end;
      continue;
    }
    const maxDistance = Math.min(pairs.length, MAX_OFFSET);
    for (
      let distance = 1;
      distance < maxDistance && trialCount < MAX_TRIALS;
      distance++, trialCount += 2
    ) {
      const offset = [-distance, distance].find((candidate) => getZ(candidate) > MIN_ALIGNED_Z);
      yield;
      if (offset === undefined) continue;
      ranges.push({ start, end, offset });
      break;
    }
  }
  return ranges.map(({ start, end, offset }) => ({
    kind: 'shifted',
    indices: createRange(Math.max(start, -offset), Math.min(end, pairs.length - offset)),
    describe: (index, getLine) =>
      `its target is on line ${getLine(index + offset)}, judging by the lengths of these rows`,
  }));
}

/** Fisher's z statistic for the correlation of `x[i]` with `y[i + offset]`, `start <= i < end`. */
function computeCorrelationZ(
  x: Float32Array,
  y: Float32Array,
  start: number,
  end: number,
  offset: number,
): number {
  const [first, last] = [Math.max(start, -offset), Math.min(end, y.length - offset)];
  const count = last - first;
  if (count < MIN_WINDOW_ROWS) return NaN;
  let [sumX, sumY, sumXX, sumYY, sumXY] = [0, 0, 0, 0, 0];
  for (let index = first; index < last; index++) {
    // Subtracting the first value makes the variance of a constant exactly 0.
    const dx = x[index]! - x[first]!;
    const dy = y[index + offset]! - y[first + offset]!;
    sumX += dx;
    sumY += dy;
    sumXX += dx * dx;
    sumYY += dy * dy;
    sumXY += dx * dy;
  }
  const variances = (count * sumXX - sumX ** 2) * (count * sumYY - sumY ** 2);
  const correlation = (count * sumXY - sumX * sumY) / Math.sqrt(variances);
  return Math.atanh(Math.min(correlation, 1)) * Math.sqrt(count - 3);
}
