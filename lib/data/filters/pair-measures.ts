import { CHRF_ORDER, computeChrf, computeChrfStatistics } from '../../metrics/chrf';
import { NgramCounter } from '../../metrics/statistics/ngrams';
import { getNonWhitespaceCodePoints } from '../../metrics/whitespace';
import { countCodePoints } from '../../text/code-points';
import type { Pair } from '../pair';

/** Returns the absolute difference of the two lengths, in code points. */
export function computeLengthDifference({ source, target }: Pair): number {
  return Math.abs(countCodePoints(source) - countCodePoints(target));
}

/**
 * Returns the longer length over the shorter, in code points. `Infinity` if exactly one side is
 * empty.
 */
export function computeLengthRatio({ source, target }: Pair): number {
  const [sourceLength, targetLength] = [countCodePoints(source), countCodePoints(target)];
  return sourceLength === targetLength
    ? 1
    : Math.max(sourceLength, targetLength) / Math.min(sourceLength, targetLength);
}

/**
 * Creates a function that returns the chrF of a pair's source against its target, from 0 to 100.
 */
export function createChrfMeasure(): (pair: Pair) => number {
  const characterNgrams = new NgramCounter(CHRF_ORDER);
  return ({ source, target }) => {
    characterNgrams.count([source, target].map(getNonWhitespaceCodePoints));
    return computeChrf(computeChrfStatistics(characterNgrams, 0, [1]));
  };
}
