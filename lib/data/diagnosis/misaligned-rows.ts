import { createRandomInt } from '../../core/random';
import { createRange, type Finding, findSegments, type Incremental } from './finding';
import { isTranslation } from './shifted-translations';
import type { Similarity } from './similarity';
import { TargetIndex } from './target-index';

// These four are `Similarity` values. Only a pair below the first is looked up in `TargetIndex`.
const MAX_SUSPECT_SIMILARITY = 0.5;
// The minimum similarity gain of another row's target over the source's own target.
const MIN_MATCH_GAIN = 0.2;
// The minimum total gain of two exchanged rows, which have no adjacent matches to confirm them.
const MIN_EXCHANGE_GAIN = 0.7;
const MAX_CHANCE_SIMILARITY = 0.15;

const MIN_SHIFT_MATCHES = 3;
// A shifted range ends after this many consecutive rows without a match.
const MAX_SHIFT_GAP = 8;
const NEARBY_OFFSETS = [-1, 1, -2, 2];

const CHANCE_SAMPLES = 1000;
const CHANCE_QUANTILE = 0.95;
// A word or a fixed phrase is often replaced entirely, so a shorter pair is not evidence.
const MIN_UNRELATED_LENGTH = 8;
const MIN_UNRELATED_ROWS = 25;
const RELATED_VOTE = -3;

/**
 * Finds the rows whose target belongs to another source, in a table whose columns share an
 * alphabet. Low similarity alone does not mark a row as defective, because it may be a free
 * rewrite.
 */
export function* findMisalignedRows(similarity: Similarity): Incremental<Finding[]> {
  const matches = yield* matchTargets(similarity);
  return [
    ...(yield* findShifts(similarity, matches)),
    ...(yield* findExchanges(similarity, matches)),
    ...(yield* findUnrelatedRanges(similarity)),
  ];
}

/** For each source, returns the index of a target with a gain above `MIN_MATCH_GAIN`, or -1. */
function* matchTargets(similarity: Similarity): Incremental<Int32Array> {
  const { pairSimilarities } = similarity;
  const targets = new TargetIndex(similarity);
  const suspectIndices: number[] = [];
  for (let index = 0; index < pairSimilarities.length; index++) {
    if (pairSimilarities[index]! < MAX_SUSPECT_SIMILARITY) {
      suspectIndices.push(index);
      targets.addTarget(index);
    }
    yield;
  }
  const matches = new Int32Array(pairSimilarities.length).fill(-1);
  for (const index of suspectIndices) {
    const nearbyIndices = NEARBY_OFFSETS.map((offset) => index + offset).filter(
      (otherIndex) => (pairSimilarities[otherIndex] ?? 1) < MAX_SUSPECT_SIMILARITY,
    );
    let bestSimilarity = pairSimilarities[index]! + MIN_MATCH_GAIN;
    for (const otherIndex of [...nearbyIndices, ...targets.findCandidates(index)]) {
      const value = similarity.compare(index, otherIndex);
      if (value > bestSimilarity) [bestSimilarity, matches[index]] = [value, otherIndex];
    }
    yield;
  }
  return matches;
}

