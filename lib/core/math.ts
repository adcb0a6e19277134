/** Returns an array of `length` zeros. */
export function zeros(length: number): number[] {
  // On short arrays a loop is faster than `fill`, which calls from optimized code into the runtime.
  const result = new Array<number>(length);
  for (let index = 0; index < length; index++) result[index] = 0;
  return result;
}

/** Returns the sum of `values`. */
export function sum(values: readonly number[]): number {
  let result = 0;
  for (let index = 0; index < values.length; index++) result += values[index]!;
  return result;
}

/** Adds `values` to `sums`, element by element. */
export function addInPlace(sums: number[], values: readonly number[]): void {
  for (let index = 0; index < values.length; index++) sums[index]! += values[index]!;
}

/** Returns at most `count` evenly spaced indices in [0, `length`). */
export function getEvenlySpacedIndices(length: number, count: number): number[] {
  const size = Math.min(length, count);
  return Array.from({ length: size }, (_, index) => Math.floor((index * length) / size));
}

/** Returns at most `count` evenly spaced items, starting at index 0, regardless of their values. */
export function sampleEvenly<T>(items: readonly T[], count: number): T[] {
  return getEvenlySpacedIndices(items.length, count).map((index) => items[index]!);
}
