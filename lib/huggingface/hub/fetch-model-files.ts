import { join } from 'node:path';
import { z } from 'zod';
import { CHECKPOINT_FILES, MODEL_FILES, REVERSE_PREFIX } from '../checkpoint/model-files';
import { readModelJson } from '../checkpoint/open-file';
import { readConfig } from '../checkpoint/read-config';
import { selectWeightFile, isShardIndex, readShardIndex } from '../checkpoint/weight-files';
import { createFileError } from '../../io/file-errors';

/** One commit of a model, on the Hub or in the cache. */
export interface Snapshot {
  /** The name used in error messages. */
  readonly displayName: string;
  /** The local directory that receives the files. */
  readonly directory: string;
  readonly fileNames: readonly string[];
  /** Ensures that `name`, one of `fileNames`, exists in `directory`. */
  fetchFile(name: string): Promise<void>;
}

const TOKENIZER_FILE_NAMES = [MODEL_FILES.sentencePiece, 'tokenizer.json'];
const OPTIONAL_FILES = [
  CHECKPOINT_FILES.generationConfig,
  'tokenizer_config.json',
  'special_tokens_map.json',
  'added_tokens.json',
];

const manifestSchema = z.object({
  format: z.literal('buntai'),
  checksums: z.record(z.string(), z.unknown()),
  hasReverse: z.boolean().optional(),
});

/**
 * Fetches only the files needed to load a model. The config is validated first and the weights are
 * fetched last, so a snapshot that has its weights is complete.
 * @throws {@link BuntaiError} `NOT_A_MODEL`, `UNSUPPORTED_FORMAT` or `CORRUPT_MODEL`.
 */
export async function fetchModelFiles(snapshot: Snapshot): Promise<void> {
  const requiredFiles = (await listBuntaiFiles(snapshot)) ?? (await listCheckpointFiles(snapshot));
  const missingFile = requiredFiles.find((name) => !snapshot.fileNames.includes(name));
  if (missingFile !== undefined) throw createMissingFileError(snapshot, missingFile);
  for (const name of requiredFiles) await snapshot.fetchFile(name);
}

async function listBuntaiFiles(snapshot: Snapshot, prefix = ''): Promise<string[] | undefined> {
  const manifestName = prefix + MODEL_FILES.manifest;
  if (!snapshot.fileNames.includes(manifestName)) return undefined;
  await snapshot.fetchFile(manifestName);
  // Other libraries also use the file name `model.json`.
  const path = join(snapshot.directory, manifestName);
  const manifest = await readModelJson(path, manifestSchema).catch(() => undefined);
  if (!manifest) return undefined;
  const nonWeightFiles = Object.keys(manifest.checksums).filter(
    (name) => name !== MODEL_FILES.weights,
  );
  const reverseFiles =
    manifest.hasReverse && !prefix && (await listBuntaiFiles(snapshot, REVERSE_PREFIX));
  return [
    ...(reverseFiles || []),
    ...[...nonWeightFiles, MODEL_FILES.weights].map((name) => prefix + name),
  ];
}

async function listCheckpointFiles(snapshot: Snapshot): Promise<string[]> {
  const { displayName, directory, fileNames } = snapshot;
  const { config } = CHECKPOINT_FILES;
  if (!fileNames.includes(config))
    throw createMissingFileError(snapshot, `${config} or ${MODEL_FILES.manifest}`);
  await snapshot.fetchFile(config);
  await readConfig(join(directory, config));

  const weightFile = selectWeightFile(displayName, fileNames);
  if (!TOKENIZER_FILE_NAMES.some((name) => fileNames.includes(name))) {
    throw createMissingFileError(snapshot, TOKENIZER_FILE_NAMES.join(' or '));
  }
  const metadataFiles = [...OPTIONAL_FILES, ...TOKENIZER_FILE_NAMES].filter((name) =>
    fileNames.includes(name),
  );
  if (!isShardIndex(weightFile)) return [...metadataFiles, weightFile];
  await snapshot.fetchFile(weightFile);
  return [...metadataFiles, ...new Set((await readShardIndex(directory, weightFile)).values())];
}

function createMissingFileError({ displayName }: Snapshot, missingFile: string): Error {
  return createFileError(
    'NOT_A_MODEL',
    { path: displayName },
    `this is not a model: it contains no ${missingFile}.`,
  );
}
