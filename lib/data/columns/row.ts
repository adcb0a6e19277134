/** One record of a file. Only JSON has cells that are not strings. */
export interface Row {
  /** The 1-based line number on which the record starts. */
  readonly line: number;
  readonly cells: readonly unknown[];
}

/** Receives the records of a file, in order. */
export interface RowSink {
  /** The names of the columns, if the format gives them (JSON keys). Set before the first row. */
  names?: readonly string[];
  /** Whether cells are separated by a delimiter, so that an unquoted one in a text shifts them. */
  isDelimited?: boolean;
  add(row: Row): void;
}

/** The number of leading rows from which the delimiter, the header and the columns are detected. */
export const SAMPLE_ROWS = 200;

/** Whether a cell is absent or only white space. */
export function isBlank(cell: unknown): boolean {
  return typeof cell === 'string' ? !/\S/.test(cell) : cell === undefined || cell === null;
}

/** Returns the mode of `cellCounts`: the smallest on a tie, and 0 if it is empty. */
export function getModalColumnCount(cellCounts: readonly number[]): number {
  const countRows = (cellCount: number): number =>
    cellCounts.filter((otherCount) => otherCount === cellCount).length;
  return (
    [...new Set(cellCounts)].sort(
      (left, right) => countRows(right) - countRows(left) || left - right,
    )[0] ?? 0
  );
}
