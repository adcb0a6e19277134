import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StoredTensor } from '../../lib/huggingface/checkpoint/types';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import {
  listSafetensors,
  buildSafetensorsHeader,
} from '../../lib/huggingface/checkpoint/safetensors';
import { writeCheckpoint } from '../../lib/huggingface/checkpoint/write-checkpoint';
import digests from '../fixtures/t5/forms/values.json';
import {
  hashTensors,
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
  readJson,
  getWeightShapes,
  readTensorBytes,
} from './directories';

const filterByName = (tensors: readonly StoredTensor[], expectedName: string) =>
  tensors.filter(({ name }) => name === expectedName);

async function writeToTemporaryDirectory(
  checkpoint: Parameters<typeof writeCheckpoint>[1],
): Promise<string> {
  const directory = createTemporaryDirectory();
  await writeCheckpoint(directory, checkpoint);
  return directory;
}

/** Concatenates the entries with the same name, as a buntai model stores them. */
async function fuseTensors(tensors: readonly StoredTensor[]): Promise<StoredTensor[]> {
  const path = join(createTemporaryDirectory(), 'model.safetensors');
  const entries = Object.entries(getWeightShapes(tensors)).map(([name, shape]) => ({
    name,
    shape,
  }));
  writeFileSync(
    path,
    Buffer.concat([buildSafetensorsHeader(entries), await readTensorBytes(tensors)]),
  );
  return listSafetensors(path);
}

test.each(['v1.0', 'v1.1', 'mt5'])('%s is written as transformers wrote it', async (name) => {
  const checkpoint = await readCheckpoint(getFixturePath(name));
  const directory = await writeToTemporaryDirectory({
    ...checkpoint,
    tensors: await fuseTensors(checkpoint.tensors),
  });
  const [actual, expected] = await Promise.all(
    [directory, getFixturePath(name)].map((path) =>
      listSafetensors(join(path, 'model.safetensors')),
    ),
  );
  expect(getWeightShapes(actual)).toEqual(getWeightShapes(expected));
  expect(await hashTensors(actual)).toBe(await hashTensors(expected));

  const config = readJson(directory, 'config.json');
  const original = { tie_word_embeddings: true, ...readJson(getFixturePath(name), 'config.json') };
  expect({
    ...original,
    architectures: ['T5ForConditionalGeneration'],
    model_type: 't5',
    scale_decoder_outputs: original.tie_word_embeddings,
  }).toMatchObject(config);
  expect((await readCheckpoint(directory)).architecture).toEqual(checkpoint.architecture);
});

test.each(Object.entries(digests))('%s keeps its values, as float32', async (format, digest) => {
  const directory = await writeToTemporaryDirectory(
    await readCheckpoint(getFixturePath(`forms/${format}`)),
  );
  const { tensors } = await readCheckpoint(directory);
  expect(tensors.every(({ dtype, offset }) => dtype === 'F32' && offset % 4 === 0)).toBe(true);
  expect(await hashTensors(tensors)).toBe(digest);
});

test.each([
  { tieWordEmbeddings: true, scaleDecoderOutput: true },
  { tieWordEmbeddings: true, scaleDecoderOutput: false },
  { activation: 'gelu' },
  { activation: 'silu' },
] as const)('a gated model with %j reads back the same', async (overrides) => {
  const original = await readCheckpoint(getFixturePath('v1.1'));
  const architecture = { ...original.architecture, ...overrides };
  const tensors = original.tensors.slice(0, architecture.tieWordEmbeddings ? -1 : undefined);
  const generation = { beams: 3, lengthPenalty: 0.6, maxTokens: 40 };
  const directory = await writeToTemporaryDirectory({
    architecture,
    tensors,
    generation,
    dropout: 0.2,
  });
  expect(await readCheckpoint(directory)).toMatchObject({ architecture, generation });
  // transformers 4 scales the output exactly when this flag is true.
  expect(readJson(directory, 'config.json')).toMatchObject({
    tie_word_embeddings: architecture.scaleDecoderOutput,
    dropout_rate: 0.2,
  });
});

test("with an untied head, the decoder's output scale is folded into the final norm", async () => {
  const original = await readCheckpoint(getFixturePath('forms/v5-t5-1.1'));
  const architecture = { ...original.architecture, scaleDecoderOutput: true };
  const result = await readCheckpoint(
    await writeToTemporaryDirectory({ ...original, architecture }),
  );
  expect(result.architecture.scaleDecoderOutput).toBe(false);
  const [before, after] = await Promise.all(
    [original, result].map(({ tensors }) =>
      readTensorBytes(filterByName(tensors, 'decoder.norm.weight')),
    ),
  );
  expect(after.readFloatLE()).toBe(before.readFloatLE() / Math.sqrt(architecture.hiddenSize));
});

test('a transposed tensor of several chunks is read in row-major order', async () => {
  const [rowCount, columnCount] = [700, 500];
  const path = join(createTemporaryDirectory(), 'data');
  const stored = new Float32Array(rowCount * columnCount).map(
    (_, index) => (index % rowCount) * columnCount + Math.floor(index / rowCount),
  );
  writeFileSync(path, stored);
  const layout = { offset: 0, shape: [rowCount, columnCount], strides: [1, rowCount] };
  const values = await readTensorBytes([{ name: 'weight', path, dtype: 'F32', ...layout }]);
  expect(values.equals(Buffer.from(stored.map((_, index) => index).buffer))).toBe(true);
});

test.each([
  [{ encoderLayerCount: 4 }, 'encoder.3.self_attention.query_key_value.weight is missing'],
  [{ tieWordEmbeddings: true }, 'head.weight'],
  [{ feedForwardSize: 22 }, 'encoder.0.feed_forward.expand.weight'],
])('tensors that do not match %j are rejected', async (overrides, text) => {
  const checkpoint = await readCheckpoint(getFixturePath('v1.1'));
  const architecture = { ...checkpoint.architecture, ...overrides };
  await expect(writeToTemporaryDirectory({ ...checkpoint, architecture })).rejects.toMatchObject(
    errorContaining('CORRUPT_MODEL', text),
  );
});

test('an unwritable directory gives FILE_UNWRITABLE, and an abort gives ABORTED', async () => {
  const checkpoint = await readCheckpoint(getFixturePath('v1.0'));
  await expect(
    writeCheckpoint(join(createTemporaryDirectory(), 'absent'), checkpoint),
  ).rejects.toMatchObject({
    code: 'FILE_UNWRITABLE',
  });
  await expect(
    writeCheckpoint(createTemporaryDirectory(), checkpoint, AbortSignal.abort()),
  ).rejects.toMatchObject({ code: 'ABORTED' });
});
