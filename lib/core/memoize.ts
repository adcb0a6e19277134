/**
 * Caches the promise of `compute` for all callers. A rejection is not cached, so the next call
 * retries.
 */
export function memoizeAsync<T>(compute: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () =>
    (result ??= compute().catch((error: unknown) => {
      result = undefined;
      throw error;
    }));
}
