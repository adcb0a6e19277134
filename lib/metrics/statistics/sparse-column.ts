const SAMPLE_ROW_COUNT = 128;

/** The number of resamples that {@link sumColumn} sums in one pass, with one accumulator each. */
export const RESAMPLES_PER_PASS = 8;

/**
 * A delta-encoded column of statistics: an earlier column, plus `offset`, plus sparse `residuals`
 * at `rows`. Most columns nearly equal another, because a text has one n-gram fewer at each order,
 * and the systems share their references.
 */
export interface SparseColumn {
  /** The index of the earlier column. Absent if `offset` alone predicts at least as many rows. */
  readonly baseIndex?: number;
  readonly offset: number;
  readonly rows: Int32Array;
  readonly residuals: Float64Array;
}

/** A column of integers, whose sum is exact in any order. */
type CountColumn = Int32Array;

/**
 * Encodes `columns[index]`. A floating-point column stays dense, so that its sums are always
 * rounded in the same order.
 */
export function encodeSparseColumn(
  columns: readonly (CountColumn | Float64Array)[],
  index: number,
): SparseColumn {
  const column = columns[index]!;
  const rows = new Int32Array(column.length);
  if (column instanceof Float64Array) {
    return { offset: 0, rows: rows.map((_, row) => row), residuals: column };
  }
  let best = { ...estimateOffset(column), baseIndex: undefined as number | undefined };
  columns.slice(0, index).forEach((baseColumn, baseIndex) => {
    const candidate = baseColumn instanceof Int32Array && estimateOffset(column, baseColumn);
    if (candidate && candidate.matchCount > best.matchCount) best = { ...candidate, baseIndex };
  });
  const { baseIndex, offset } = best;
  const baseColumn = baseIndex === undefined ? undefined : columns[baseIndex];
  const residuals = new Float64Array(column.length);
  let nonzeroCount = 0;
  for (let row = 0; row < column.length; row++) {
    rows[nonzeroCount] = row;
    residuals[nonzeroCount] = column[row]! - (baseColumn?.[row] ?? 0) - offset;
    if (residuals[nonzeroCount] !== 0) nonzeroCount++;
  }
  return {
    baseIndex,
    offset,
    rows: rows.slice(0, nonzeroCount),
    residuals: residuals.slice(0, nonzeroCount),
  };
}

/** Estimates the mode of `column - baseColumn` from a sample of rows, and counts its matches. */
function estimateOffset(
  column: CountColumn,
  baseColumn?: CountColumn,
): { offset: number; matchCount: number } {
  const stride = Math.ceil(column.length / SAMPLE_ROW_COUNT);
  const getDifference = (row: number): number => column[row]! - (baseColumn?.[row] ?? 0);
  // The Boyer-Moore vote finds the majority, if any. The encoding is exact for any other offset
  // too.
  let offset = 0;
  for (let row = 0, voteMargin = 0; row < column.length; row += stride) {
    if (voteMargin === 0) offset = getDifference(row);
    voteMargin += getDifference(row) === offset ? 1 : -1;
  }
  let matchCount = 0;
  for (let row = 0; row < column.length; row += stride)
    if (getDifference(row) === offset) matchCount++;
  return { offset, matchCount };
}

/**
 * Returns the column's sum over each resample of a pass. A resample has one index per row.
 * @param weights [rowCount, RESAMPLES_PER_PASS]: the multiplicity of each row in each resample.
 * @param previousSums The results of this function for the preceding columns.
 */
export function sumColumn(
  { baseIndex, offset, rows, residuals }: SparseColumn,
  weights: Int32Array,
  previousSums: readonly (readonly number[])[],
): number[] {
  let sum0 = 0;
  let sum1 = 0;
  let sum2 = 0;
  let sum3 = 0;
  let sum4 = 0;
  let sum5 = 0;
  let sum6 = 0;
  let sum7 = 0;
  for (let index = 0; index < rows.length; index++) {
    const value = residuals[index]!;
    const weightOffset = rows[index]! * RESAMPLES_PER_PASS;
    sum0 += value * weights[weightOffset]!;
    sum1 += value * weights[weightOffset + 1]!;
    sum2 += value * weights[weightOffset + 2]!;
    sum3 += value * weights[weightOffset + 3]!;
    sum4 += value * weights[weightOffset + 4]!;
    sum5 += value * weights[weightOffset + 5]!;
    sum6 += value * weights[weightOffset + 6]!;
    sum7 += value * weights[weightOffset + 7]!;
  }
  const offsetSum = (offset * weights.length) / RESAMPLES_PER_PASS;
  return [sum0, sum1, sum2, sum3, sum4, sum5, sum6, sum7].map(
    (sum, resampleIndex) =>
      sum + offsetSum + (baseIndex === undefined ? 0 : previousSums[baseIndex]![resampleIndex]!),
  );
}
