import type { TokenInterner } from './statistics/token-interner';
import { sum } from '../core/math';

const ALPHA = 0.9;
const BETA = 3;
const GAMMA = 0.5;
const NO_MATCH = -1;

/** The distribution of the sentence-level METEOR scores, each 0 to 1. */
export interface MeteorSpread {
  readonly minimum: number;
  readonly maximum: number;
  readonly mean: number;
  /** The population standard deviation. */
  readonly deviation: number;
}

/** NLTK's `meteor_score` without its WordNet stage. Its buffers are reused across sentences. */
export class MeteorScorer {
  /** By word ID: the last unmatched position in the reference. All `NO_MATCH` between stages. */
  private readonly lastPositions: number[] = [];
  /** By reference position: the previous unmatched position of the same word. */
  private readonly previousPositions: number[] = [];

  /** Returns the score against the best reference. Texts are `interner` IDs of lowercase words. */
  score(
    hypothesis: readonly number[],
    references: readonly (readonly number[])[],
    interner: TokenInterner,
  ): number {
    const getStemIds = (words: readonly number[]): number[] =>
      words.map((id) => interner.getStemId(id));
    const hasSuffix = (id: number): boolean => interner.getStemId(id) !== id;
    let bestScore = 0;
    for (const reference of references) {
      // For each hypothesis position, the aligned reference position or NO_MATCH.
      const alignment = hypothesis.map(() => NO_MATCH);
      const isMatched = reference.map(() => false);
      this.alignWords(hypothesis, reference, alignment, isMatched);
      if (hypothesis.some(hasSuffix) || reference.some(hasSuffix)) {
        this.alignWords(getStemIds(hypothesis), getStemIds(reference), alignment, isMatched);
      }
      bestScore = Math.max(bestScore, scoreAlignment(alignment, reference.length));
    }
    return bestScore;
  }

  /** Aligns equal words that are still unmatched, updating `alignment` and `isMatched`. */
  private alignWords(
    hypothesis: readonly number[],
    reference: readonly number[],
    alignment: number[],
    isMatched: boolean[],
  ): void {
    const { lastPositions, previousPositions } = this;
    for (let position = 0; position < reference.length; position++) {
      const word = reference[position]!;
      while (lastPositions.length <= word) lastPositions.push(NO_MATCH);
      previousPositions[position] = lastPositions[word]!;
      if (!isMatched[position]) lastPositions[word] = position;
    }
    // NLTK aligns greedily from the end, which does not always minimize the chunk count.
    for (let position = hypothesis.length - 1; position >= 0; position--) {
      const word = hypothesis[position]!;
      const alignedPosition = word < lastPositions.length ? lastPositions[word]! : NO_MATCH;
      if (alignedPosition === NO_MATCH || alignment[position] !== NO_MATCH) continue;
      alignment[position] = alignedPosition;
      isMatched[alignedPosition] = true;
      lastPositions[word] = previousPositions[alignedPosition]!;
    }
    for (let position = 0; position < reference.length; position++)
      lastPositions[reference[position]!] = NO_MATCH;
  }
}

function scoreAlignment(alignment: readonly number[], referenceLength: number): number {
  let matchCount = 0;
  let chunkCount = 0;
  let previousPosition = NO_MATCH;
  for (const alignedPosition of alignment) {
    if (alignedPosition !== NO_MATCH) {
      matchCount++;
      if (previousPosition === NO_MATCH || alignedPosition !== previousPosition + 1) chunkCount++;
    }
    previousPosition = alignedPosition;
  }
  if (matchCount === 0) return 0;
  const precision = matchCount / alignment.length;
  const recall = matchCount / referenceLength;
  const fMean = (precision * recall) / (ALPHA * precision + (1 - ALPHA) * recall);
  return fMean * (1 - GAMMA * (chunkCount / matchCount) ** BETA);
}

/** Summarizes non-empty sentence-level `scores`. Corpus METEOR is their mean. */
export function computeMeteorSpread(scores: readonly number[]): MeteorSpread {
  const mean = sum(scores) / scores.length;
  let minimum = Infinity;
  let maximum = -Infinity;
  let squaredDeviationSum = 0;
  for (let index = 0; index < scores.length; index++) {
    const score = scores[index]!;
    minimum = Math.min(minimum, score);
    maximum = Math.max(maximum, score);
    squaredDeviationSum += (score - mean) ** 2;
  }
  return { minimum, maximum, mean, deviation: Math.sqrt(squaredDeviationSum / scores.length) };
}
