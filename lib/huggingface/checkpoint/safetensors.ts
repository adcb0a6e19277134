import { z } from 'zod';
import { forEachYielding } from '../../core/iteration';
import { createCorruptModelError, parseModelJson } from './model-files';
import {
  createTruncatedFileError,
  MAX_INDEX_BYTES,
  type ModelFile,
  withModelFile,
} from './open-file';
import {
  requireFloatTensor,
  isFloatDtype,
  countElements,
  getContiguousStrides,
  MAX_DIMENSIONS,
} from './tensor-layout';
import { ELEMENT_BYTES, type ListedTensor, type StoredTensor } from './types';

// File layout: the header length as a little-endian uint64, the JSON header, the tensor data.
const LENGTH_BYTES = 8;

const countSchema = z.int().nonnegative();
// Checks the length first, so that an oversized array is not validated element by element.
const shapeLengthSchema = z.custom((list) => Array.isArray(list) && list.length <= MAX_DIMENSIONS);
const entrySchema = z.object({
  dtype: z.string(),
  shape: shapeLengthSchema.pipe(countSchema.array()),
  data_offsets: z.tuple([countSchema, countSchema]),
});

/** Lists the tensors of an open safetensors file, of any dtype. */
export async function readSafetensors(
  file: ModelFile,
  signal?: AbortSignal,
): Promise<ListedTensor[]> {
  const { path } = file;
  const headerLength = Number((await file.read(0, LENGTH_BYTES)).readBigUInt64LE());
  if (headerLength > MAX_INDEX_BYTES)
    throw createCorruptModelError(
      path,
      `this is not a safetensors file: its header length exceeds ${MAX_INDEX_BYTES} bytes`,
    );
  const json = (await file.read(LENGTH_BYTES, headerLength)).toString();
  const header = parseModelJson(path, json, z.record(z.string(), z.unknown()));
  const dataOffset = LENGTH_BYTES + headerLength;
  const tensors: ListedTensor[] = [];
  const ranges: [start: number, end: number][] = [];
  const addTensor = (name: string): void => {
    if (name === '__metadata__') return;
    const entry = entrySchema.safeParse(header[name]);
    if (!entry.success)
      throw createCorruptModelError(path, `the header entry for ${name} is corrupt`, entry.error);
    const { dtype, shape, data_offsets: range } = entry.data;
    if (
      isFloatDtype(dtype) &&
      range[1] - range[0] !== countElements(shape) * ELEMENT_BYTES[dtype]
    ) {
      throw createCorruptModelError(path, `the data_offsets of ${name} do not match its shape`);
    }
    if (dataOffset + range[1] > file.size) throw createTruncatedFileError(file, name);
    if (range[1] > range[0]) ranges.push(range);
    const offset = dataOffset + range[0];
    tensors.push({ name, path, dtype, offset, shape, strides: getContiguousStrides(shape) });
  };
  await forEachYielding(Object.keys(header), addTensor, signal);
  // The format forbids overlap, which would let a small file cause an unbounded allocation.
  ranges.sort(([left], [right]) => left - right);
  if (ranges.some(([start], index) => start < (ranges[index - 1]?.[1] ?? 0)))
    throw createCorruptModelError(path, 'the tensors overlap');
  return tensors;
}

/**
 * Lists the tensors of a safetensors file, with their stored names.
 * @throws {@link BuntaiError} `CORRUPT_MODEL`, `FILE_UNREADABLE`, or `UNSUPPORTED_FORMAT` for a
 *   tensor whose dtype is not floating-point.
 */
export async function listSafetensors(path: string): Promise<StoredTensor[]> {
  return (await withModelFile(path, readSafetensors)).map(requireFloatTensor);
}

/**
 * The length prefix and header of a safetensors file that stores `tensors` in order, as float32.
 */
export function buildSafetensorsHeader(
  tensors: readonly Pick<StoredTensor, 'name' | 'shape'>[],
): Buffer {
  let end = 0;
  const entries = tensors.map(({ name, shape }) => {
    const start = end;
    end += countElements(shape) * ELEMENT_BYTES.F32;
    return [name, { dtype: 'F32', shape, data_offsets: [start, end] }] as const;
  });
  const json = JSON.stringify({ __metadata__: { format: 'pt' }, ...Object.fromEntries(entries) });
  // Padding with spaces aligns the data for readers that memory-map the file.
  const headerLength = Math.ceil(Buffer.byteLength(json) / LENGTH_BYTES) * LENGTH_BYTES;
  const header = Buffer.alloc(LENGTH_BYTES + headerLength, ' ');
  header.writeBigUInt64LE(BigInt(headerLength));
  header.write(json, LENGTH_BYTES);
  return header;
}
