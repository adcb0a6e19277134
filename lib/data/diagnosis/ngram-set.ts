import { MAX_SIDE_LENGTH } from '../sentence-pairs';

// A global is slow to look up in a `vm` context, and this one is called for every character.
const { imul } = Math;

const HASH_BITS = 20;

/** Every hash of an n-gram is below this. */
export const HASH_COUNT = 2 ** HASH_BITS;

/**
 * The distinct character unigrams and bigrams of a text's first `MAX_SIDE_LENGTH` code units, as
 * hashes. One instance is reused for many texts, so that a pass over a table allocates little.
 */
export class NgramSet {
  private readonly buffer = new Int32Array(2 * MAX_SIDE_LENGTH + 1);
  /** A hash is in the set if its entry equals `generation`. */
  private readonly generations = new Int32Array(HASH_COUNT);
  private generation = 0;

  /** Replaces the contents. The returned hashes are valid until the next call. */
  load(text: string): Int32Array {
    const { buffer, generations } = this;
    const generation = ++this.generation;
    const length = Math.min(text.length, MAX_SIDE_LENGTH);
    let size = 0;
    // The code unit 0 marks the start and the end of the text.
    for (let index = 0, previousCodeUnit = 0; index <= length; index++) {
      const codeUnit = index < length ? text.charCodeAt(index) : 0;
      const bigram = hashBigram(previousCodeUnit, codeUnit);
      if (generations[bigram] !== generation) generations[(buffer[size++] = bigram)] = generation;
      if (codeUnit > 0 && generations[codeUnit] !== generation)
        generations[(buffer[size++] = codeUnit)] = generation;
      previousCodeUnit = codeUnit;
    }
    return buffer.subarray(0, size);
  }

  has(hash: number): boolean {
    return this.generations[hash] === this.generation;
  }
}

/** A unigram's hash is its code unit, and a bigram's is at least this. */
export const UNIGRAM_COUNT = 2 ** 16;

function hashBigram(first: number, second: number): number {
  const mixed = imul((first << 16) | second, 0x9e3779b1);
  return UNIGRAM_COUNT + (((mixed ^ (mixed >>> 15)) >>> 1) % (HASH_COUNT - UNIGRAM_COUNT));
}
