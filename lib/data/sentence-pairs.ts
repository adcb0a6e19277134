import { splitSentences } from '../text/sentences';
import type { Pair } from './pair';

/**
 * The maximum length of a side that is passed to a model. Alignment and attention are quadratic in
 * it.
 */
export const MAX_SIDE_LENGTH = 1000;

const MAX_DOCUMENT_LENGTH = 100_000;

/**
 * Splits a pair of paragraphs into sentence pairs. Returns `[pair]` if the sentence counts differ
 * or a side exceeds `MAX_DOCUMENT_LENGTH`.
 */
export function splitIntoSentencePairs(pair: Pair): Pair[] {
  if (getLongerSideLength(pair) > MAX_DOCUMENT_LENGTH) return [pair];
  const sources = splitSentences(pair.source);
  const targets = splitSentences(pair.target);
  if (sources.length !== targets.length) return [pair];
  return sources.map((source, index) => ({ source, target: targets[index]! }));
}

/** Returns the length of the longer side, in UTF-16 code units. */
export function getLongerSideLength({ source, target }: Pair): number {
  return Math.max(source.length, target.length);
}
