import { countCodePoints } from '../text/code-points';
import { getPairKey, type Pair } from './pair';

/** Length statistics of the sources or of the targets, in code points. */
export interface LengthStatistics {
  readonly min: number;
  readonly median: number;
  readonly mean: number;
  readonly max: number;
}

/** Summary statistics of a corpus. */
export interface PairStatistics {
  readonly pairs: number;
  readonly distinctSources: number;
  /** The number of pairs that repeat an earlier pair on both sides. */
  readonly duplicates: number;
  /** The number of pairs whose target equals their source. */
  readonly unchanged: number;
  readonly withEnglish: number;
  readonly sourceLength: LengthStatistics;
  readonly targetLength: LengthStatistics;
}

/** Computes the statistics of `pairs`, which must not be empty. */
export function describePairs(pairs: readonly Pair[]): PairStatistics {
  const distinctPairs = new Set(pairs.map(getPairKey));
  return {
    pairs: pairs.length,
    distinctSources: new Set(pairs.map(({ source }) => source)).size,
    duplicates: pairs.length - distinctPairs.size,
    unchanged: pairs.filter(({ source, target }) => source === target).length,
    withEnglish: pairs.filter(({ english }) => english !== undefined).length,
    sourceLength: computeLengthStatistics(pairs.map(({ source }) => source)),
    targetLength: computeLengthStatistics(pairs.map(({ target }) => target)),
  };
}

function computeLengthStatistics(texts: readonly string[]): LengthStatistics {
  const lengths = Uint32Array.from(texts, countCodePoints).sort();
  const lastIndex = lengths.length - 1;
  return {
    min: lengths[0]!,
    median: (lengths[Math.floor(lastIndex / 2)]! + lengths[Math.ceil(lastIndex / 2)]!) / 2,
    mean: lengths.reduce((sum, length) => sum + length, 0) / lengths.length,
    max: lengths[lastIndex]!,
  };
}
