import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
// Recorded from torch by record-forms.py.
import digests from '../fixtures/t5/forms/values.json';
import { isCheckpoint, readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import {
  copyFixture,
  hashTensors,
  editFile,
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
  readJson,
  getWeightShapes,
} from './directories';

const T5_V1_0 = {
  activation: 'relu',
  isGated: false,
  tieWordEmbeddings: true,
  scaleDecoderOutput: true,
};
const T5_V1_1 = {
  activation: 'gelu-tanh',
  isGated: true,
  tieWordEmbeddings: false,
  scaleDecoderOutput: false,
};

test.each(Object.entries(digests))(
  '%s contains the values that torch saved',
  async (format, digest) => {
    const { tensors } = await readCheckpoint(getFixturePath(`forms/${format}`));
    expect(await hashTensors(tensors)).toBe(digest);
  },
);

test.each(['v1.0', 'v1.1', 'mt5'])(
  'the tiny model %s has the recorded weight shapes',
  async (name) => {
    const { tensors } = await readCheckpoint(getFixturePath(name));
    expect(getWeightShapes(tensors)).toEqual(readJson(getFixturePath(name), 'oracle.json').weights);
  },
);

test('the architecture matches config.json', async () => {
  expect((await readCheckpoint(getFixturePath('v1.1'))).architecture).toEqual({
    family: 't5',
    vocabularySize: 422,
    hiddenSize: 18,
    headCount: 2,
    headSize: 7,
    feedForwardSize: 21,
    encoderLayerCount: 3,
    decoderLayerCount: 2,
    bucketCount: 8,
    maxDistance: 12,
    normEpsilon: 1e-6,
    ...T5_V1_1,
  });
});

const earlyConfig = {
  num_decoder_layers: undefined,
  relative_attention_max_distance: undefined,
  feed_forward_proj: undefined,
  dense_act_fn: undefined,
  is_gated_act: undefined,
  decoder_start_token_id: undefined,
};

test.each([
  ['v1.0', {}, T5_V1_0],
  ['v1.0', earlyConfig, { ...T5_V1_0, decoderLayerCount: 2, maxDistance: 128 }],
  ['mt5', {}, T5_V1_1],
  ['mt5', { ...earlyConfig, num_decoder_layers: 1, scale_decoder_outputs: true }, T5_V1_1],
  ['forms/v5-t5-1.0', {}, T5_V1_0],
  ['forms/v5-t5-1.1', {}, T5_V1_1],
  ['forms/v5-mt5', {}, T5_V1_1],
  ['forms/safetensors-f16-copies', {}, T5_V1_0],
  [
    'forms/zip',
    { tie_word_embeddings: false, scale_decoder_outputs: null },
    { tieWordEmbeddings: true },
  ],
  ['v1.1', { dense_act_fn: 'gelu' }, { activation: 'gelu', isGated: true }],
  ['v1.1', { dense_act_fn: null, feed_forward_proj: 'gated-silu' }, { activation: 'silu' }],
])('%s with %j is read as %j', async (name, settings, expected) => {
  expect((await readCheckpoint(copyFixture(name, settings))).architecture).toMatchObject(expected);
});

test.each([
  [{}, {}],
  [
    { num_beams: 4, length_penalty: 0 },
    { beams: 4, lengthPenalty: 0 },
  ],
  [{ max_length: 50, eos_token_id: [1], num_beams: null }, { maxTokens: 49 }],
  [{ max_length: 50, max_new_tokens: 7 }, { maxTokens: 7 }],
  [{ task_specific_params: { summarization: { num_beams: 4 } } }, {}],
])('the settings %j are read as %j from either config file', async (settings, expected) => {
  const withGenerationConfig = copyFixture('v1.0', { num_beams: 9, max_length: 9 });
  editFile(withGenerationConfig, 'generation_config.json', () => JSON.stringify(settings));
  expect((await readCheckpoint(withGenerationConfig)).generation).toStrictEqual(expected);
  expect((await readCheckpoint(copyFixture('forms/zip', settings))).generation).toStrictEqual(
    expected,
  );
});

test('the embedding may be stored under the name of either stack', async () => {
  const directory = editFile(
    copyFixture('forms/safetensors-f16-copies'),
    'model.safetensors',
    (bytes) => bytes.replace('shared.weight', 'unused.weight'),
  );
  const { tensors } = await readCheckpoint(directory);
  expect(await hashTensors(tensors)).toBe(digests['safetensors-f16-copies']);
});

test('safetensors is preferred to a pickle', async () => {
  const directory = copyFixture('v1.0');
  writeFileSync(join(directory, 'pytorch_model.bin'), 'never opened');
  await expect(readCheckpoint(directory)).resolves.toBeDefined();
});

test('a shard may be a symbolic link to a blob, as in the Hub cache', async () => {
  const cacheDirectory = createTemporaryDirectory();
  const [directory, blob] = [
    join(cacheDirectory, 'snapshots/commit'),
    join(cacheDirectory, 'blobs/hash'),
  ];
  for (const path of [directory, dirname(blob)]) mkdirSync(path, { recursive: true });
  renameSync(copyFixture('forms/zip-shards-bf16'), directory);
  const shard = join(directory, 'pytorch_model-00001-of-00002.bin');
  renameSync(shard, blob);
  symlinkSync(blob, shard);
  expect(await hashTensors((await readCheckpoint(directory)).tensors)).toBe(
    digests['zip-shards-bf16'],
  );
});

test('a checkpoint is a directory with a config.json', async () => {
  expect(await isCheckpoint(getFixturePath('mt5'))).toBe(true);
  expect(await isCheckpoint(getFixturePath('forms'))).toBe(false);
  expect(await isCheckpoint(getFixturePath('mt5/config.json'))).toBe(false);
});

test('an abort signal cancels reading', async () => {
  const controller = new AbortController();
  const promise = readCheckpoint(getFixturePath('forms/zip'), controller.signal);
  controller.abort();
  await expect(promise).rejects.toMatchObject({ code: 'ABORTED' });
});

describe('errors', () => {
  test.each([
    [{ model_type: 'bart' }, 'NOT_A_MODEL', "'bart'"],
    [{ model_type: undefined }, 'NOT_A_MODEL', 'no model_type'],
    [{ eos_token_id: [1, 2] }, 'UNSUPPORTED_FORMAT', 'eos_token_id'],
    [{ decoder_start_token_id: 3 }, 'UNSUPPORTED_FORMAT', 'decoder_start_token_id'],
    [{ dense_act_fn: 'mish' }, 'UNSUPPORTED_FORMAT', 'mish'],
    [{ num_layers: 1e9 }, 'UNSUPPORTED_FORMAT', 'num_layers'],
    [{ d_model: '18' }, 'UNSUPPORTED_FORMAT', 'd_model'],
    [{ relative_attention_max_distance: 16 }, 'UNSUPPORTED_FORMAT', 'max_distance'],
    [{ num_layers: 3 }, 'CORRUPT_MODEL', 'encoder.block.2.layer.0.SelfAttention.q.weight is miss'],
    [{ num_layers: 1 }, 'CORRUPT_MODEL', 'unexpected tensor encoder.block.1.'],
    [{ d_ff: 30 }, 'CORRUPT_MODEL', 'DenseReluDense.wi.weight has shape [29, 18]'],
    [{ tie_word_embeddings: false }, 'CORRUPT_MODEL', 'lm_head.weight is missing'],
  ])('a config with %j', async (settings, code, text) => {
    await expect(readCheckpoint(copyFixture('v1.0', settings))).rejects.toMatchObject(
      errorContaining(code, text),
    );
  });

  const [SAFETENSORS_FILE, PYTORCH_FILE] = ['model.safetensors', 'pytorch_model.bin'];
  const INDEX_FILE = 'model.safetensors.index.json';
  const createReplacer = (from: string | RegExp, to: string) => (bytes: string) =>
    bytes.replace(from, to);
  const dropLastByte = (bytes: string) => bytes.slice(0, -1);
  const createLfsPointer = () =>
    'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 242043056\n';
  // The shape (7, 4) of the embedding, its memo index, and its strides (4, 1).
  // eslint-disable-next-line no-control-regex -- these are a pickle's bytes
  const layoutPattern = /K\x07K\x04(\x86q.)K\x04K\x01/s;

  test.each([
    ['v1.0', SAFETENSORS_FILE, 'truncated', dropLastByte],
    ['forms/zip', PYTORCH_FILE, 'truncated', dropLastByte],
    ['forms/legacy', PYTORCH_FILE, 'truncated', dropLastByte],
    ['forms/legacy', PYTORCH_FILE, 'truncated', (bytes: string) => bytes.slice(0, 500)],
    ['v1.0', SAFETENSORS_FILE, 'truncated', () => ''],
    ['v1.0', SAFETENSORS_FILE, 'Git LFS pointer', createLfsPointer],
    ['forms/zip', PYTORCH_FILE, 'Git LFS pointer', createLfsPointer],
    ['v1.0', SAFETENSORS_FILE, 'not a safetensors file', () => '<!doctype html>'],
    ['forms/zip', PYTORCH_FILE, 'not in a torch.save format', () => '<!doctype html>'],
    ['v1.0', 'config.json', 'corrupt', () => '{'],
    [
      'v1.1',
      SAFETENSORS_FILE,
      'shared.weight is missing',
      createReplacer('shared.weight', 'unused.weight'),
    ],
    ['v1.0', SAFETENSORS_FILE, 'do not match its shape', createReplacer('[422,18]', '[423,18]')],
    [
      'forms/legacy',
      PYTORCH_FILE,
      'shared.weight is larger',
      createReplacer(layoutPattern, 'K\x07K\x04$1K\x05K\x01'),
    ],
    [
      'forms/legacy',
      PYTORCH_FILE,
      'shared.weight is larger',
      createReplacer(layoutPattern, 'K\x7fK\x04$1K\x00K\x01'),
    ],
    ['forms/safetensors-shards', INDEX_FILE, '../model-', createReplacer('"model-', '"../model-')],
    ['forms/safetensors-shards', INDEX_FILE, '/model-', createReplacer('"model-', '"/model-')],
  ])('%s with a corrupt %s: %s', async (name, file, text, transform) => {
    const directory = editFile(copyFixture(name), file, transform);
    await expect(readCheckpoint(directory)).rejects.toMatchObject({
      ...errorContaining('CORRUPT_MODEL', text),
      path: join(directory, file),
    });
  });

  test.each([
    [
      'forms/legacy',
      PYTORCH_FILE,
      'builtins.print',
      createReplacer('collections\nOrderedDict', 'builtins\nprint'),
    ],
    [
      'forms/zip',
      PYTORCH_FILE,
      'torch.QInt8Storage',
      createReplacer('FloatStorage', 'QInt8Storage'),
    ],
    ['forms/zip', PYTORCH_FILE, 'big-endian', createReplacer('little', 'big   ')],
    ['forms/legacy', PYTORCH_FILE, 'protocol 4', createReplacer('\x80\x02', '\x80\x04')],
    ['v1.0', SAFETENSORS_FILE, "'I32'", createReplacer('"F32"', '"I32"')],
    ['v1.1', SAFETENSORS_FILE, 'encoder.embed_tokens.weight differs', renameHead],
  ])('%s with an unsupported %s: %s', async (name, file, text, transform) => {
    await expect(
      readCheckpoint(editFile(copyFixture(name), file, transform)),
    ).rejects.toMatchObject(errorContaining('UNSUPPORTED_FORMAT', text));
  });

  function renameHead(bytes: string): string {
    const [from, to] = ['lm_head.weight', 'encoder.embed_tokens.weight'];
    const renamed = Buffer.from(bytes.replace(from, to), 'latin1');
    renamed.writeUInt32LE(renamed.readUInt32LE() + to.length - from.length);
    return renamed.toString('latin1');
  }

  test.each([
    ['tf_model.h5', 'UNSUPPORTED_FORMAT', 'TensorFlow'],
    ['flax_model.msgpack', 'UNSUPPORTED_FORMAT', 'Flax'],
    ['README.md', 'NOT_A_MODEL', 'no weights'],
  ])('a directory with only %s', async (name, code, text) => {
    const directory = copyFixture('forms/zip');
    renameSync(join(directory, PYTORCH_FILE), join(directory, name));
    await expect(readCheckpoint(directory)).rejects.toMatchObject(errorContaining(code, text));
  });

  test('a shard that is missing, or is a directory', async () => {
    const directory = copyFixture('forms/zip-shards-bf16');
    const path = join(directory, 'pytorch_model-00002-of-00002.bin');
    rmSync(path);
    await expect(readCheckpoint(directory)).rejects.toMatchObject({ code: 'CORRUPT_MODEL', path });
    mkdirSync(path);
    await expect(readCheckpoint(directory)).rejects.toMatchObject({ code: 'CORRUPT_MODEL', path });
  });

  test.each([
    ['absent', 'no such directory'],
    ['mt5/config.json', 'it is a file'],
    ['forms', 'no config.json'],
  ])('the path %s', async (name, text) => {
    await expect(readCheckpoint(getFixturePath(name))).rejects.toMatchObject(
      errorContaining('NOT_A_MODEL', text),
    );
  });
});
