import { z } from 'zod';
import { BuntaiError, type ErrorCode } from '../../core/errors';

/** The tokenizer file names in a `transformers` checkpoint. */
export const TOKENIZER_FILES = {
  model: 'spiece.model',
  tokenizer: 'tokenizer.json',
  config: 'tokenizer_config.json',
} as const;

/** The default of `extra_ids` in `tokenizer_config.json`. */
export const DEFAULT_SENTINEL_COUNT = 100;

/** The settings of a SentencePiece tokenizer. These keys are stored in `model.json`. */
export interface SentencePieceConfig {
  /** The task prefix that is prepended to each source, or ''. */
  readonly prefix: string;
  /**
   * The number of `<extra_id_i>` ids after the pieces. 0 if the sentinels are pieces, as in mT5.
   */
  readonly sentinels: number;
  /** The normalization applied before SentencePiece. `neologd` also converts to lower case. */
  readonly normalization: 'none' | 'neologd';
  /**
   * Whether raw decoding removes spaces before English punctuation, like
   * `clean_up_tokenization_spaces` in `transformers`. Default: false.
   */
  readonly cleanUpSpaces?: boolean;
}

/** The schema of {@link SentencePieceConfig}. */
export const sentencePieceConfigSchema = z.object({
  // The limit bounds the cost of encoding `prefix` with every sentence.
  prefix: z.string().max(1000),
  sentinels: z.int().min(0).max(100_000),
  normalization: z.enum(['none', 'neologd']),
  cleanUpSpaces: z.boolean().optional(),
}) satisfies z.ZodType<SentencePieceConfig>;

/** The serialized form of a T5 tokenizer. */
export interface SentencePieceFiles {
  /** The contents of a `spiece.model`. */
  readonly model: Uint8Array;
  readonly settings: SentencePieceConfig;
  /** The path used in error messages. Default: `spiece.model`. */
  readonly path?: string;
}

/**
 * Creates an error whose message starts with `path`, or with `spiece.model` if that is undefined.
 */
export function createTokenizerFileError(
  code: ErrorCode,
  path: string | undefined,
  message: string,
  cause?: unknown,
): BuntaiError {
  path ??= TOKENIZER_FILES.model;
  return new BuntaiError(code, `${path}: ${message}`, { path, cause });
}

/** Creates the `CORRUPT_MODEL` error for a tokenizer file. */
export function createCorruptTokenizerError(
  path: string | undefined,
  detail: string,
  cause?: unknown,
): BuntaiError {
  const message = `the file is truncated or corrupt (${detail}). Download or copy it again.`;
  return createTokenizerFileError('CORRUPT_MODEL', path, message, cause);
}

/** @throws {@link BuntaiError} `CORRUPT_MODEL` if `bytes` is a Git LFS pointer file. */
export function throwIfLfsPointer(bytes: Uint8Array, path: string | undefined): void {
  if (!Buffer.from(bytes.subarray(0, 64)).toString().startsWith('version https://git-lfs')) return;
  const message = 'the file is a Git LFS pointer. Run `git lfs pull` in its directory.';
  throw createTokenizerFileError('CORRUPT_MODEL', path, message);
}
