import type { Pair } from '../../data/pair';
import { countLengths, type LengthCount, sumOverPairs } from './length-counts';
import { getLengthDifference, buildDifferencePlot, buildHistogramPlot } from './length-plots';
import { formatCount, type Section } from './section';

/** The options of {@link buildLengthsSection}. */
export interface LengthsOptions {
  /** Marks the pairs whose lengths differ by more than this many characters. Default: none. */
  readonly maxLengthDifference?: number;
  readonly signal?: AbortSignal;
}

/** Builds the length histogram and the length-difference plot of non-empty, unfiltered `pairs`. */
export async function buildLengthsSection(
  pairs: readonly Pair[],
  { maxLengthDifference: threshold, signal }: LengthsOptions = {},
): Promise<Section> {
  const counts = await countLengths(pairs, signal);
  const formatRange = (side: 'source' | 'target'): string => {
    const min = counts.reduce((minimum, lengths) => Math.min(minimum, lengths[side]), Infinity);
    const max = counts.reduce((maximum, lengths) => Math.max(maximum, lengths[side]), 0);
    const mean = sumOverPairs(counts, (lengths) => lengths[side]) / pairs.length;
    return `${min} to ${formatCount(max, 'character')} (mean ${mean.toFixed(1)})`;
  };
  const sentences = [
    `Sources have ${formatRange('source')}, and targets ${formatRange('target')}.`,
    ...(threshold === undefined ? [] : [formatDroppedPairs(counts, threshold, pairs.length)]),
    "A larger dot stands for more pairs. Far outliers are drawn at a plot's edge.",
  ];
  return {
    title: 'Lengths',
    note: sentences.join(' '),
    plots: [buildHistogramPlot(counts), buildDifferencePlot(counts, threshold)],
  };
}

function formatDroppedPairs(
  counts: readonly LengthCount[],
  threshold: number,
  pairCount: number,
): string {
  const droppedCount = sumOverPairs(counts, (lengths) =>
    Number(getLengthDifference(lengths) > threshold),
  );
  return (
    `A threshold of ${threshold} drops ${droppedCount.toLocaleString('en')} of ${formatCount(pairCount, 'pair')} ` +
    `(${((100 * droppedCount) / pairCount).toFixed(1)}%).`
  );
}
