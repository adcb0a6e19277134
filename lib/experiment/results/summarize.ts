import type { MeteorSpread } from '../../metrics/score';
import { type ByMetric, mapMetrics } from '../../metrics/statistics/statistics-table';
import { sum } from '../../core/math';
import type { ScoreRange } from '../../report/types';
import { type Condition, formatCondition } from '../config/cells';
import type { CellResult } from './results';

/** The results of one recipe on one condition, aggregated over the seeds. */
export interface Summary extends Condition {
  readonly recipe: string;
  readonly runs: number;
  /** The mean number of training pairs, after augmentation and filtering. */
  readonly trainPairs: number;
  readonly scores: ByMetric<ScoreRange>;
  /** The distribution of sentence-level METEOR. Each statistic is averaged over the runs. */
  readonly meteorSpread: MeteorSpread;
  readonly copy: ByMetric<number>;
  /**
   * The change in percent from the recipe's `baseline` on the same pairs, over their common seeds.
   */
  readonly change?: ByMetric<number | undefined>;
}

const computeMean = <T>(items: readonly T[], getValue: (item: T) => number): number =>
  sum(items.map(getValue)) / items.length;

/** Aggregates `cells` by condition and recipe, in order of first occurrence. */
export function summarizeCells(cells: readonly CellResult[]): Summary[] {
  const groups = new Map<string, CellResult[]>();
  const getGroupKey = (condition: Condition, recipe?: string): string =>
    JSON.stringify([formatCondition(condition), recipe]);
  for (const cell of cells) {
    const key = getGroupKey(cell, cell.recipe);
    groups.set(key, [...(groups.get(key) ?? []), cell]);
  }
  return [...groups.values()].map((runs) => {
    const firstRun = runs[0]!;
    const { pairs, pairing, extra, augment, filter, recipe, settings } = firstRun;
    const baselineRuns =
      groups.get(getGroupKey(firstRun, settings.baseline)) ??
      groups.get(getGroupKey({ ...firstRun, extra: 0 }, settings.baseline));
    const averageSpreadField = (name: keyof MeteorSpread): number =>
      computeMean(runs, ({ scores }) => scores.meteorSpread[name]);
    return {
      ...{ pairs, pairing, extra, augment, filter, recipe },
      runs: runs.length,
      trainPairs: computeMean(runs, ({ data }) => data.train!.count),
      scores: mapMetrics((metric) => {
        const values = runs.map(({ scores }) => scores[metric]);
        return {
          mean: sum(values) / values.length,
          min: Math.min(...values),
          max: Math.max(...values),
        };
      }),
      meteorSpread: {
        minimum: averageSpreadField('minimum'),
        maximum: averageSpreadField('maximum'),
        mean: averageSpreadField('mean'),
        deviation: averageSpreadField('deviation'),
      },
      copy: mapMetrics((metric) => firstRun.copy[metric]),
      change: baselineRuns && computePercentChange(runs, baselineRuns),
    };
  });
}

function computePercentChange(
  runs: readonly CellResult[],
  baselineRuns: readonly CellResult[],
): Summary['change'] {
  const selectCommonSeeds = (
    ownRuns: readonly CellResult[],
    otherRuns: readonly CellResult[],
  ): CellResult[] => ownRuns.filter(({ seed }) => otherRuns.some((other) => other.seed === seed));
  const [pairedRuns, pairedBaselineRuns] = [
    selectCommonSeeds(runs, baselineRuns),
    selectCommonSeeds(baselineRuns, runs),
  ];
  return mapMetrics((metric) => {
    const computeMeanScore = (cells: readonly CellResult[]): number =>
      computeMean(cells, ({ scores }) => scores[metric]);
    const change = 100 * (computeMeanScore(pairedRuns) / computeMeanScore(pairedBaselineRuns) - 1);
    return Number.isFinite(change) ? change : undefined;
  });
}
