import { BuntaiError, getErrorMessage } from '../../core/errors';
import { formatValue } from '../../core/options';
import { forEachYielding } from '../../core/iteration';
import { type CallOptions, type FilterName, throwIfAborted } from '../../core/progress';
import type { FilterOptions } from './filter-options';
import { getPairKey, type Pair } from '../pair';
import { createChrfMeasure, computeLengthDifference, computeLengthRatio } from './pair-measures';

/** A filter that is configured for its input pairs. */
export interface PairFilter {
  /**
   * Returns `undefined` to keep `pair`. It may be stateful: call it once for each pair, in order.
   */
  readonly getDropReason: (pair: Pair) => string | undefined;
  /** The limit that `keepShare` or `keepLossShare` resolved to. */
  readonly threshold?: number;
}

type Measure = (pair: Pair) => number;

/** Creates the filters of one call, and caches the losses between them. */
export class FilterFactory {
  private losses: Map<Pair, number> | undefined;

  /** A repeat of one of `existingPairs` also counts as a duplicate. */
  constructor(
    private readonly options: FilterOptions & CallOptions,
    private readonly existingPairs: readonly Pair[],
  ) {}

  /** Creates the enabled filter `filter` for its input `pairs`. */
  async createFilter(filter: FilterName, pairs: readonly Pair[]): Promise<PairFilter> {
    const value = Number(this.options[filter]);
    switch (filter) {
      case 'dropDuplicates':
        return this.createDuplicateFilter();
      case 'maxLengthDifference':
        return createMaxFilter(value, 'length difference', computeLengthDifference);
      case 'keepShare':
        return this.createQuantileFilter(
          value,
          'length difference',
          computeLengthDifference,
          pairs,
        );
      case 'maxLengthRatio':
        return createMaxFilter(value, 'length ratio', computeLengthRatio);
      case 'minChrf':
        return createMinFilter(value, 'chrF', createChrfMeasure());
      case 'maxLoss':
        return createMaxFilter(value, 'loss', await this.createLossMeasure(pairs));
      case 'keepLossShare':
        return this.createQuantileFilter(value, 'loss', await this.createLossMeasure(pairs), pairs);
    }
  }

  private async createDuplicateFilter(): Promise<PairFilter> {
    const seenKeys = new Set<string>();
    await forEachYielding(
      this.existingPairs,
      (pair) => seenKeys.add(getPairKey(pair)),
      this.options.signal,
    );
    const isNew = (pair: Pair): boolean => seenKeys.size < seenKeys.add(getPairKey(pair)).size;
    return { getDropReason: (pair) => (isNew(pair) ? undefined : 'it repeats an earlier pair') };
  }

  /** Ties at the threshold are all kept, so the kept fraction may exceed `keptFraction`. */
  private async createQuantileFilter(
    keptFraction: number,
    measureName: string,
    measure: Measure,
    pairs: readonly Pair[],
  ): Promise<PairFilter> {
    const counts = new Map<number, number>();
    const countValue = (value: number): unknown => counts.set(value, (counts.get(value) ?? 0) + 1);
    await forEachYielding(pairs, (pair) => countValue(measure(pair)), this.options.signal);
    let keptCount = 0;
    const threshold = Float64Array.from(counts.keys())
      .sort()
      .find((value) => (keptCount += counts.get(value)!) / pairs.length >= keptFraction);
    return { ...createMaxFilter(threshold ?? Infinity, measureName, measure), threshold };
  }

  /** Calls `pairLoss` once, because a later filter's input is a subset of an earlier one's. */
  private async createLossMeasure(pairs: readonly Pair[]): Promise<Measure> {
    if (!this.losses) {
      const values = pairs.length > 0 ? await computeLosses(pairs, this.options) : [];
      const losses = (this.losses = new Map());
      await forEachYielding(
        pairs,
        (pair, index) => losses.set(pair, values[index]),
        this.options.signal,
      );
    }
    return (pair) => this.losses!.get(pair)!;
  }
}

async function computeLosses(
  pairs: readonly Pair[],
  { pairLoss, signal, onProgress }: FilterOptions & CallOptions,
): Promise<readonly number[]> {
  let losses: unknown;
  try {
    losses = await pairLoss!(pairs.slice(), { signal, onProgress });
  } catch (cause) {
    throwIfAborted(signal);
    if (cause instanceof BuntaiError) throw cause;
    throw new BuntaiError('CALLBACK_FAILED', `pairLoss threw: ${getErrorMessage(cause)}`, {
      cause,
    });
  }
  const isNumber = (loss: unknown): loss is number => typeof loss === 'number' && !isNaN(loss);
  if (Array.isArray(losses) && losses.length === pairs.length && losses.every(isNumber)) {
    return losses;
  }
  throw new BuntaiError(
    'CALLBACK_FAILED',
    `pairLoss must return an array with a number for each of ${pairs.length} pairs, ` +
      `not ${formatValue(losses)}.`,
  );
}

function createMaxFilter(limit: number, measureName: string, measure: Measure): PairFilter {
  return {
    getDropReason(pair) {
      const value = measure(pair);
      return value > limit ? formatReason(measureName, value, 'above', limit) : undefined;
    },
  };
}

function createMinFilter(limit: number, measureName: string, measure: Measure): PairFilter {
  return {
    getDropReason(pair) {
      const value = measure(pair);
      return value < limit ? formatReason(measureName, value, 'below', limit) : undefined;
    },
  };
}

function formatReason(
  measureName: string,
  value: number,
  comparison: string,
  limit: number,
): string {
  const roundValue = (number: number): number => Math.round(number * 1000) / 1000;
  return `its ${measureName} is ${roundValue(value)}, ${comparison} ${roundValue(limit)}`;
}
