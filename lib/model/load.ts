import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { getErrorCode, BuntaiError } from '../core/errors';
import type { CallOptions } from '../core/progress';
import {
  createCorruptModelError,
  MODEL_FILES,
  parseModelJson,
  REVERSE_DIRECTORY,
  REVERSE_PREFIX,
} from '../huggingface/checkpoint/model-files';
import {
  createReadErrorHandler,
  readModelBytes,
  withModelFile,
} from '../huggingface/checkpoint/open-file';
import { isCheckpoint, readCheckpoint } from '../huggingface/checkpoint/read-checkpoint';
import { listSafetensors } from '../huggingface/checkpoint/safetensors';
import type { Checkpoint } from '../huggingface/checkpoint/types';
import { findModel } from '../huggingface/hub/find-model';
import { computeFileChecksum } from '../io/checksum';
import { createFileError } from '../io/file-errors';
import { checkModelFile } from '../io/untrusted-file';
import type {
  StoredTensor,
  WordArchitecture,
  ModelConfig,
  NativeModel,
  DeviceConfig,
  Precision,
} from '../native/engine-addon';
import { awaitJob } from '../native/job';
import { loadEngine, preloadEngine } from '../native/load';
import type { SerializedVocabulary } from '../native/text-addon';
import { getMecabInfo } from '../tokenizers/mecab';
import {
  type SentencePieceFiles,
  type SentencePieceConfig,
  sentencePieceConfigSchema,
} from '../tokenizers/sentencepiece/files';
import {
  openSentencePiece,
  type SentencePieceTokenizer,
} from '../tokenizers/sentencepiece/open-tokenizer';
import { readCheckpointTokenizer } from '../tokenizers/sentencepiece/read-checkpoint';
import { openWordTokenizer } from '../tokenizers/word-tokenizer';
import { type Manifest, readManifest } from './manifest';
import {
  isT5,
  type TrainingRecord,
  type Model,
  releaseResources,
  releaseOnFailure,
  getModelResources,
  type T5Model,
  type WordModel,
} from './types';

/** The models to read from a directory. With `'reverse'`, the reverse model is the top-level result. */
export type Direction = 'both' | 'forward' | 'reverse';

/** The options of {@link readStoredModel}. */
export interface ReadModelOptions extends CallOptions {
  /** Default: `'both'`. */
  readonly direction?: Direction;
}

/** The settings of a T5's tokenizer that a caller may override. */
export type TokenizerOverrides = Partial<Pick<SentencePieceConfig, 'prefix' | 'normalization'>>;

interface LoadModelOptions extends DeviceConfig, ReadModelOptions, TokenizerOverrides {
  /** Packs the weights for decoding, in this precision. Omit it to load a model for training. */
  readonly inferencePrecision?: Precision;
}

interface StoredModelBase {
  readonly directory: string;
  readonly tensors: readonly StoredTensor[];
  readonly training?: TrainingRecord;
  readonly reverse?: StoredModel;
}

/** A word-level model whose weights are not loaded. */
export interface StoredWordModel extends StoredModelBase {
  readonly architecture: WordArchitecture;
  /** The contents of `vocabulary.json`. */
  readonly serializedVocabulary: SerializedVocabulary;
  /** The contents of `phrases.bin`. Edit family only. */
  readonly serializedCounts?: Uint8Array;
  readonly dictionaryEntries: number;
}

/** A T5 whose weights are not loaded. */
export interface StoredT5 extends StoredModelBase, Checkpoint {
  readonly tokenizerFiles: SentencePieceFiles;
}

/** A model's metadata, tokenizer data and tensor locations, without its weights. */
export type StoredModel = StoredWordModel | StoredT5;

/** The schema of a {@link Precision}. */
export const precisionSchema = z.enum(['fp32', 'bf16', 'int8']);

/** The schema of the option that sets a T5's task prefix. */
export const prefixSchema = sentencePieceConfigSchema.shape.prefix.optional();

const vocabularySchema = z.record(z.string(), z.string().array());

// Builds of IPAdic differ by a few entries; other dictionaries differ by a factor of 2.
const MAX_RELATIVE_DICTIONARY_DIFFERENCE = 0.01;
const MAX_LOAD_ATTEMPTS = 5;

/** Loads a model into memory from a directory or a Hugging Face name. */
export async function loadModel(nameOrPath: string, options: LoadModelOptions): Promise<Model> {
  // LibTorch initializes while the files are verified.
  await preloadEngine();
  // A concurrent save could combine the vocabulary of one model with the weights of another.
  for (let attempt = 1; ; attempt++) {
    const initialRevision = await getRevision(nameOrPath);
    const pendingModel = loadDirections(nameOrPath, options);
    const model = await pendingModel.catch(() => undefined);
    if ((await getRevision(nameOrPath)) === initialRevision) return pendingModel;
    await releaseResources(...getModelResources(model));
    if (attempt < MAX_LOAD_ATTEMPTS) continue;
    throw createFileError(
      'OUTPUT_BUSY',
      { path: nameOrPath },
      `the directory was replaced during each of ${MAX_LOAD_ATTEMPTS} load attempts. Retry after ` +
        'the writing process exits.',
    );
  }
}

