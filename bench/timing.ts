/** The elapsed time of one round. */
export interface Timing {
  readonly seconds: number;
}

/** Runs `operation`, and adds its elapsed time to its result. */
export async function measureTime<T extends object>(
  operation: () => Promise<T>,
): Promise<T & Timing> {
  const startTime = performance.now();
  const result = await operation();
  return { ...result, seconds: (performance.now() - startTime) / 1000 };
}

/** Returns the median, the minimum and the maximum of `values`. */
export function computeMedianAndRange(
  values: readonly number[],
): Record<'median' | 'minimum' | 'maximum', number> {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
  return { median, minimum: sorted[0]!, maximum: sorted.at(-1)! };
}
