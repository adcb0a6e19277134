import { HASH_COUNT, NgramSet } from './ngram-set';
import type { Similarity } from './similarity';

// A longer posting list would belong to an n-gram that is too common to identify a row.
const MAX_POSTINGS = 8;
const MAX_CANDIDATES = 3;

/** An inverted index from n-grams to targets. Its size and the cost of a query are bounded. */
export class TargetIndex {
  /** `MAX_POSTINGS` slots for each n-gram that occurs, so a small table allocates little. */
  private postings = new Int32Array(1024 * MAX_POSTINGS);
  private postingsLength = 0;
  /** By hash: the first slot in `postings`, and the number of slots in use. */
  private readonly offsets = new Int32Array(HASH_COUNT);
  private readonly counts = new Uint8Array(HASH_COUNT);
  private readonly ngrams = new NgramSet();
  /** By pair index. All zero between queries. */
  private readonly votes: Float32Array;

  constructor(private readonly similarity: Similarity) {
    this.votes = new Float32Array(similarity.pairs.length);
  }

  addTarget(index: number): void {
    const { counts, offsets } = this;
    for (const hash of this.ngrams.load(this.similarity.pairs[index]!.target)) {
      if (counts[hash] === 0) offsets[hash] = this.allocateSlots();
      if (counts[hash]! < MAX_POSTINGS) this.postings[offsets[hash]! + counts[hash]!++] = index;
    }
  }

  /**
   * Returns the other pairs whose targets share the most rare n-grams with the source at `index`.
   */
  findCandidates(index: number): number[] {
    const { counts, offsets, postings, votes, similarity } = this;
    const votedIndices: number[] = [];
    for (const hash of this.ngrams.load(similarity.pairs[index]!.source)) {
      if (counts[hash] === MAX_POSTINGS) continue;
      for (let slot = 0; slot < counts[hash]!; slot++) {
        const otherIndex = postings[offsets[hash]! + slot]!;
        if (otherIndex === index) continue;
        if (votes[otherIndex] === 0) votedIndices.push(otherIndex);
        votes[otherIndex]! += similarity.getWeight(hash);
      }
    }
    const candidates = votedIndices
      .toSorted((left, right) => votes[right]! - votes[left]!)
      .slice(0, MAX_CANDIDATES);
    for (const otherIndex of votedIndices) votes[otherIndex] = 0;
    return candidates;
  }

  /** Returns the offset of `MAX_POSTINGS` unused slots, and doubles `postings` when it is full. */
  private allocateSlots(): number {
    const offset = this.postingsLength;
    if (offset === this.postings.length)
      this.postings = new Int32Array(this.postings.buffer.transfer(2 * this.postings.byteLength));
    this.postingsLength += MAX_POSTINGS;
    return offset;
  }
}