/** Changes with each save. A mount point keeps its inode, but every save replaces the manifest. */
async function getRevision(directory: string): Promise<string> {
  const [directoryStats, manifestStats] = await Promise.all(
    [directory, join(directory, MODEL_FILES.manifest)].map((path) =>
      stat(path).catch(() => undefined),
    ),
  );
  return [directoryStats?.ino, manifestStats?.ino, manifestStats?.mtimeMs].join();
}

async function loadDirections(nameOrPath: string, options: LoadModelOptions): Promise<Model> {
  const loadedModels: Model[] = [];
  const loadWithReverse = async (stored: StoredModel): Promise<Model> => {
    const model = await loadSingleModel(nameOrPath, stored, options);
    loadedModels.push(model);
    return stored.reverse ? { ...model, reverse: await loadWithReverse(stored.reverse) } : model;
  };
  try {
    return await withStoredModel(nameOrPath, options, loadWithReverse);
  } catch (error) {
    await releaseResources(...loadedModels.flatMap(getModelResources));
    throw error;
  }
}

async function loadSingleModel(
  nameOrPath: string,
  stored: StoredModel,
  options: LoadModelOptions,
): Promise<Model> {
  if (isT5(stored)) return loadT5Model(stored, options);
  if (options.prefix) {
    const message = `${nameOrPath}: this model is not a T5, so it has no task prefix. Omit \`prefix\`.`;
    throw new BuntaiError('INVALID_OPTION', message);
  }
  return loadWordModel(stored, options);
}

/**
 * Loads the tokenizer and the weights of `stored`, without its reverse model.
 * @param checkTokenizer Runs before any weight is read.
 */
export async function loadT5Model(
  stored: StoredT5,
  options: LoadModelOptions,
  checkTokenizer?: (tokenizer: SentencePieceTokenizer) => Promise<void>,
): Promise<T5Model> {
  const { directory, architecture, tokenizerFiles, generation, training } = stored;
  const { settings } = tokenizerFiles;
  const { prefix = settings.prefix, normalization = settings.normalization } = options;
  const tokenizer = await openSentencePiece(
    { ...tokenizerFiles, settings: { ...settings, prefix, normalization } },
    options.signal,
  );
  return releaseOnFailure([tokenizer], async () => {
    if (tokenizer.info.vocabularySize > architecture.vocabularySize) {
      throw createCorruptModelError(
        join(directory, MODEL_FILES.sentencePiece),
        `the tokenizer has ${tokenizer.info.vocabularySize} ids, but the embedding has only ` +
          `${architecture.vocabularySize} rows`,
      );
    }
    await checkTokenizer?.(tokenizer);
    const network = await loadNetwork(architecture, stored, options);
    return { architecture, tokenizer, network, generation, training };
  });
}

async function loadWordModel(
  stored: StoredWordModel,
  options: LoadModelOptions,
): Promise<WordModel> {
  const {
    directory,
    architecture,
    serializedVocabulary,
    serializedCounts,
    dictionaryEntries,
    training,
  } = stored;
  const { entries } = await getMecabInfo();
  if (Math.abs(entries / dictionaryEntries - 1) > MAX_RELATIVE_DICTIONARY_DIFFERENCE) {
    throw createFileError(
      'DICTIONARY_UNUSABLE',
      { path: directory },
      `the model was trained with a MeCab dictionary of ${dictionaryEntries} entries, but the ` +
        `current one has ${entries}. Set BUNTAI_MECAB_DICTIONARY to the dictionary used in training.`,
    );
  }
  const tokenizer = await openWordTokenizer(
    architecture,
    { serializedVocabulary, serializedCounts },
    options,
  );
  return releaseOnFailure([tokenizer], async () => {
    const config = { ...architecture, ...(await awaitJob(tokenizer.getVocabularySizes())) };
    const network = await loadNetwork(config, stored, options);
    return { architecture, tokenizer, network, training };
  });
}

async function loadNetwork(
  config: ModelConfig,
  { tensors }: StoredModel,
  options: LoadModelOptions,
): Promise<NativeModel> {
  const engine = await loadEngine();
  const { inferencePrecision, signal } = options;
  const network = await awaitJob(
    engine.loadModel(config, options, tensors, inferencePrecision),
    signal,
  );
  const weightNames = new Set((await awaitJob(network.getWeightShapes())).map(({ name }) => name));
  const unexpectedTensor = tensors.find(({ name }) => !weightNames.has(name));
  if (!unexpectedTensor) return network;
  await releaseResources(network);
  throw createCorruptModelError(
    unexpectedTensor.path,
    `the tensor ${unexpectedTensor.name} is not part of the architecture in ${MODEL_FILES.manifest}`,
  );
}

/** Reads and verifies the files of a directory or a Hugging Face name, without loading the weights. */
export function readStoredModel(
  nameOrPath: string,
  options: ReadModelOptions,
): Promise<StoredModel> {
  return withStoredModel(nameOrPath, options, (stored) => Promise.resolve(stored));
}

