import { iterateChunks } from '../../core/iteration';
import type { Pair } from '../pair';
import type { Incremental } from './finding';
import { HASH_COUNT, NgramSet } from './ngram-set';

/** A pair's edit: the hash of each n-gram that it adds, and `~hash` of each that it removes. */
export type EditFeatures = Int32Array;

/** 1 for a pair as it is written, and -1 for its reverse. */
export type Orientation = 1 | -1;

/** Sums of log odds over an edit's n-grams, for each of its two orientations. */
export interface DirectionScore {
  readonly forward: number;
  readonly backward: number;
  /** Whether the n-grams that it adds and those that it removes point to the same direction. */
  readonly isConsistent: boolean;
}

// A global is slow to look up in a `vm` context, and this one is called for every n-gram.
const { log } = Math;

const PSEUDO_COUNT = 1;
const BLOCK_COUNT = 32;
const MIN_BLOCK_SIZE = 4;
const MAX_ITERATIONS = 3;
const MIN_FLIPPED_FRACTION = 0.15;

/** Predicts the direction of an edit from how often a table's edits add and remove each n-gram. */
export class DirectionModel {
  private readonly addedCounts = new Int32Array(HASH_COUNT);
  private readonly removedCounts = new Int32Array(HASH_COUNT);
  private readonly sourceNgrams = new NgramSet();
  private readonly targetNgrams = new NgramSet();

  extractFeatures({ source, target }: Pair): EditFeatures {
    const [sourceHashes, targetHashes] = [
      this.sourceNgrams.load(source),
      this.targetNgrams.load(target),
    ];
    const features: number[] = [];
    for (const hash of sourceHashes) if (!this.targetNgrams.has(hash)) features.push(~hash);
    for (const hash of targetHashes) if (!this.sourceNgrams.has(hash)) features.push(hash);
    return Int32Array.from(features);
  }

  /**
   * Counts `edits`, each in the orientation that agrees best with the others (iterated conditional
   * modes). Blocks of rows are oriented first, because a single free rewrite is weak evidence. The
   * result is determined only up to its sign.
   */
  *fit(edits: readonly EditFeatures[], minMargin: number): Incremental<Orientation[]> {
    const orientations = edits.map((): Orientation => 1);
    for (const edit of edits) yield this.updateCounts(edit, 1, 1);
    const blockSize = Math.max(Math.ceil(edits.length / BLOCK_COUNT), MIN_BLOCK_SIZE);
    for (const size of [blockSize, 1]) {
      for (
        let iteration = 0, hasChanged = true;
        iteration < MAX_ITERATIONS && hasChanged;
        iteration++
      ) {
        hasChanged = false;
        for (const block of iterateChunks([...edits.keys()], size)) {
          for (const index of block)
            yield this.updateCounts(edits[index]!, orientations[index]!, -1);
          let agreement = 0;
          for (const index of block) {
            const { forward, backward, isConsistent } = this.scoreEdit(edits[index]!);
            if (isConsistent || size > 1) agreement += orientations[index]! * (forward - backward);
            yield;
          }
          const shouldFlip = agreement < -minMargin;
          hasChanged ||= shouldFlip;
          for (const index of block) {
            if (shouldFlip) orientations[index] = -orientations[index]! as Orientation;
            yield this.updateCounts(edits[index]!, orientations[index]!, 1);
          }
        }
      }
    }
    // Below MIN_FLIPPED_FRACTION, flipped edits only reinforce one another, so all flips are
    // reverted.
    const flipped = [...edits.keys()].filter((index) => orientations[index] === -1);
    if (flipped.length >= MIN_FLIPPED_FRACTION * edits.length) return orientations;
    for (const index of flipped) {
      this.updateCounts(edits[index]!, -1, -1);
      yield this.updateCounts(edits[index]!, 1, 1);
    }
    return orientations.fill(1);
  }

  /**
   * If `fit` counted `edit`, pass `countedOrientation` to exclude its own counts (leave-one-out).
   */
  scoreEdit(edit: EditFeatures, countedOrientation?: Orientation): DirectionScore {
    let [forward, backward, addedLogOdds, removedLogOdds] = [0, 0, 0, 0];
    for (const feature of edit) {
      const hash = feature < 0 ? ~feature : feature;
      const sameCount =
        (feature < 0 ? this.removedCounts : this.addedCounts)[hash]! -
        Number(countedOrientation === 1);
      const oppositeCount =
        (feature < 0 ? this.addedCounts : this.removedCounts)[hash]! -
        Number(countedOrientation === -1);
      const logOdds = log((sameCount + PSEUDO_COUNT) / (oppositeCount + PSEUDO_COUNT));
      if (logOdds > 0) forward += logOdds;
      else backward -= logOdds;
      if (feature < 0) removedLogOdds += logOdds;
      else addedLogOdds += logOdds;
    }
    return { forward, backward, isConsistent: addedLogOdds * removedLogOdds > 0 };
  }

  private updateCounts(edit: EditFeatures, orientation: Orientation, increment: 1 | -1): void {
    for (const feature of edit) {
      const counts = feature >= 0 === (orientation === 1) ? this.addedCounts : this.removedCounts;
      counts[feature < 0 ? ~feature : feature]! += increment;
    }
  }
}
