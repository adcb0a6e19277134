import { getEvenlySpacedIndices, sampleEvenly } from '../../core/math';
import type { Pair } from '../pair';
import { DirectionModel, type EditFeatures, type DirectionScore } from './direction-model';
import {
  createRange,
  type Finding,
  findSegments,
  MAX_DROPPED_FRACTION,
  type Incremental,
} from './finding';

const MAX_FITTED_PAIRS = 20_000;
const MAX_REFERENCE_PAIRS = 5000;

// A pair is decisive if this fraction of its log odds favors one direction, by at least MIN_MARGIN.
const MIN_PURITY = 0.9;
const MIN_MARGIN = 8;
// If swapped rows are rare, more decisive ones are false positives, so a row needs this margin.
const MIN_CERTAIN_MARGIN = 12;
// With fewer decisive pairs, the direction of the table is too uncertain to classify single rows.
const MIN_DECISIVE_PAIRS = 15;
const MIN_ESTIMATE_ROWS = 5;
// The minimum margin for a pair to vote on a swapped range, and the vote sum that a range needs.
const MIN_VOTE_MARGIN = 2;
const MIN_RANGE_VOTES = 15;
const FORWARD_VOTE = -2;

/**
 * Finds the rows whose source and target are swapped: their edits undo those of the other rows.
 * The direction is that of `referencePairs`, if it has edits, and otherwise that of the majority.
 */
export function* findSwappedRows(
  pairs: readonly Pair[],
  referencePairs: readonly Pair[],
): Incremental<Finding[]> {
  const referenceEdits = sampleEvenly(referencePairs, MAX_REFERENCE_PAIRS).filter(
    ({ source, target }) => source !== target,
  );
  const [editedPairs, indices]: [Pair[], number[]] = [[...referenceEdits], []];
  for (const [index, pair] of pairs.entries()) {
    if (pair.source !== pair.target) {
      editedPairs.push(pair);
      indices.push(index);
    }
    yield;
  }
  const { margins, decisiveFlags } = yield* scoreDirections(editedPairs);

  // Earlier rows have higher weights to break near ties, as they usually follow the header's
  // direction.
  const weightedVote = margins
    .subarray(0, referenceEdits.length || undefined)
    .reduce((sum, margin, row, { length }) => sum + Math.sign(margin) * (2 - row / length), 0);
  const sign = weightedVote < 0 ? -1 : 1;
  const rowMargins = margins.subarray(referenceEdits.length).map((margin) => sign * margin);
  const votes = rowMargins.map((margin) =>
    Math.abs(margin) < MIN_VOTE_MARGIN ? 0 : margin < 0 ? 1 : FORWARD_VOTE,
  );
  const ranges = yield* findSegments(votes, MIN_RANGE_VOTES);
  const hasDirection = decisiveFlags.reduce((sum, flag) => sum + flag, 0) >= MIN_DECISIVE_PAIRS;
  const decisiveRows = createRange(0, indices.length).filter(
    (row) => decisiveFlags[referenceEdits.length + row],
  );
  const backwardRows = hasDirection ? decisiveRows.filter((row) => rowMargins[row]! < 0) : [];
  const referenceName = referenceEdits.length > 0 ? 'the training pairs' : 'the other rows';
  const createFinding = (rows: readonly number[]): Finding => ({
    kind: 'swapped',
    indices: rows.map((row) => indices[row]!),
    describe: () => `it rewrites in the opposite direction to ${referenceName}`,
  });
  // With free rewrites few pairs are decisive, so they are treated as a sample of all rows.
  const estimatedFraction =
    backwardRows.length < MIN_ESTIMATE_ROWS ? undefined : backwardRows.length / decisiveRows.length;
  const certainRows = backwardRows.filter((row) => rowMargins[row]! <= -MIN_CERTAIN_MARGIN);
  const rows = (estimatedFraction ?? 0) > MAX_DROPPED_FRACTION ? backwardRows : certainRows;
  return [...ranges.map(createFinding), { ...createFinding(rows), estimatedFraction }];
}

/** Returns each pair's log odds of its direction as written, and whether they are decisive. */
function* scoreDirections(
  pairs: readonly Pair[],
): Incremental<{ margins: Float32Array; decisiveFlags: Uint8Array }> {
  const model = new DirectionModel();
  const sample = getEvenlySpacedIndices(pairs.length, MAX_FITTED_PAIRS);
  const edits: EditFeatures[] = [];
  for (const index of sample) yield void edits.push(model.extractFeatures(pairs[index]!));
  const orientations = yield* model.fit(edits, MIN_VOTE_MARGIN);

  const [margins, decisiveFlags] = [new Float32Array(pairs.length), new Uint8Array(pairs.length)];
  let samplePosition = 0;
  for (const [index, pair] of pairs.entries()) {
    const score =
      index === sample[samplePosition]
        ? model.scoreEdit(edits[samplePosition]!, orientations[samplePosition++])
        : model.scoreEdit(model.extractFeatures(pair));
    margins[index] = score.forward - score.backward;
    decisiveFlags[index] = Number(isDecisive(score));
    yield;
  }
  return { margins, decisiveFlags };
}

function isDecisive({ forward, backward, isConsistent }: DirectionScore): boolean {
  return (
    isConsistent &&
    Math.abs(forward - backward) >= MIN_MARGIN &&
    Math.max(forward, backward) >= MIN_PURITY * (forward + backward)
  );
}
