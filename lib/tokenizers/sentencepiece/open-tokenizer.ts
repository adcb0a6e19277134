import { getErrorCode, getErrorMessage } from '../../core/errors';
import { awaitJob } from '../../native/job';
import { loadTextAddon } from '../../native/load';
import type { NativeSentencePiece } from '../../native/text-addon';
import { parseAndValidateModel } from './validate-model-proto';
import { createCorruptTokenizerError, type SentencePieceFiles } from './files';
import { getVocabularyInfo, type VocabularyInfo } from './info';
import {
  ModelType,
  BYTE_PIECES,
  type ModelProto,
  PieceType,
  serializeModelProto,
} from './model-proto';
import { buildNeologdTables } from './neologd';

/** A T5 tokenizer. Await its jobs with `awaitJob`, and batch inputs with `iterateTextChunks`. */
export interface SentencePieceTokenizer extends NativeSentencePiece {
  readonly files: SentencePieceFiles;
  readonly info: VocabularyInfo;
}

/** Builds the `offsetModel` option: the same normalizer, with one piece per byte. */
function buildOffsetModel(model: ModelProto): Promise<Uint8Array> {
  // The normalizer skips user-defined pieces, so the offset model must contain them too.
  const pieces = model.pieces.filter(
    ({ type }) => type === PieceType.Unknown || type === PieceType.UserDefined,
  );
  return serializeModelProto({
    ...model,
    pieces: [...pieces, ...BYTE_PIECES],
    modelType: ModelType.Character,
    byteFallback: true,
    addDummyPrefix: false,
  });
}

/**
 * Opens a T5 tokenizer. It does not require the MeCab dictionary.
 * @throws {@link BuntaiError} `CORRUPT_MODEL` or `UNSUPPORTED_FORMAT`, naming the file.
 */
export async function openSentencePiece(
  files: SentencePieceFiles,
  signal?: AbortSignal,
): Promise<SentencePieceTokenizer> {
  const { prefix, sentinels: sentinelCount, normalization, cleanUpSpaces = false } = files.settings;
  const model = await parseAndValidateModel(files, signal);
  const info = getVocabularyInfo(model, sentinelCount);
  const options = {
    model: files.model,
    offsetModel: await buildOffsetModel(model),
    prefix,
    neologd: normalization === 'neologd' ? buildNeologdTables() : undefined,
    sentinelIds: Int32Array.from(info.sentinelIds),
    hasDummyPrefix: model.addDummyPrefix,
    cleanUpSpaces,
  };
  const addon = await loadTextAddon();
  const native = await awaitJob(addon.openSentencePiece(options), signal).catch(
    (cause: unknown) => {
      throw getErrorCode(cause) === 'CORRUPT_MODEL'
        ? createCorruptTokenizerError(files.path, getErrorMessage(cause), cause)
        : cause;
    },
  );
  return { ...native, files, info };
}
