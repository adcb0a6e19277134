import { z } from 'zod';
import { BuntaiError } from '../../core/errors';
import type { CallOptions, FilterName } from '../../core/progress';
import type { Pair } from '../pair';

/** Returns the loss of each pair, in order. A higher loss means a less likely target. */
export type PairLoss = (pairs: readonly Pair[], options: CallOptions) => Promise<readonly number[]>;

/**
 * Selects the pairs to drop. No filter is enabled by default. Filters run in the order of these
 * properties, each on the output of the previous one. Lengths are in code points.
 */
export interface FilterOptions {
  /** Drops a pair that repeats an earlier one on both sides. */
  readonly dropDuplicates?: boolean;
  /** Drops a pair whose sides differ in length by more than this. Kyogoku's setting is 13. */
  readonly maxLengthDifference?: number;
  /**
   * Uses the smallest length difference limit that keeps at least this fraction of the pairs, up to
   * 1.
   */
  readonly keepShare?: number;
  /**
   * Drops a pair whose ratio of longer to shorter length exceeds this value, which is at least 1.
   */
  readonly maxLengthRatio?: number;
  /** Drops a pair whose chrF of source against target is below this value, from 0 to 100. */
  readonly minChrf?: number;
  /** Drops a pair whose `pairLoss` is above this. */
  readonly maxLoss?: number;
  /** Uses the smallest `pairLoss` limit that keeps at least this fraction of the pairs, up to 1. */
  readonly keepLossShare?: number;
  /** The loss function for `maxLoss` and `keepLossShare`, such as `lossOf(rewriter)`. */
  readonly pairLoss?: PairLoss;
}

const fractionSchema = z.number().gt(0).max(1).optional();

const filtersShape = {
  dropDuplicates: z.boolean().optional(),
  maxLengthDifference: z.int().min(0).optional(),
  keepShare: fractionSchema,
  maxLengthRatio: z.number().min(1).optional(),
  minChrf: z.number().min(0).max(100).optional(),
  maxLoss: z.number().optional(),
  keepLossShare: fractionSchema,
} satisfies Record<FilterName, z.ZodType>;

/** The Zod shape of {@link FilterOptions}, to spread into the options schema of a function. */
export const filterOptionsShape = {
  ...filtersShape,
  pairLoss: z
    .custom<PairLoss>(
      (value) => typeof value === 'function',
      'expected a function, such as lossOf(rewriter)',
    )
    .optional(),
};

/** Returns the enabled filters in execution order. */
export function getEnabledFilters(options: FilterOptions): FilterName[] {
  const names = Object.keys(filtersShape) as FilterName[];
  return names.filter((name) => options[name] !== undefined && options[name] !== false);
}

/** Whether an enabled filter requires `pairLoss`. */
export function hasLossFilter({ maxLoss, keepLossShare }: FilterOptions): boolean {
  return (maxLoss ?? keepLossShare) !== undefined;
}

/**
 * @throws {@link BuntaiError} `INVALID_OPTION` if only one of `pairLoss` and a loss filter is set.
 */
export function checkFilterOptions(functionName: string, options: FilterOptions): void {
  if (hasLossFilter(options) === (options.pairLoss !== undefined)) return;
  throw new BuntaiError(
    'INVALID_OPTION',
    `${functionName}: to filter by loss, pass both \`pairLoss\` and one of \`maxLoss\` and ` +
      '`keepLossShare`.',
  );
}
