import { createHash } from 'node:crypto';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { mersenne } from 'pure-rand/generator/mersenne';

const SWAPS_PER_YIELD = 256;

/** An in-place Fisher-Yates shuffle that yields periodically, for `forEachYielding`. */
export function* shuffleIncrementally(items: unknown[], seed: number): Generator<void> {
  const randomInt = createRandomInt(seed);
  for (let index = items.length - 1; index > 0; index--) {
    const swapIndex = randomInt(index + 1);
    [items[index], items[swapIndex]] = [items[swapIndex], items[index]];
    if (index % SWAPS_PER_YIELD === 0) yield;
  }
}

/**
 * Returns a shuffled copy of `items`. The permutation depends only on `seed`, on every platform.
 */
export function toShuffled<T>(items: readonly T[], seed: number): T[] {
  const result = [...items];
  Array.from(shuffleIncrementally(result, seed));
  return result;
}

/** Returns a uniform random integer in [0, `bound`). */
export type RandomInt = (bound: number) => number;

/** Creates a generator whose sequence depends only on `seed`, on every platform. */
export function createRandomInt(seed: number): RandomInt {
  const generator = mersenne(seed | 0);
  return (bound) => uniformInt(generator, 0, bound - 1);
}

/**
 * Derives the seed of the random stream `label`, such as an epoch's. It is a hash, so consecutive
 * values of `seed` share no streams.
 */
export function deriveSeed(seed: number, label: string): number {
  return createHash('sha256').update(`${seed} ${label}`).digest().readUInt32LE();
}
