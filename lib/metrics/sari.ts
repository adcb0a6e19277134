import type { NgramCounter } from './statistics/ngrams';
import { zeros } from '../core/math';

/** The longest n-gram that SARI counts. */
export const SARI_ORDER = 4;

// Each operation and order stores the two terms of its F1: the count on which the hypothesis and
// the references agree, and the sum of their counts.
const FIELDS_PER_ORDER = 2;
const ADD_OFFSET = 0;
const KEEP_OFFSET = FIELDS_PER_ORDER * SARI_ORDER;
const DELETE_OFFSET = 2 * KEEP_OFFSET;

/** The length of one sentence's statistics vector. */
export const SARI_STATISTIC_COUNT = 3 * KEEP_OFFSET;

/** The F1 of each edit operation against the references, 0 to 100. SARI is their mean. */
export interface SariParts {
  readonly add: number;
  readonly keep: number;
  readonly delete: number;
}

/**
 * Returns one sentence's sufficient statistics, which sum to those of a corpus. The indices refer
 * to the lowercased texts that `wordNgrams` counted.
 */
export function computeSariStatistics(
  wordNgrams: NgramCounter,
  sourceIndex: number,
  hypothesisIndex: number,
  referenceIndices: readonly number[],
): number[] {
  const { counts, idLimit } = wordNgrams;
  const statistics = zeros(SARI_STATISTIC_COUNT);
  const accumulate = (offset: number, predicted: number, expected: number): void => {
    statistics[offset]! += Math.min(predicted, expected);
    statistics[offset + 1]! += predicted + expected;
  };
  for (let order = 0; order < SARI_ORDER; order++) {
    const sourceOffset = wordNgrams.getRowOffset(sourceIndex, order);
    const hypothesisOffset = wordNgrams.getRowOffset(hypothesisIndex, order);
    const offset = FIELDS_PER_ORDER * order;
    for (let id = 0; id < idLimit; id++) {
      // Reference counts are summed, so the other counts are multiplied by the number of
      // references.
      const sourceCount = referenceIndices.length * counts[sourceOffset + id]!;
      const hypothesisCount = referenceIndices.length * counts[hypothesisOffset + id]!;
      let referenceCount = 0;
      for (let index = 0; index < referenceIndices.length; index++) {
        referenceCount += counts[wordNgrams.getRowOffset(referenceIndices[index]!, order) + id]!;
      }
      if (sourceCount === 0) {
        accumulate(ADD_OFFSET + offset, Math.min(1, hypothesisCount), Math.min(1, referenceCount));
      } else {
        const predictedKeepCount = Math.min(sourceCount, hypothesisCount);
        const expectedKeepCount = Math.min(sourceCount, referenceCount);
        accumulate(KEEP_OFFSET + offset, predictedKeepCount, expectedKeepCount);
        accumulate(
          DELETE_OFFSET + offset,
          sourceCount - predictedKeepCount,
          sourceCount - expectedKeepCount,
        );
      }
    }
  }
  return statistics;
}

/** Each operation's mean F1 over the orders. An order with no agreement counts as 0. */
export function computeSariParts(statistics: readonly number[]): SariParts {
  const computeMeanF1 = (operationOffset: number): number => {
    let total = 0;
    for (
      let offset = operationOffset;
      offset < operationOffset + FIELDS_PER_ORDER * SARI_ORDER;
      offset += FIELDS_PER_ORDER
    ) {
      if (statistics[offset]! > 0) total += (2 * statistics[offset]!) / statistics[offset + 1]!;
    }
    return (100 * total) / SARI_ORDER;
  };
  return {
    add: computeMeanF1(ADD_OFFSET),
    keep: computeMeanF1(KEEP_OFFSET),
    delete: computeMeanF1(DELETE_OFFSET),
  };
}

/** SARI as EASSE's `corpus_sari` defines it, 0 to 100. */
export function computeSari(statistics: readonly number[]): number {
  const parts = computeSariParts(statistics);
  return (parts.add + parts.keep + parts.delete) / 3;
}
