import { setImmediate } from 'node:timers/promises';
import { throwIfAborted } from '../../core/progress';
import { ELEMENT_BYTES, type StoredTensor } from './types';
import { openModelFile } from './open-file';
import { countElements, isContiguous, getStorageSpan } from './tensor-layout';

const CHUNK_ELEMENTS = 2 ** 18;

/** Yields a tensor's values as float32 in row-major order. Chunk sizes depend only on its shape. */
export async function* readFloats(
  tensor: StoredTensor,
  signal?: AbortSignal,
): AsyncGenerator<Float32Array> {
  const { dtype, offset } = tensor;
  const elementBytes = ELEMENT_BYTES[dtype];
  const elementCount = countElements(tensor.shape);
  const file = await openModelFile(tensor.path);
  try {
    // Each row of a transposed tensor spans its entire storage, so the storage is read at once.
    const storage = isContiguous(tensor)
      ? undefined
      : await file.read(offset, getStorageSpan(tensor) * elementBytes);
    for (let start = 0; start < elementCount; start += CHUNK_ELEMENTS) {
      throwIfAborted(signal);
      const count = Math.min(CHUNK_ELEMENTS, elementCount - start);
      const bytes = storage
        ? await setImmediate(gatherElements(storage, tensor, start, count))
        : await file.read(offset + start * elementBytes, count * elementBytes);
      yield convertToFloat32(bytes.buffer, dtype);
    }
  } finally {
    await file.close();
  }
}

/** A zero-copy byte view of `floats`. */
export function viewAsBytes(floats: Float32Array): Buffer {
  return Buffer.from(floats.buffer, floats.byteOffset, floats.byteLength);
}

/** Whether two tensors of the same shape are equal. Stops reading at the first differing chunk. */
export async function haveSameValues(
  left: StoredTensor,
  right: StoredTensor,
  signal?: AbortSignal,
): Promise<boolean> {
  const getLocationKey = ({ path, offset, dtype, strides }: StoredTensor): string =>
    JSON.stringify([path, offset, dtype, strides]);
  if (getLocationKey(left) === getLocationKey(right)) return true;
  const rightChunks = readFloats(right, signal);
  try {
    for await (const chunk of readFloats(left, signal)) {
      const next = await rightChunks.next();
      if (next.done || !viewAsBytes(chunk).equals(viewAsBytes(next.value))) return false;
    }
    return true;
  } finally {
    await rightChunks.return(undefined);
  }
}

/** Copies `count` elements of a non-contiguous tensor, from the row-major index `start`. */
function gatherElements(
  storage: Buffer,
  tensor: StoredTensor,
  start: number,
  count: number,
): Uint8Array {
  const { shape, strides } = tensor;
  const elementBytes = ELEMENT_BYTES[tensor.dtype];
  const bytes = new Uint8Array(count * elementBytes);
  for (let index = 0; index < count; index++) {
    let storageIndex = 0;
    for (let dimension = shape.length - 1, quotient = start + index; dimension >= 0; dimension--) {
      storageIndex += (quotient % shape[dimension]!) * strides[dimension]!;
      quotient = Math.floor(quotient / shape[dimension]!);
    }
    for (let byte = 0; byte < elementBytes; byte++) {
      bytes[index * elementBytes + byte] = storage[storageIndex * elementBytes + byte]!;
    }
  }
  return bytes;
}

function convertToFloat32(bytes: ArrayBufferLike, dtype: StoredTensor['dtype']): Float32Array {
  if (dtype === 'F32') return new Float32Array(bytes);
  if (dtype === 'F64') return new Float32Array(new Float64Array(bytes));
  const words = new Uint16Array(bytes);
  if (dtype === 'BF16')
    return new Float32Array(new Uint32Array(words).map(convertBfloat16Bits).buffer);
  return new Float32Array(words).map(decodeFloat16);
}

/** bfloat16 is the upper half of a float32. */
function convertBfloat16Bits(bits: number): number {
  return bits << 16;
}

/** IEEE 754 binary16: a sign, 5 bits of exponent biased by 15, and 10 bits of fraction. */
function decodeFloat16(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  const scaledSignificand = exponent === 0 ? fraction : (fraction + 0x400) * (1 << (exponent - 1));
  return sign * scaledSignificand * 2 ** -24;
}
