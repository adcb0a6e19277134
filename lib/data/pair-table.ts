import type { Pair } from './pair';

/** The column that one side of the pairs was read from. */
export interface ChosenColumn {
  /** 1-based column number. */
  readonly number: number;
  /** Its header or JSON key, if it has one. */
  readonly name?: string;
}

/** The pairs of a file, with their positions in it. */
export interface PairTable {
  readonly pairs: Pair[];
  /** The 1-based line number on which each pair starts. */
  readonly lineNumbers: number[];
  /** Absent for line-aligned files. */
  columns?: Readonly<Record<'source' | 'target', ChosenColumn>>;
}
