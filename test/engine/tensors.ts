import { readFileSync } from 'node:fs';
import { listSafetensors } from '../../lib/huggingface/checkpoint/safetensors';

/** Reads the float32 tensors of a safetensors file, by name. */
export async function readTensors(path: string): Promise<Record<string, Float32Array>> {
  const bytes = new Uint8Array(readFileSync(path));
  const entries = (await listSafetensors(path)).map(({ name, shape, offset }) => {
    const length = shape.reduce((a, b) => a * b, 1);
    return [name, new Float32Array(bytes.buffer, offset, length)];
  });
  return Object.fromEntries(entries);
}

/** The maximum absolute difference, divided by the largest finite magnitude in `expected`. */
export function relativeError(actual: ArrayLike<number>, expected: ArrayLike<number>): number {
  expect(actual.length).toBe(expected.length);
  let [maxDifference, maxMagnitude] = [0, 0];
  for (let index = 0; index < expected.length; index++) {
    if (actual[index] !== expected[index]) {
      maxDifference = Math.max(maxDifference, Math.abs(actual[index] - expected[index]));
    }
    if (Number.isFinite(expected[index]))
      maxMagnitude = Math.max(maxMagnitude, Math.abs(expected[index]));
  }
  return maxDifference / (maxMagnitude || 1);
}
