import { type CallOptions, reportProgress } from '../core/progress';
import { createRandomInt } from '../core/random';
import { type ByMetric, mapMetrics, type StatisticsTable } from './statistics/statistics-table';
import { sum } from '../core/math';

/** sacreBLEU's defaults. It uses a different random generator, so its resamples differ. */
export const BOOTSTRAP_CONFIG = { resamples: 1000, seed: 12345 } as const;

// A 95% interval excludes 1/40 of the scores at each end.
const TAIL_DIVISOR = 40;

/** The 95% bootstrap confidence interval of a score. */
export interface Interval {
  /** The mean of the resamples' scores. */
  readonly mean: number;
  /** Their 2.5th percentile. */
  readonly low: number;
  /** Their 97.5th percentile. */
  readonly high: number;
  /** Half of `high - low`: the value printed after ±. */
  readonly halfWidth: number;
}

/** A paired bootstrap of a model against a baseline, on one metric. */
export interface Comparison {
  /** The model's score minus the baseline's, on the full test set. */
  readonly difference: number;
  /** The two-sided p-value of `difference`, from 1/1001 to 1. It is 1 if `difference` is 0. */
  readonly pValue: number;
}

/** The result of {@link runPairedBootstrap}. */
export interface BootstrapResult {
  /** One per system. */
  readonly intervals: readonly ByMetric<Interval>[];
  /** The first system against each of the others. */
  readonly comparisons: readonly ByMetric<Comparison>[];
}

/** Yields resamples of `sentenceCount` indices, drawn with replacement from a fixed seed. */
export function* drawResamples(sentenceCount: number): Generator<Int32Array> {
  const randomInt = createRandomInt(BOOTSTRAP_CONFIG.seed);
  for (let resampleIndex = 0; resampleIndex < BOOTSTRAP_CONFIG.resamples; resampleIndex++) {
    const indices = new Int32Array(sentenceCount);
    for (let position = 0; position < sentenceCount; position++)
      indices[position] = randomInt(sentenceCount);
    yield indices;
  }
}

/**
 * sacreBLEU's paired bootstrap: scores every system on the same `resamples` of sentence indices.
 */
export async function runPairedBootstrap(
  table: StatisticsTable,
  resamples: Iterable<Int32Array>,
  options: CallOptions = {},
): Promise<BootstrapResult> {
  const { signal } = options;
  const allIndices = new Int32Array(table.sentenceCount).map((_, index) => index);
  const fullSetScores = (await table.scoreResamples([allIndices], signal))[0]!;
  const resampledScores = await table.scoreResamples(resamples, signal, (done) =>
    reportProgress(options, { type: 'resample', done, total: BOOTSTRAP_CONFIG.resamples }),
  );
  return {
    intervals: fullSetScores.map((_, systemIndex) =>
      mapMetrics((metric) =>
        computeInterval(resampledScores.map((scores) => scores[systemIndex]![metric])),
      ),
    ),
    comparisons: fullSetScores.slice(1).map((_, index) =>
      mapMetrics((metric) => {
        const getDifference = (scores: ByMetric<number>[]): number =>
          scores[0]![metric] - scores[index + 1]![metric];
        return computeComparison(getDifference(fullSetScores), resampledScores.map(getDifference));
      }),
    ),
  };
}

function computeInterval(scores: readonly number[]): Interval {
  const sorted = Float64Array.from(scores).sort();
  const tailCount = Math.floor(sorted.length / TAIL_DIVISOR);
  const [low, high] = [sorted[tailCount]!, sorted[sorted.length - 1 - tailCount]!];
  return { mean: sum(scores) / scores.length, low, high, halfWidth: (high - low) / 2 };
}

function computeComparison(
  difference: number,
  resampledDifferences: readonly number[],
): Comparison {
  // sacreBLEU gives identical systems its minimum p-value, which would indicate significance.
  if (difference === 0) return { difference, pValue: 1 };
  const absoluteDifferences = resampledDifferences.map(Math.abs);
  const mean = sum(absoluteDifferences) / absoluteDifferences.length;
  const extremeCount = absoluteDifferences.filter(
    (value) => value - mean > Math.abs(difference),
  ).length;
  return { difference, pValue: (1 + extremeCount) / (absoluteDifferences.length + 1) };
}
