import { join } from 'node:path';
import { z } from 'zod';
import { BuntaiError, getErrorCode, getErrorMessage } from '../../core/errors';
import { parseUntrustedJson, readModelFile } from '../../io/untrusted-file';
import { parseAndValidateModel } from './validate-model-proto';
import {
  createCorruptTokenizerError,
  DEFAULT_SENTINEL_COUNT,
  TOKENIZER_FILES,
  createTokenizerFileError,
  type SentencePieceFiles,
  sentencePieceConfigSchema,
  throwIfLfsPointer,
} from './files';
import { findSentinelPieceIds } from './info';
import { serializeModelProto } from './model-proto';
import { convertTokenizerJson, tokenizerJsonSchema } from './parse-tokenizer-json';

const configSchema = z.object({
  extra_ids: sentencePieceConfigSchema.shape.sentinels.nullish(),
  clean_up_tokenization_spaces: z.boolean().nullish(),
  // Written by `exportTokenizerFiles`.
  buntai: sentencePieceConfigSchema.pick({ prefix: true, normalization: true }).optional(),
});

async function readIfPresent(path: string): Promise<Buffer | undefined> {
  try {
    return await readModelFile(path);
  } catch (cause) {
    if (cause instanceof BuntaiError) throw cause;
    if (getErrorCode(cause) === 'ENOENT') return undefined;
    const message = `the file cannot be read (${getErrorMessage(cause)}). Check the path and its permissions.`;
    throw createTokenizerFileError('FILE_UNREADABLE', path, message, cause);
  }
}

async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const bytes = await readIfPresent(path);
  if (!bytes) return undefined;
  throwIfLfsPointer(bytes, path);
  try {
    return parseUntrustedJson(new TextDecoder().decode(bytes), schema);
  } catch (cause) {
    const detail = cause instanceof z.ZodError ? z.prettifyError(cause) : getErrorMessage(cause);
    throw createCorruptTokenizerError(path, detail.replace(/\s+/g, ' '), cause);
  }
}

async function readSerializedModel(
  directory: string,
): Promise<{ model: Uint8Array; path: string; sentinelCount?: number }> {
  const modelPath = join(directory, TOKENIZER_FILES.model);
  const bytes = await readIfPresent(modelPath);
  if (bytes) return { model: bytes, path: modelPath };
  const path = join(directory, TOKENIZER_FILES.tokenizer);
  const json = await readJson(path, tokenizerJsonSchema);
  if (!json) {
    throw createTokenizerFileError(
      'NOT_A_MODEL',
      directory,
      `the directory contains neither ${TOKENIZER_FILES.model} nor ${TOKENIZER_FILES.tokenizer}. ` +
        "Copy the base model's tokenizer into it.",
    );
  }
  const { model, sentinelCount } = convertTokenizerJson(json, path);
  return { model: await serializeModelProto(model), path, sentinelCount };
}

/**
 * Reads the tokenizer of a `transformers` checkpoint from `spiece.model`, or else by converting
 * `tokenizer.json`. The number of sentinels is capped so that all ids are below
 * `embeddingRowCount`.
 * @throws {@link BuntaiError} `NOT_A_MODEL`, `CORRUPT_MODEL` or `UNSUPPORTED_FORMAT`, naming the file.
 */
export async function readCheckpointTokenizer(
  directory: string,
  embeddingRowCount: number,
): Promise<SentencePieceFiles> {
  const { sentinelCount: listedSentinelCount, ...files } = await readSerializedModel(directory);
  const model = await parseAndValidateModel(files);
  const config = await readJson(join(directory, TOKENIZER_FILES.config), configSchema);
  const spareRowCount = embeddingRowCount - model.pieces.length;
  if (spareRowCount < 0) {
    throw createTokenizerFileError(
      'CORRUPT_MODEL',
      files.path,
      `the tokenizer has ${model.pieces.length} pieces, but the embedding has ${embeddingRowCount} rows. ` +
        'Use the tokenizer that the T5 was trained with.',
    );
  }
  const configuredSentinelCount =
    findSentinelPieceIds(model).length > 0
      ? 0
      : (listedSentinelCount ?? config?.extra_ids ?? DEFAULT_SENTINEL_COUNT);
  const settings = {
    prefix: config?.buntai?.prefix ?? '',
    sentinels: Math.min(configuredSentinelCount, spareRowCount),
    normalization: config?.buntai?.normalization ?? 'none',
    ...(config?.clean_up_tokenization_spaces && { cleanUpSpaces: true }),
  };
  return { ...files, settings };
}
