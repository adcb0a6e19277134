import { z } from 'zod';
import { callOptionsShape, parseOptions } from '../../core/options';
import { forEachYielding } from '../../core/iteration';
import { type CallOptions, type FilterName, reportProgress } from '../../core/progress';
import {
  checkFilterOptions,
  type FilterOptions,
  filterOptionsShape,
  getEnabledFilters,
} from './filter-options';
import { FilterFactory } from './filter-factory';
import { checkPairs, type Pair } from '../pair';

/** A pair that a filter dropped. */
export interface DroppedPair {
  /** The 0-based index in the input. */
  readonly index: number;
  readonly pair: Pair;
  /** The first filter that rejected the pair. */
  readonly filter: FilterName;
  /** Human-readable, such as `its length difference is 15, above 13`. */
  readonly reason: string;
}

/** The pairs that the filters dropped, with counts and thresholds. */
export interface FilterReport {
  /** In the order of the input. */
  readonly dropped: DroppedPair[];
  /** The number of pairs that each enabled filter dropped. */
  readonly counts: Partial<Record<FilterName, number>>;
  /**
   * The limits that `keepShare` and `keepLossShare` resolved to. Absent if a filter had no input.
   */
  readonly thresholds: { readonly keepShare?: number; readonly keepLossShare?: number };
}

/** The result of {@link filterPairs}. */
export interface Filtered extends FilterReport {
  /** In the order of the input. */
  readonly kept: Pair[];
}

const optionsSchema = z.strictObject({ ...filterOptionsShape, ...callOptionsShape });

/**
 * Drops pairs that are likely to be noise. Split first, and filter only the training set: filtering
 * test pairs inflates the scores.
 * @throws {@link BuntaiError} `INVALID_OPTION`, or `CALLBACK_FAILED` if `pairLoss` fails.
 * @example
 * const { kept, dropped, counts } = await filterPairs(examples, { maxLengthDifference: 13 });
 * counts; // { maxLengthDifference: 1 }
 * dropped[0].reason; // 'its length difference is 15, above 13'
 */
export async function filterPairs(
  pairs: readonly Pair[],
  options: FilterOptions & CallOptions = {},
): Promise<Filtered> {
  const parsedOptions = parseOptions('filterPairs', optionsSchema, options);
  checkFilterOptions('filterPairs', parsedOptions);
  return applyFilters(checkPairs('pairs', pairs).slice(), parsedOptions);
}

/**
 * Like {@link filterPairs}, with validated options. A repeat of one of `existingPairs` is also a
 * duplicate.
 */
export async function applyFilters(
  pairs: readonly Pair[],
  options: FilterOptions & CallOptions,
  existingPairs: readonly Pair[] = [],
): Promise<Filtered> {
  const { signal } = options;
  const factory = new FilterFactory(options, existingPairs);
  const droppedByIndex = new Array<DroppedPair | undefined>(pairs.length).fill(undefined);
  const counts: FilterReport['counts'] = {};
  const thresholds: FilterReport['counts'] = {};
  let kept = pairs.slice();
  for (const filter of getEnabledFilters(options)) {
    const total = kept.length;
    const { getDropReason, threshold } = await factory.createFilter(filter, kept);
    kept = [];
    const applyFilter = (pair: Pair, index: number): void => {
      if (droppedByIndex[index]) return;
      const reason = getDropReason(pair);
      if (reason === undefined) kept.push(pair);
      else droppedByIndex[index] = { index, pair, filter, reason };
    };
    await forEachYielding(pairs, applyFilter, signal);
    const dropped = (counts[filter] = total - kept.length);
    if (threshold !== undefined) thresholds[filter] = threshold;
    reportProgress(options, { type: 'filter', filter, dropped, total, threshold });
  }
  const dropped: DroppedPair[] = [];
  await forEachYielding(
    droppedByIndex,
    (droppedPair) => droppedPair && dropped.push(droppedPair),
    signal,
  );
  return { kept, dropped, counts, thresholds };
}
