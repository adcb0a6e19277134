import { forEachYielding } from '../../core/iteration';
import { countCodePoints } from '../../text/code-points';
import type { Pair } from '../../data/pair';

/** The number of pairs with these source and target lengths, in code points. */
export interface LengthCount {
  readonly source: number;
  readonly target: number;
  count: number;
}

const AXIS_QUANTILE = 0.99;

/**
 * Counts pairs by (source length, target length). The result is small even for millions of pairs.
 */
export async function countLengths(
  pairs: readonly Pair[],
  signal?: AbortSignal,
): Promise<LengthCount[]> {
  const bySource = new Map<number, Map<number, LengthCount>>();
  const counts: LengthCount[] = [];
  const countPair = (pair: Pair): void => {
    const [source, target] = [countCodePoints(pair.source), countCodePoints(pair.target)];
    const byTarget = bySource.get(source) ?? new Map<number, LengthCount>();
    if (byTarget.size === 0) bySource.set(source, byTarget);
    const entry = byTarget.get(target) ?? { source, target, count: 0 };
    if (entry.count++ > 0) return;
    byTarget.set(target, entry);
    counts.push(entry);
  };
  await forEachYielding(pairs, countPair, signal);
  return counts;
}

/** Sums `getValue` over all pairs, weighting each entry by its `count`. */
export function sumOverPairs(
  counts: readonly LengthCount[],
  getValue: (lengths: LengthCount) => number,
): number {
  return counts.reduce((sum, lengths) => sum + lengths.count * getValue(lengths), 0);
}

/**
 * Returns the maximum of `getValue`, capped at 3 times its 99th percentile (or at 10, if greater),
 * so that outliers do not compress the rest of the plot.
 */
export function getAxisLimit(
  counts: readonly LengthCount[],
  getValue: (lengths: LengthCount) => number,
): number {
  const pairCountsByValue = new Map<number, number>();
  for (const lengths of counts) {
    pairCountsByValue.set(
      getValue(lengths),
      (pairCountsByValue.get(getValue(lengths)) ?? 0) + lengths.count,
    );
  }
  const values = Float64Array.from(pairCountsByValue.keys()).sort();
  let remainingCount = AXIS_QUANTILE * sumOverPairs(counts, () => 1);
  const quantile =
    values.find((value) => (remainingCount -= pairCountsByValue.get(value)!) <= 0) ?? 0;
  return Math.min(values.at(-1) ?? 0, Math.max(3 * quantile, 10));
}
