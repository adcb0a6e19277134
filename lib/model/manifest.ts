import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import {
  CHECKPOINT_FILES,
  MODEL_FILES,
  parseModelJson,
} from '../huggingface/checkpoint/model-files';
import { createReadErrorHandler } from '../huggingface/checkpoint/open-file';
import { getErrorCode } from '../core/errors';
import { readModelFile } from '../io/untrusted-file';
import { createFileError } from '../io/file-errors';
import { sentencePieceConfigSchema } from '../tokenizers/sentencepiece/files';
import {
  serializeArchitecture,
  storedT5ArchitectureSchema,
  storedWordArchitectureSchema,
} from './architecture';
import { generationConfigShape } from './generation-config';

/** Incremented whenever an earlier version of buntai would misread a model directory. */
export const FORMAT_VERSION = 1;

const headerSchema = z.object({
  format: z.unknown().optional(),
  formatVersion: z.int().optional(),
  architecture: z.object({ family: z.unknown().optional() }).catch({}),
});

const metricsSchema = z.object({
  bleu: z.number(),
  chrf: z.number(),
  meteor: z.number(),
  sari: z.number(),
});

const trainingSchema = z.object({
  preset: z.string(),
  base: z.string().optional(),
  seed: z.int(),
  precision: z.enum(['fp32', 'bf16']),
  trainPairs: z.int().optional(),
  validPairs: z.int(),
  startLoss: z.number().optional(),
  bestEpoch: z.int(),
  history: z
    .object({ epoch: z.int(), step: z.int(), trainLoss: z.number(), validLoss: z.number() })
    .array()
    .readonly(),
  validScores: z.object({ pairs: z.int(), model: metricsSchema, copy: metricsSchema }).optional(),
  unpaired: z
    .object({ sourceSentences: z.int(), targetSentences: z.int(), used: z.boolean() })
    .optional(),
  inputs: z.record(z.enum(['settings', 'checksums']), z.record(z.string(), z.string())).optional(),
});

const commonSchema = z.object({
  format: z.literal('buntai'),
  formatVersion: z.literal(FORMAT_VERSION),
  /** The version of buntai that wrote the directory. */
  writtenBy: z.string(),
  training: trainingSchema.optional(),
  /** Whether the directory also contains a target-to-source model. */
  hasReverse: z.boolean().default(false),
});

const wordManifestSchema = commonSchema
  .extend({
    architecture: storedWordArchitectureSchema,
    /** The entry count of the MeCab dictionary, used to detect a different dictionary. */
    dictionaryEntries: z.int().positive(),
    checksums: z.object({
      [MODEL_FILES.vocabulary]: z.string(),
      [MODEL_FILES.proposerCounts]: z.string().optional(),
      [MODEL_FILES.weights]: z.string(),
    }),
  })
  .refine(
    ({ architecture, checksums }) =>
      (architecture.family === 'edit') === MODEL_FILES.proposerCounts in checksums,
    `checksums must list ${MODEL_FILES.proposerCounts} if and only if the model family is 'edit'`,
  );

const t5ManifestSchema = commonSchema.extend({
  architecture: storedT5ArchitectureSchema,
  tokenizer: sentencePieceConfigSchema,
  generation: z.object(generationConfigShape),
  checksums: z.object({
    [MODEL_FILES.sentencePiece]: z.string(),
    [MODEL_FILES.weights]: z.string(),
  }),
});

/** The parsed contents of `model.json`. */
export type Manifest = z.output<typeof wordManifestSchema> | z.output<typeof t5ManifestSchema>;

/** Returns `manifest` with the keys that `model.json` stores, in the same order. */
export function serializeManifest(manifest: Manifest): object {
  return { ...manifest, architecture: serializeArchitecture(manifest.architecture) };
}

/**
 * Reads the `model.json` of `directory`, or that of its reverse model if `filePrefix` is given.
 * @throws {@link BuntaiError} `NOT_A_MODEL`, `FILE_UNREADABLE`, `CORRUPT_MODEL`, or
 *   `UNSUPPORTED_FORMAT` if `formatVersion` exceeds {@link FORMAT_VERSION}.
 */
export async function readManifest(directory: string, filePrefix = ''): Promise<Manifest> {
  const path = join(directory, filePrefix + MODEL_FILES.manifest);
  const hint = 'Specify a directory that `buntai train --out` wrote, or a T5 checkpoint.';
  const bytes = await readModelFile(path).catch(async (cause: unknown) => {
    if (getErrorCode(cause) !== 'ENOENT' && getErrorCode(cause) !== 'ENOTDIR')
      createReadErrorHandler(path)(cause);
    const problem = await stat(directory).then(
      (stats) =>
        stats.isDirectory()
          ? `the directory contains no ${MODEL_FILES.manifest} or ${CHECKPOINT_FILES.config}`
          : 'the path is a file',
      () => 'there is no such directory',
    );
    const message = `this is not a model: ${problem}. ${hint}`;
    throw createFileError('NOT_A_MODEL', { path: directory, cause }, message);
  });
  const json = bytes.toString();
  const { format, formatVersion = 0, architecture } = parseModelJson(path, json, headerSchema);
  if (format !== 'buntai') {
    const message = `this is not a model: its ${MODEL_FILES.manifest} was written by another program. ${hint}`;
    throw createFileError('NOT_A_MODEL', { path: directory }, message);
  }
  if (formatVersion > FORMAT_VERSION) {
    throw createFileError(
      'UNSUPPORTED_FORMAT',
      { path },
      `formatVersion is ${formatVersion}, but this version of buntai reads up to ${FORMAT_VERSION}. ` +
        'Upgrade buntai.',
    );
  }
  return parseModelJson<Manifest>(
    path,
    json,
    architecture.family === 't5' ? t5ManifestSchema : wordManifestSchema,
  );
}
