import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getErrorCode, getErrorMessage } from '../../core/errors';
import { throwIfAborted } from '../../core/progress';
import { createFileError } from '../../io/file-errors';
import { listWeights, type Weights } from './list-weights';
import {
  CHECKPOINT_FILES,
  createCorruptModelError,
  createUnsupportedFormatError,
} from './model-files';
import { readConfig, readGenerationConfig } from './read-config';
import { haveSameValues } from './read-floats';
import { requireFloatTensor, countElements } from './tensor-layout';
import {
  EMBEDDING_NAMES,
  getEmbeddingMapping,
  getLmHeadMapping,
  type TensorMapping,
  getStackMappings,
} from './tensor-names';
import { type Checkpoint, ELEMENT_BYTES, type StoredTensor, type T5Architecture } from './types';
import { selectWeightFile } from './weight-files';

const { config: CONFIG_FILE, generationConfig: GENERATION_CONFIG_FILE } = CHECKPOINT_FILES;

// Early checkpoints contain a cross-attention bias that T5 does not use.
const UNUSED_BIAS = 'decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight';

/** Whether `directory` has the layout of a `transformers` checkpoint, of any model type. */
export function isCheckpoint(directory: string): Promise<boolean> {
  return stat(join(directory, CONFIG_FILE)).then(
    (stats) => stats.isFile(),
    () => false,
  );
}

/**
 * Reads the config and tensor index of a `transformers` T5 checkpoint. It executes no code and
 * loads no weights.
 * @throws {@link BuntaiError} `NOT_A_MODEL`, `CORRUPT_MODEL`, `UNSUPPORTED_FORMAT`,
 *   `FILE_UNREADABLE` or `ABORTED`.
 * @example
 * const { architecture } = await readCheckpoint(await findModel('google-t5/t5-small'));
 * architecture.hiddenSize; // 512
 */
export async function readCheckpoint(directory: string, signal?: AbortSignal): Promise<Checkpoint> {
  throwIfAborted(signal);
  const fileNames = await listCheckpointDirectory(directory);
  const configArchitecture = await readConfig(join(directory, CONFIG_FILE));
  const generationFile = fileNames.includes(GENERATION_CONFIG_FILE)
    ? GENERATION_CONFIG_FILE
    : CONFIG_FILE;
  const generation = await readGenerationConfig(join(directory, generationFile));
  const weights = await listWeights(directory, selectWeightFile(directory, fileNames), signal);

  const embedding = await findEmbedding(weights, configArchitecture, signal);
  const mappings = getStackMappings(configArchitecture);
  const stackTensors = mappings.map((mapping) => requireTensor(weights, mapping));
  checkNoUnexpectedTensors(weights, mappings);
  const head = await findSeparateHead(weights, configArchitecture, embedding, signal);
  const tensors = [embedding, ...stackTensors, ...(head ? [head] : [])];
  checkTotalSize(weights, tensors);
  return { architecture: { ...configArchitecture, tieWordEmbeddings: !head }, tensors, generation };
}

async function listCheckpointDirectory(directory: string): Promise<string[]> {
  const createNotAModelError = (message: string, cause?: unknown): Error =>
    createFileError('NOT_A_MODEL', { path: directory, cause }, `this is not a model: ${message}.`);
  const fileNames = await readdir(directory).catch((cause: unknown) => {
    if (getErrorCode(cause) === 'ENOENT')
      throw createNotAModelError('there is no such directory', cause);
    if (getErrorCode(cause) === 'ENOTDIR')
      throw createNotAModelError('it is a file. Specify its directory', cause);
    const message = `the directory cannot be read (${getErrorMessage(cause)}). Check its permissions.`;
    throw createFileError('FILE_UNREADABLE', { path: directory, cause }, message);
  });
  if (!fileNames.includes(CONFIG_FILE)) throw createNotAModelError(`it contains no ${CONFIG_FILE}`);
  return fileNames;
}

function requireTensor(
  { path, tensors }: Weights,
  { transformersName, engineName, shape }: TensorMapping,
): StoredTensor {
  const tensor = tensors.get(transformersName);
  if (!tensor) throw createCorruptModelError(path, `the tensor ${transformersName} is missing`);
  const stored = requireFloatTensor(tensor);
  const [actual, expected] = [tensor.shape.join(', '), shape.join(', ')];
  if (actual !== expected) {
    const message = `${transformersName} has shape [${actual}], but ${CONFIG_FILE} requires [${expected}]`;
    throw createCorruptModelError(tensor.path, message);
  }
  return { ...stored, name: engineName };
}

async function findEmbedding(
  weights: Weights,
  architecture: T5Architecture,
  signal?: AbortSignal,
): Promise<StoredTensor> {
  const mapping = getEmbeddingMapping(architecture);
  const [name = mapping.transformersName, ...aliases] = EMBEDDING_NAMES.filter((alias) =>
    weights.tensors.has(alias),
  );
  const embedding = requireTensor(weights, { ...mapping, transformersName: name });
  for (const alias of aliases) {
    if (
      !(await haveSameValues(
        embedding,
        requireTensor(weights, { ...mapping, transformersName: alias }),
        signal,
      ))
    ) {
      const message = `${alias} differs from ${name}, but buntai supports only a shared embedding`;
      throw createUnsupportedFormatError(weights.path, message);
    }
  }
  return embedding;
}

async function findSeparateHead(
  weights: Weights,
  configArchitecture: T5Architecture,
  embedding: StoredTensor,
  signal?: AbortSignal,
): Promise<StoredTensor | undefined> {
  const mapping = getLmHeadMapping(configArchitecture);
  if (configArchitecture.tieWordEmbeddings && !weights.tensors.has(mapping.transformersName))
    return undefined;
  const head = requireTensor(weights, mapping);
  return (await haveSameValues(head, embedding, signal)) ? undefined : head;
}

/** Ignoring a tensor of a layer would change the output. Heads for other tasks can be ignored. */
function checkNoUnexpectedTensors({ tensors }: Weights, mappings: readonly TensorMapping[]): void {
  const expectedNames = new Set([
    ...mappings.map(({ transformersName }) => transformersName),
    UNUSED_BIAS,
  ]);
  for (const { name, path } of tensors.values()) {
    if (/^(en|de)coder\.block\./.test(name) && !expectedNames.has(name)) {
      throw createCorruptModelError(
        path,
        `unexpected tensor ${name} for the architecture in ${CONFIG_FILE}`,
      );
    }
  }
}

/** Overlapping tensors would let a small file cause an unbounded allocation. */
function checkTotalSize({ path, totalBytes }: Weights, tensors: readonly StoredTensor[]): void {
  const sizes = tensors.map(({ shape, dtype }) => countElements(shape) * ELEMENT_BYTES[dtype]);
  if (sizes.reduce((sum, size) => sum + size) > totalBytes) {
    throw createCorruptModelError(
      path,
      'the tensors overlap: their total size exceeds the file size',
    );
  }
}
