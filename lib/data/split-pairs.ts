import { z } from 'zod';
import { parseOptions, seedSchema } from '../core/options';
import { forEachYielding } from '../core/iteration';
import { shuffleIncrementally } from '../core/random';
import { checkPairs, type Pair } from './pair';
import { UnionFind } from './union-find';

/** The options of {@link splitPairs}. */
export interface SplitOptions {
  /** The fraction of the distinct sources to hold out, above 0 and below 1. Default: 0.1. */
  readonly testShare?: number;
  /** The same pairs and seed give the same split on every platform. Default: 0. */
  readonly seed?: number;
}

/** Two sets of pairs with no source in common, each in the order of the input. */
export interface Split<P extends Pair = Pair> {
  readonly train: P[];
  readonly test: P[];
}

/**
 * Returns the number of distinct sources to hold out. It is rounded and clamped so neither split is
 * empty.
 */
type GetTestSize = (sourceCount: number) => number;

const optionsSchema = z.strictObject({
  testShare: z.number().gt(0).lt(1).default(0.1),
  seed: seedSchema.default(0),
});

/**
 * Holds out a test set. Pairs are grouped by source, so no source is in both sets. An augmented
 * pair belongs to the group of its original. With two or more groups neither set is empty; with
 * one, every pair is in `train`.
 * @throws {@link BuntaiError} `INVALID_OPTION` if `testShare` is out of range.
 * @example
 * const split = splitPairs(await readPairs('polite.tsv'), { testShare: 0.05 });
 * split.test.length; // 50, given 1,000 pairs with distinct sources
 */
export function splitPairs(pairs: readonly Pair[], options: SplitOptions = {}): Split {
  checkPairs('pairs', pairs);
  const { testShare, seed } = parseOptions('splitPairs', optionsSchema, options);
  const split: Split = { train: [], test: [] };
  const steps = assignSplits(pairs, (sourceCount) => sourceCount * testShare, seed, split);
  while (!steps.next().done);
  return split;
}

/** Like {@link splitPairs}, but takes a test size, and yields to the event loop. */
export async function holdOutPairs<P extends Pair>(
  pairs: readonly P[],
  getTestSize: GetTestSize,
  seed: number,
  signal?: AbortSignal,
): Promise<Split<P>> {
  const split: Split<P> = { train: [], test: [] };
  await forEachYielding(assignSplits(pairs, getTestSize, seed, split), () => {}, signal);
  return split;
}

/** Appends each pair to `split.train` or `split.test`, and yields after each unit of work. */
function* assignSplits(
  pairs: readonly Pair[],
  getTestSize: GetTestSize,
  seed: number,
  split: Split,
): Generator<void> {
  // An augmented source can equal the source of another pair, so groups are transitive.
  const groups = new UnionFind();
  // Only original sources are shuffled, so augmentation does not change their assignment.
  const originalIds = new Map<string, number>();
  const pairOriginalIds: number[] = [];
  for (const { source, augmentedFrom } of pairs) {
    const originalSource = augmentedFrom ?? source;
    if (!originalIds.has(originalSource)) originalIds.set(originalSource, originalIds.size);
    pairOriginalIds.push(originalIds.get(originalSource)!);
    if (augmentedFrom != null) groups.union(source, augmentedFrom);
    yield;
  }
  // A group's root is always an original source, whose ID is the group ID.
  const groupIds: number[] = [];
  let groupCount = 0;
  for (const [source, originalId] of originalIds) {
    const root = groups.findRoot(source);
    groupIds.push(root === source ? originalId : originalIds.get(root)!);
    if (root === source) groupCount++;
    yield;
  }
  const testSize = Math.min(Math.max(Math.round(getTestSize(groupCount)), 1), groupCount - 1);
  const shuffledGroupIds = [...groupIds];
  yield* shuffleIncrementally(shuffledGroupIds, seed);
  const testGroupIds = new Set<number>();
  for (const groupId of shuffledGroupIds) {
    if (testGroupIds.size === testSize) break;
    testGroupIds.add(groupId);
    yield;
  }
  for (const [index, pair] of pairs.entries()) {
    (testGroupIds.has(groupIds[pairOriginalIds[index]!]!) ? split.test : split.train).push(pair);
    yield;
  }
}
