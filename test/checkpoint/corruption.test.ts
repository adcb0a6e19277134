import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { ELEMENT_BYTES } from '../../lib/huggingface/checkpoint/types';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import { BuntaiError } from '../../lib/core/errors';
import { copyFixture } from './directories';

const PROPERTY_OPTIONS = { seed: 1, numRuns: 150 };

describe.each([
  ['v5-t5-1.1', 'model.safetensors'],
  ['zip', 'pytorch_model.bin'],
  ['zip-scattered', 'pytorch_model.bin'],
  ['zip64-f64', 'pytorch_model.bin'],
  ['legacy', 'pytorch_model.bin'],
])('%s', (format, name) => {
  const directory = copyFixture(`forms/${format}`);
  const path = join(directory, name);
  const originalBytes = readFileSync(path);
  const position = fc.nat(originalBytes.length - 1);

  test('is rejected when truncated at any length', async () => {
    const property = fc.asyncProperty(position, async (length) => {
      writeFileSync(path, originalBytes.subarray(0, length));
      await expect(readCheckpoint(directory)).rejects.toMatchObject({
        code: 'CORRUPT_MODEL',
        path,
      });
    });
    await fc.assert(property, PROPERTY_OPTIONS);
  });

  test('with mutated bytes is rejected, or lists only in-bounds tensors', async () => {
    const mutationLists = fc.array(fc.tuple(position, fc.nat(255)), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(mutationLists, async (mutations) => {
      const bytes = Buffer.from(originalBytes);
      for (const [index, value] of mutations) bytes[index] = value;
      writeFileSync(path, bytes);
      const { tensors } = await readCheckpoint(directory).catch((error) => {
        expect(error).toBeInstanceOf(BuntaiError);
        return { tensors: [] };
      });
      for (const { offset, dtype, shape, strides } of tensors) {
        const lastElementIndex = shape.reduce(
          (sum, size, dimension) => sum + (size - 1) * strides[dimension],
          0,
        );
        expect(offset + (lastElementIndex + 1) * ELEMENT_BYTES[dtype]).toBeLessThanOrEqual(
          bytes.length,
        );
      }
    });
    await fc.assert(property, PROPERTY_OPTIONS);
  });
});

test.each(['}', '(', 'N\x85'])('a pickle of a million %j opcodes is rejected', async (opcodes) => {
  const directory = copyFixture('forms/legacy');
  writeFileSync(join(directory, 'pytorch_model.bin'), `\x80\x02${opcodes.repeat(1e6)}.`, 'latin1');
  await expect(readCheckpoint(directory)).rejects.toThrow('the pickle exceeds the limit');
});

test('overlapping tensors are rejected', async () => {
  const directory = copyFixture('v1.0');
  const path = join(directory, 'model.safetensors');
  const originalBytes = readFileSync(path);
  const dataOffset = 8 + originalBytes.readUInt32LE();
  const header = originalBytes
    .toString('latin1', 0, dataOffset)
    .replace(/(?<=offsets":)\[(\d+),(\d+)\]/g, (range, start, end) =>
      `[0,${end - start}]`.padEnd(range.length),
    );
  writeFileSync(path, header.padEnd(originalBytes.length / 2), 'latin1');
  await expect(readCheckpoint(directory)).rejects.toThrow('overlap');
});
