import type { NgramCounter } from './statistics/ngrams';
import { sum, zeros } from '../core/math';

/** The longest n-gram that BLEU counts. */
export const BLEU_ORDER = 4;

// The layout of the statistics: the hypothesis length, the reference length, the match count of
// each order, and the n-gram count of each order.
const CORRECT_OFFSET = 2;
const TOTAL_OFFSET = CORRECT_OFFSET + BLEU_ORDER;

/** The length of one sentence's statistics vector. */
export const BLEU_STATISTIC_COUNT = TOTAL_OFFSET + BLEU_ORDER;

/** The components of a BLEU score. The arrays cover orders 1 to 4. */
export interface BleuDetails {
  /** The number of hypothesis n-grams that occur in a reference, clipped to their count there. */
  readonly correct: readonly number[];
  /** The number of hypothesis n-grams. */
  readonly total: readonly number[];
  /** Smoothed precisions, 0 to 100. */
  readonly precisions: readonly number[];
  /** Below 1 when the hypotheses are shorter than the references. */
  readonly brevityPenalty: number;
  /** The number of words in the hypotheses. */
  readonly hypothesisLength: number;
  /** The number of words in the references, using the one closest in length to each hypothesis. */
  readonly referenceLength: number;
}

/**
 * Returns one sentence's sufficient statistics, which sum to those of a corpus. The indices refer
 * to the texts that `wordNgrams` counted.
 */
export function computeBleuStatistics(
  wordNgrams: NgramCounter,
  hypothesisIndex: number,
  referenceIndices: readonly number[],
): number[] {
  const { counts } = wordNgrams;
  const statistics = zeros(BLEU_STATISTIC_COUNT);
  const idLimit = wordNgrams.getIdLimit(hypothesisIndex);
  for (let order = 0; order < BLEU_ORDER; order++) {
    const rowOffset = wordNgrams.getRowOffset(hypothesisIndex, order);
    let correct = 0;
    for (let id = 0; id < idLimit; id++) {
      let maxReferenceCount = 0;
      for (let index = 0; index < referenceIndices.length; index++) {
        maxReferenceCount = Math.max(
          maxReferenceCount,
          counts[wordNgrams.getRowOffset(referenceIndices[index]!, order) + id]!,
        );
      }
      correct += Math.min(counts[rowOffset + id]!, maxReferenceCount);
    }
    statistics[CORRECT_OFFSET + order] = correct;
    statistics[TOTAL_OFFSET + order] = wordNgrams.getNgramCount(hypothesisIndex, order);
  }
  const hypothesisLength = statistics[TOTAL_OFFSET]!;
  statistics[0] = hypothesisLength;
  statistics[1] = referenceIndices
    .map((referenceIndex) => wordNgrams.getNgramCount(referenceIndex, 0))
    .reduce((closestLength, referenceLength) => {
      const distanceReduction =
        Math.abs(closestLength - hypothesisLength) - Math.abs(referenceLength - hypothesisLength);
      return distanceReduction > 0 || (distanceReduction === 0 && referenceLength < closestLength)
        ? referenceLength
        : closestLength;
    });
  return statistics;
}

/** Returns the components of the score, with sacreBLEU's `exp` smoothing. */
export function computeBleuDetails(statistics: readonly number[]): BleuDetails {
  const hypothesisLength = statistics[0]!;
  const referenceLength = statistics[1]!;
  const correct = statistics.slice(CORRECT_OFFSET, TOTAL_OFFSET);
  const total = statistics.slice(TOTAL_OFFSET);
  let smoothing = 1;
  const precisions = total.map((count, order) => {
    if (count === 0 || correct[0] === 0) return 0;
    if (correct[order]! > 0) return (100 * correct[order]!) / count;
    smoothing *= 2;
    return 100 / (smoothing * count);
  });
  const brevityPenalty =
    hypothesisLength >= referenceLength ? 1 : Math.exp(1 - referenceLength / hypothesisLength);
  return { correct, total, precisions, brevityPenalty, hypothesisLength, referenceLength };
}

/** sacreBLEU's `corpus_bleu`, 0 to 100. It is 0 unless some hypothesis has four words. */
export function computeCorpusBleu(statistics: readonly number[]): number {
  return combinePrecisions(computeBleuDetails(statistics), BLEU_ORDER);
}

/** sacreBLEU's `sentence_bleu`, 0 to 100. Orders above the hypothesis length are omitted. */
export function computeSentenceBleu(statistics: readonly number[]): number {
  const details = computeBleuDetails(statistics);
  return combinePrecisions(details, Math.max(1, Math.min(BLEU_ORDER, details.hypothesisLength)));
}

function combinePrecisions(
  { precisions, brevityPenalty }: BleuDetails,
  orderCount: number,
): number {
  // Fractions rather than percentages, so that a perfect score is exactly 100.
  const logPrecisions = precisions
    .slice(0, orderCount)
    .map((precision) => Math.log(precision / 100));
  return 100 * brevityPenalty * Math.exp(sum(logPrecisions) / orderCount);
}