/**
 * {@link readStoredModel}, but `callback` runs concurrently with the checksums of the weights, which
 * take as long as loading them. A checksum mismatch overrides the result or error of `callback`.
 */
async function withStoredModel<Result>(
  nameOrPath: string,
  options: ReadModelOptions,
  callback: (stored: StoredModel) => Promise<Result>,
): Promise<Result> {
  const pendingChecks: Promise<void>[] = [];
  try {
    return await callback(await readDirections(nameOrPath, options, pendingChecks));
  } finally {
    await Promise.all(pendingChecks);
  }
}

/** Appends the checksum verification of each weights file to `pendingChecks`, without awaiting it. */
async function readDirections(
  nameOrPath: string,
  options: ReadModelOptions,
  pendingChecks: Promise<void>[],
): Promise<StoredModel> {
  const { direction = 'both', signal } = options;
  const directory = await findModel(nameOrPath, options);
  const manifest = await readManifest(directory).catch(async (error: unknown) => {
    if (getErrorCode(error) !== 'NOT_A_MODEL' || !(await isCheckpoint(directory))) throw error;
  });
  const reverseDirectory = join(directory, REVERSE_DIRECTORY);
  const hasReverse = manifest?.hasReverse ?? (await isCheckpoint(reverseDirectory));
  const readReverseModel = (): Promise<StoredModel> =>
    manifest
      ? readReverseModelFiles(directory, pendingChecks)
      : readHuggingFaceCheckpoint(reverseDirectory, signal);
  if (direction === 'reverse') {
    if (hasReverse) return readReverseModel();
    throw createFileError(
      'INVALID_OPTION',
      { path: nameOrPath },
      'the directory has no reverse model. Train with unpaired text, or swap the columns of the pairs.',
    );
  }
  const model = await (manifest
    ? readModelFiles(directory, manifest, pendingChecks)
    : readHuggingFaceCheckpoint(directory, signal));
  if (direction === 'forward' || !hasReverse) return model;
  return { ...model, reverse: await readReverseModel() };
}

async function readHuggingFaceCheckpoint(
  directory: string,
  signal?: AbortSignal,
): Promise<StoredT5> {
  const checkpoint = await readCheckpoint(directory, signal);
  const { vocabularySize } = checkpoint.architecture;
  const tokenizerFiles = await readCheckpointTokenizer(directory, vocabularySize);
  return { ...checkpoint, directory, tokenizerFiles };
}

async function readModelFiles(
  directory: string,
  manifest: Manifest,
  pendingChecks: Promise<void>[],
  filePrefix = '',
): Promise<StoredModel> {
  const getPath = (name: string): string => join(directory, filePrefix + name);
  const { [MODEL_FILES.weights]: weightsChecksum, ...tokenizerChecksums } = manifest.checksums;
  const weightsCheck = verifyChecksum(getPath(MODEL_FILES.weights), weightsChecksum);
  weightsCheck.catch(() => {});
  pendingChecks.push(weightsCheck);
  await Promise.all(
    Object.entries(tokenizerChecksums).map(([name, checksum]) =>
      verifyChecksum(getPath(name), checksum),
    ),
  );
  const tensors = await listSafetensors(getPath(MODEL_FILES.weights));
  if (isT5(manifest)) {
    const path = getPath(MODEL_FILES.sentencePiece);
    const tokenizerFiles = {
      path,
      model: await readModelBytes(path),
      settings: manifest.tokenizer,
    };
    return { ...manifest, directory, tensors, tokenizerFiles };
  }
  const path = getPath(MODEL_FILES.vocabulary);
  const serializedVocabulary = parseModelJson(
    path,
    (await readModelBytes(path)).toString(),
    vocabularySchema,
  );
  const serializedCounts =
    MODEL_FILES.proposerCounts in manifest.checksums
      ? await withModelFile(getPath(MODEL_FILES.proposerCounts), (file) => file.read(0, file.size))
      : undefined;
  return { ...manifest, directory, tensors, serializedVocabulary, serializedCounts };
}

async function readReverseModelFiles(
  directory: string,
  pendingChecks: Promise<void>[],
): Promise<StoredModel> {
  const manifest = await readManifest(directory, REVERSE_PREFIX).catch((cause: unknown) => {
    if (getErrorCode(cause) !== 'NOT_A_MODEL') throw cause;
    throw createCorruptModelError(
      join(directory, REVERSE_PREFIX + MODEL_FILES.manifest),
      'the file is missing or is not a buntai manifest',
      cause,
    );
  });
  return readModelFiles(directory, manifest, pendingChecks, REVERSE_PREFIX);
}

async function verifyChecksum(path: string, expectedChecksum: string): Promise<void> {
  const actualChecksum = await checkModelFile(path)
    .then(() => computeFileChecksum(path))
    .catch(createReadErrorHandler(path));
  if (actualChecksum === expectedChecksum) return;
  throw createCorruptModelError(
    path,
    `the file is truncated or modified: its checksum differs from that in ${MODEL_FILES.manifest}`,
  );
}
