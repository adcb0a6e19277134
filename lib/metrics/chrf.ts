import type { NgramCounter } from './statistics/ngrams';
import { zeros } from '../core/math';

/** The longest character n-gram that chrF counts. */
export const CHRF_ORDER = 6;

// Each order has three counts: hypothesis n-grams, reference n-grams, and clipped matches.
const FIELDS_PER_ORDER = 3;
const BETA_SQUARED = 4;

/** The length of one sentence's statistics vector. */
export const CHRF_STATISTIC_COUNT = FIELDS_PER_ORDER * CHRF_ORDER;

/**
 * Returns one sentence's sufficient statistics against its best reference (the first on a tie),
 * which sum to those of a corpus. The indices refer to the texts that `characterNgrams` counted.
 */
export function computeChrfStatistics(
  characterNgrams: NgramCounter,
  hypothesisIndex: number,
  referenceIndices: readonly number[],
): number[] {
  return referenceIndices
    .map((referenceIndex) =>
      computePairStatistics(characterNgrams, hypothesisIndex, referenceIndex),
    )
    .reduce((best, candidate) => (computeChrf(candidate) > computeChrf(best) ? candidate : best));
}

function computePairStatistics(
  characterNgrams: NgramCounter,
  hypothesisIndex: number,
  referenceIndex: number,
): number[] {
  const { counts } = characterNgrams;
  const statistics = zeros(CHRF_STATISTIC_COUNT);
  const sharedIdLimit = characterNgrams.getIdLimit(Math.min(hypothesisIndex, referenceIndex));
  for (let order = 0; order < CHRF_ORDER; order++) {
    const hypothesisOffset = characterNgrams.getRowOffset(hypothesisIndex, order);
    const referenceOffset = characterNgrams.getRowOffset(referenceIndex, order);
    let matchCount = 0;
    for (let id = 0; id < sharedIdLimit; id++) {
      matchCount += Math.min(counts[hypothesisOffset + id]!, counts[referenceOffset + id]!);
    }
    const hypothesisCount = characterNgrams.getNgramCount(hypothesisIndex, order);
    const referenceCount = characterNgrams.getNgramCount(referenceIndex, order);
    // As in sacreBLEU, an order above the reference length does not count against the hypothesis.
    statistics[FIELDS_PER_ORDER * order] = referenceCount > 0 ? hypothesisCount : 0;
    statistics[FIELDS_PER_ORDER * order + 1] = referenceCount;
    statistics[FIELDS_PER_ORDER * order + 2] = matchCount;
  }
  return statistics;
}

/** sacreBLEU's chrF2 of a sentence or a corpus, 0 to 100. */
export function computeChrf(statistics: readonly number[]): number {
  let precision = 0;
  let recall = 0;
  let orderCount = 0;
  for (let offset = 0; offset < CHRF_STATISTIC_COUNT; offset += FIELDS_PER_ORDER) {
    if (statistics[offset] === 0) continue;
    precision += statistics[offset + 2]! / statistics[offset]!;
    recall += statistics[offset + 2]! / statistics[offset + 1]!;
    orderCount++;
  }
  if (precision === 0) return 0;
  // Keep sacreBLEU's order of operations, because rounding breaks ties between references.
  precision /= orderCount;
  recall /= orderCount;
  return 100 * (((1 + BETA_SQUARED) * precision * recall) / (BETA_SQUARED * precision + recall));
}
