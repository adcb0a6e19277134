import type { DefectKind } from '../../core/progress';

/** A table with a larger fraction of defective rows is rejected. */
export const MAX_DROPPED_FRACTION = 0.1;

/** One defect, in one row or in a range of rows. */
export interface Finding {
  readonly kind: DefectKind;
  /** The indices of the defective pairs, ascending. */
  readonly indices: readonly number[];
  /** The estimated fraction of rows with this defect, if `indices` has only the certain ones. */
  readonly estimatedFraction?: number;
  /** The defect of the pair at `index`, as a clause. `getLine` maps an index to its line number. */
  readonly describe: (index: number, getLine: (index: number) => number) => string;
}

/** A computation that yields periodically, so that the caller can yield to the event loop. */
export type Incremental<Result> = Generator<void, Result>;

/** Returns the integers in [`start`, `end`). */
export function createRange(start: number, end: number): number[] {
  const range: number[] = [];
  for (let index = start; index < end; index++) range.push(index);
  return range;
}

/**
 * Finds the disjoint index ranges whose `votes` sum to at least `minSum`. A range ends at its
 * maximum prefix sum, once the running sum has reached zero or fallen by `minSum` (X-drop).
 */
export function* findSegments(votes: Float32Array, minSum: number): Incremental<number[][]> {
  const segments: number[][] = [];
  for (let start = 0; start < votes.length;) {
    let [sum, maxSum, end] = [0, 0, start + 1];
    for (let index = start; index < votes.length; index++) {
      sum += votes[index]!;
      if (sum > maxSum) [maxSum, end] = [sum, index + 1];
      if (index % 1024 === 0) yield;
      if (sum <= 0 || sum < maxSum - minSum) break;
    }
    if (maxSum >= minSum) segments.push(createRange(start, end));
    start = end;
  }
  return segments;
}
