import { z } from 'zod';
import { type BuntaiError, getErrorMessage } from '../../core/errors';
import { parseUntrustedJson } from '../../io/untrusted-file';
import { createFileError } from '../../io/file-errors';

/** The file names in a buntai model directory. */
export const MODEL_FILES = {
  manifest: 'model.json',
  vocabulary: 'vocabulary.json',
  proposerCounts: 'phrases.bin',
  sentencePiece: 'spiece.model',
  weights: 'model.safetensors',
  /** Not checksummed, and never read when a model is loaded. */
  lossPlot: 'loss.svg',
} as const;

/** The file name prefix of the reverse (target-to-source) model. */
export const REVERSE_PREFIX = 'reverse-';

/** All file names that a buntai model directory may contain. */
export const MODEL_FILE_NAMES: readonly string[] = Object.values(MODEL_FILES).flatMap((name) => [
  name,
  REVERSE_PREFIX + name,
]);

/** The subdirectory of a `transformers` checkpoint that contains the reverse model's checkpoint. */
export const REVERSE_DIRECTORY = 'reverse';

/** The configuration files of a `transformers` checkpoint. */
export const CHECKPOINT_FILES = {
  config: 'config.json',
  generationConfig: 'generation_config.json',
} as const;

/** Creates the `CORRUPT_MODEL` error for the file at `path`. `reason` has no final period. */
export function createCorruptModelError(
  path: string,
  reason: string,
  cause?: unknown,
): BuntaiError {
  const hint = 'Copy, download or train the model again.';
  return createFileError('CORRUPT_MODEL', { path, cause }, `${reason}. ${hint}`);
}

/** Creates the `UNSUPPORTED_FORMAT` error for a valid file whose contents buntai cannot load. */
export function createUnsupportedFormatError(path: string, reason: string): BuntaiError {
  return createFileError('UNSUPPORTED_FORMAT', { path }, `${reason}.`);
}

/** Parses `json`, read from the model file at `path`, and validates it against `schema`. */
export function parseModelJson<T>(path: string, json: string, schema: z.ZodType<T>): T {
  try {
    return parseUntrustedJson(json, schema);
  } catch (cause) {
    const issue = cause instanceof z.ZodError ? cause.issues[0] : undefined;
    const detail = issue ? [...issue.path, issue.message].join(': ') : getErrorMessage(cause);
    throw createCorruptModelError(
      path,
      `the file is corrupt (${detail.replace(/\s+/g, ' ')})`,
      cause,
    );
  }
}
