import { sampleEvenly } from '../../core/math';
import type { Pair } from '../pair';
import { findContradictoryRows } from './contradictory-rows';
import { type Finding, type Incremental } from './finding';
import { findMisalignedRows } from './misaligned-rows';
import { findShiftedTranslations, isTranslation } from './shifted-translations';
import { Similarity } from './similarity';
import { findSwappedRows } from './swapped-rows';
import { findIdColumn, findNothingToLearn } from './unusable-columns';

// The overlap is about 0.8 within one language, and below 0.1 between English and Japanese.
const MIN_ALPHABET_OVERLAP = 0.4;
const LANGUAGE_SAMPLE_PAIRS = 200;
// A few validation pairs may all be unchanged by chance.
const MIN_UNCHANGED_VALID_PAIRS = 20;

/**
 * Runs every check, and returns findings that share no row.
 * @param trainingPairs Set if `pairs` are validation pairs.
 */
export function* findDefects(
  pairs: readonly Pair[],
  trainingPairs?: readonly Pair[],
): Incremental<Finding[]> {
  if (pairs.length === 0) return [];
  const requiresEdits = !trainingPairs || pairs.length >= MIN_UNCHANGED_VALID_PAIRS;
  const columnFinding =
    findIdColumn(pairs) ?? (requiresEdits ? findNothingToLearn(pairs) : undefined);
  if (columnFinding) return [columnFinding];

  const findings: Finding[] = [];
  const isDefective = new Uint8Array(pairs.length);
  const addFindings = function* (newFindings: readonly Finding[]): Incremental<void> {
    for (const finding of newFindings) {
      const indices = finding.indices.filter((index) => !isDefective[index]);
      for (const index of indices) isDefective[index] = 1;
      if (indices.length > 0) findings.push({ ...finding, indices });
      yield;
    }
  };
  const similarity = yield* Similarity.create(pairs);
  // Swapped rows give the two columns of a translation table the same alphabet.
  const sample = sampleEvenly(pairs, LANGUAGE_SAMPLE_PAIRS);
  const isTranslationTable = sample.filter(isTranslation).length > sample.length / 2;
  yield* addFindings(
    yield* isTranslationTable || similarity.alphabetOverlap < MIN_ALPHABET_OVERLAP
      ? findShiftedTranslations(pairs)
      : findMisalignedRows(similarity),
  );
  yield* addFindings(yield* findContradictoryRows(pairs));
  // A misaligned row has no direction, so it enters that check as an unchanged pair.
  const unchanged = { source: '', target: '' };
  const aligned = pairs.map((pair, index) => (isDefective[index] ? unchanged : pair));
  yield* addFindings(yield* findSwappedRows(aligned, trainingPairs ?? []));
  return findings;
}
