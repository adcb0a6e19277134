import { getEvenlySpacedIndices } from '../../core/math';
import type { Pair } from '../pair';
import { type Incremental } from './finding';
import { HASH_COUNT, NgramSet, UNIGRAM_COUNT } from './ngram-set';

const FREQUENCY_SAMPLE_PAIRS = 50_000;

/** The Dice coefficient of a source's and a target's n-grams, weighted by IDF within one table. */
export class Similarity {
  /** The similarity of each pair's source to its own target. */
  readonly pairSimilarities: Float32Array;
  /** The overlap of the two columns' character distributions, 0 to 1. A translation's is low. */
  alphabetOverlap = 0;
  private readonly frequencies = new Int32Array(HASH_COUNT);
  /** IDF weights, indexed by document frequency. */
  private weights = new Float32Array();
  private readonly sourceNgrams = new NgramSet();
  private readonly targetNgrams = new NgramSet();

  private constructor(readonly pairs: readonly Pair[]) {
    this.pairSimilarities = new Float32Array(pairs.length);
  }

  static *create(pairs: readonly Pair[]): Incremental<Similarity> {
    const similarity = new Similarity(pairs);
    yield* similarity.countFrequencies();
    for (let index = 0; index < pairs.length; index++) {
      similarity.pairSimilarities[index] = similarity.compare(index, index);
      yield;
    }
    return similarity;
  }

  /** From 0 to 1. It is 0 if `targetIndex` is outside the table. */
  compare(sourceIndex: number, targetIndex: number): number {
    const { pairs, sourceNgrams, targetNgrams } = this;
    if (targetIndex < 0 || targetIndex >= pairs.length) return 0;
    const [{ source }, { target }] = [pairs[sourceIndex]!, pairs[targetIndex]!];
    if (source === target) return 1;
    let [sharedWeight, totalWeight] = [0, 0];
    for (const hash of sourceNgrams.load(source)) totalWeight += this.getWeight(hash);
    for (const hash of targetNgrams.load(target)) {
      const weight = this.getWeight(hash);
      totalWeight += weight;
      if (sourceNgrams.has(hash)) sharedWeight += weight;
    }
    return (2 * sharedWeight) / totalWeight;
  }

  getWeight(hash: number): number {
    return this.weights[this.frequencies[hash]!]!;
  }

  private *countFrequencies(): Incremental<void> {
    const sample = getEvenlySpacedIndices(this.pairs.length, FREQUENCY_SAMPLE_PAIRS);
    const createAlphabet = (): { counts: Int32Array; total: number } => ({
      counts: new Int32Array(UNIGRAM_COUNT),
      total: 0,
    });
    const alphabets = { source: createAlphabet(), target: createAlphabet() };
    for (const index of sample) {
      for (const side of ['source', 'target'] as const) {
        for (const hash of this.sourceNgrams.load(this.pairs[index]![side])) {
          this.frequencies[hash]!++;
          if (hash >= UNIGRAM_COUNT) continue;
          alphabets[side].counts[hash]!++;
          alphabets[side].total++;
        }
      }
      yield;
    }
    const textCount = 2 * sample.length;
    // An n-gram on both sides of one pair has frequency 2. A rarer one must not get a higher
    // weight.
    this.weights = new Float32Array(textCount + 1).map((_, frequency) =>
      Math.log((textCount + 1) / Math.max(frequency, 2)),
    );
    const { source, target } = alphabets;
    source.counts.forEach((count, codeUnit) => {
      if (count > 0)
        this.alphabetOverlap += Math.min(
          count / source.total,
          target.counts[codeUnit]! / target.total,
        );
    });
  }
}
