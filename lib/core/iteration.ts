import { setImmediate } from 'node:timers/promises';
import { throwIfAborted } from './progress';

const TIME_SLICE_MS = 5;
// `performance.now()` costs more than a fast callback, so the stride between clock checks doubles
// while a stride takes under FAST_STRIDE_MS, and otherwise resets to 1.
const MAX_CLOCK_CHECK_STRIDE = 16;
const FAST_STRIDE_MS = 0.25;

/**
 * `forEach` for inputs of any size. It yields to the event loop every `TIME_SLICE_MS`, and then
 * throws if `signal` is aborted.
 */
export async function forEachYielding<T>(
  items: Iterable<T>,
  callback: (item: T, index: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  throwIfAborted(signal);
  let lastCheckTime = performance.now();
  let deadline = lastCheckTime + TIME_SLICE_MS;
  let index = 0;
  let stride = 1;
  let nextCheckIndex = 1;
  for (const item of items) {
    callback(item, index++);
    if (index < nextCheckIndex) continue;
    const now = performance.now();
    stride =
      now - lastCheckTime < FAST_STRIDE_MS ? Math.min(2 * stride, MAX_CLOCK_CHECK_STRIDE) : 1;
    nextCheckIndex = index + stride;
    lastCheckTime = now;
    if (now < deadline) continue;
    await setImmediate();
    throwIfAborted(signal);
    lastCheckTime = performance.now();
    deadline = lastCheckTime + TIME_SLICE_MS;
  }
}

/** Yields consecutive slices of at most `size` items. */
export function* iterateChunks<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

const MAX_CHUNK_ITEMS = 2048;
const MAX_CHUNK_CHARACTERS = 200_000;

/**
 * Whether a chunk has reached the size that one addon call can copy without blocking the event
 * loop.
 */
export function isFullChunk(itemCount: number, characterCount: number): boolean {
  return itemCount >= MAX_CHUNK_ITEMS || characterCount >= MAX_CHUNK_CHARACTERS;
}

/** Yields consecutive slices that end when {@link isFullChunk} is true, for one addon call each. */
export function* iterateTextChunks<T>(
  items: readonly T[],
  getLength: (item: T) => number,
): Generator<T[]> {
  for (let start = 0, end = 0; start < items.length; start = end) {
    for (
      let characterCount = 0;
      end < items.length && !isFullChunk(end - start, characterCount);
      end++
    ) {
      characterCount += getLength(items[end]!);
    }
    yield items.slice(start, end);
  }
}
