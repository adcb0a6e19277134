/** A ragged batch of token sequences, concatenated without padding: the addons' token format. */
export interface Sequences {
  /** Integers per token: 1 for a plain id, more where a token carries features. */
  readonly columnCount: number;
  /** Shape: `[tokenCount, columnCount]`. */
  readonly values: Int32Array;
  /** Sequence `i` is the token range [`offsets[i]`, `offsets[i + 1]`). */
  readonly offsets: Int32Array;
}

/** Tokenized pairs. Every source and every target ends with the EOS token. */
export interface EncodedPairs {
  readonly sources: Sequences;
  readonly targets: Sequences;
}

/** The inputs of the cycle-consistency loss. `native/core/cycle.h` describes the layout. */
export interface CycleBatch {
  /** The original sentences as sources, and the first model's outputs as targets. */
  readonly forward: EncodedPairs;
  /** Those outputs encoded as the second model's sources, and the original sentences as targets. */
  readonly backward: EncodedPairs;
  /** For each target token of `forward`, the aligned token of `backward.sources`. */
  readonly alignments: Sequences;
  /** Maps the first model's target ids to the second model's source ids. Default: the identity. */
  readonly idMap?: Int32Array;
}

/** Returns a view of the values of sequence `index`. */
export function getSequence(
  { columnCount, values, offsets }: Sequences,
  index: number,
): Int32Array {
  return values.subarray(offsets[index]! * columnCount, offsets[index + 1]! * columnCount);
}

/** Packs `sequences`, which have `columnCount` values per token, into a ragged batch. */
export function joinSequences(sequences: readonly ArrayLike<number>[], columnCount = 1): Sequences {
  const offsets = new Int32Array(sequences.length + 1);
  sequences.forEach(
    ({ length }, index) => (offsets[index + 1] = offsets[index]! + length / columnCount),
  );
  const values = new Int32Array(offsets.at(-1)! * columnCount);
  sequences.forEach((sequence, index) => values.set(sequence, offsets[index]! * columnCount));
  return { columnCount, values, offsets };
}

/** Concatenates `batches` in order. `batches` must not be empty. */
export function concatSequences(batches: readonly Sequences[]): Sequences {
  if (batches.length === 1) return batches[0]!;
  const rows = batches.flatMap((batch) =>
    Array.from({ length: batch.offsets.length - 1 }, (_, index) => getSequence(batch, index)),
  );
  return joinSequences(rows, batches[0]!.columnCount);
}

/** Copies each sequence to a separate array. */
export function splitSequences(sequences: Sequences): number[][] {
  const length = sequences.offsets.length - 1;
  return Array.from({ length }, (_, index) => Array.from(getSequence(sequences, index)));
}