/** Extends each match along its offset in both directions, as sequence aligners extend a seed. */
function* findShifts(similarity: Similarity, matches: Int32Array): Incremental<Finding[]> {
  const { pairSimilarities } = similarity;
  const findings: Finding[] = [];
  let searchStart = 0;
  for (let seedIndex = 0; seedIndex < pairSimilarities.length; seedIndex++) {
    yield;
    if (matches[seedIndex]! < 0 || seedIndex < searchStart) continue;
    const offset = matches[seedIndex]! - seedIndex;
    let matchCount = 1;
    const extendMatch = function* (step: number): Incremental<number> {
      let lastIndex = seedIndex;
      for (
        let index = seedIndex + step;
        index >= searchStart && index < pairSimilarities.length;
        index += step
      ) {
        // The gap limit grows with matchCount, because every row of a shuffled table is a seed.
        if (Math.abs(index - lastIndex) > Math.min(2 * matchCount, MAX_SHIFT_GAP)) break;
        const gain = similarity.compare(index, index + offset) - pairSimilarities[index]!;
        if (gain < -2 * MIN_MATCH_GAIN) break;
        // A target that also matches its own source is not misaligned.
        if (
          gain > MIN_MATCH_GAIN &&
          pairSimilarities[index + offset]! < pairSimilarities[index]! + gain - MIN_MATCH_GAIN
        ) {
          lastIndex = index;
          matchCount++;
        }
        yield;
      }
      return lastIndex;
    };
    const [lastIndex, firstIndex] = [yield* extendMatch(1), yield* extendMatch(-1)];
    if (matchCount < MIN_SHIFT_MATCHES) continue;
    searchStart = lastIndex + 1;
    findings.push({
      kind: 'shifted',
      indices: createRange(firstIndex, lastIndex + 1),
      describe: (index, getLine) => `its target is on line ${getLine(index + offset)}`,
    });
    // These rows have targets of the range, and their own targets may be missing from the table.
    const overhangIndices =
      offset > 0
        ? createRange(Math.max(firstIndex + offset, lastIndex + 1), lastIndex + offset + 1)
        : createRange(firstIndex + offset, Math.min(lastIndex + offset + 1, firstIndex));
    findings.push({
      kind: 'shifted',
      indices: overhangIndices.filter((index) => pairSimilarities[index]! < MAX_SUSPECT_SIMILARITY),
      describe: (index, getLine) => `it has the target of line ${getLine(index - offset)}`,
    });
  }
  // A range's own rows take precedence over another's overhang.
  return [0, 1].flatMap((parity) => findings.filter((_, index) => index % 2 === parity));
}

/** Finds the rows whose target is in another row and that have another row's target. */
function* findExchanges(similarity: Similarity, matches: Int32Array): Incremental<Finding[]> {
  const { pairSimilarities } = similarity;
  const getGain = (index: number, otherIndex: number): number =>
    similarity.compare(index, otherIndex) - pairSimilarities[index]!;
  const partners = new Int32Array(pairSimilarities.length).fill(-1);
  for (let index = 0; index < pairSimilarities.length; index++) {
    yield;
    const otherIndex = matches[index]!;
    if (otherIndex < 0) continue;
    const gain = getGain(index, otherIndex);
    const [reverseGain, nextGain] = [
      getGain(otherIndex, index),
      getGain(otherIndex, matches[otherIndex]!),
    ];
    if (reverseGain > MIN_MATCH_GAIN / 2 && gain + reverseGain > MIN_EXCHANGE_GAIN) {
      [partners[index], partners[otherIndex]] = [otherIndex, index];
    } else if (Math.min(gain, nextGain) > MIN_EXCHANGE_GAIN / 2 + MIN_MATCH_GAIN) {
      // A cycle of three rows or more.
      partners[otherIndex] = matches[otherIndex]!;
    }
  }
  return [
    {
      kind: 'exchanged',
      indices: createRange(0, pairSimilarities.length).filter((index) => partners[index]! >= 0),
      describe: (index, getLine) => `its target is on line ${getLine(partners[index]!)}`,
    },
  ];
}

/** Finds long ranges in which a source resembles its target no more than it does a random one. */
function* findUnrelatedRanges(similarity: Similarity): Incremental<Finding[]> {
  const { pairSimilarities, pairs } = similarity;
  if (pairs.length < MIN_UNRELATED_ROWS) return [];
  const randomInt = createRandomInt(0);
  const randomSimilarities = new Float32Array(CHANCE_SAMPLES);
  for (let sampleIndex = 0; sampleIndex < CHANCE_SAMPLES; sampleIndex++) {
    const index = randomInt(pairs.length);
    randomSimilarities[sampleIndex] = similarity.compare(
      index,
      (index + 1 + randomInt(pairs.length - 1)) % pairs.length,
    );
    yield;
  }
  const chanceSimilarity = Math.min(
    randomSimilarities.sort()[CHANCE_QUANTILE * CHANCE_SAMPLES]!,
    MAX_CHANCE_SIMILARITY,
  );
  const votes = new Float32Array(pairs.length);
  for (const [index, { source, target }] of pairs.entries()) {
    const isLong = Math.max(source.length, target.length) >= MIN_UNRELATED_LENGTH;
    votes[index] =
      pairSimilarities[index]! > chanceSimilarity
        ? RELATED_VOTE
        : Number(isLong && !isTranslation(pairs[index]!));
    yield;
  }
  return (yield* findSegments(votes, MIN_UNRELATED_ROWS)).map((indices) => ({
    kind: 'unrelated',
    indices,
    describe: () => "its target shares no more text with its source than another row's does",
  }));
}
