// SentencePiece does not validate these properties, and crashes or exhausts memory without them.
import { getErrorMessage } from '../../core/errors';
import { throwIfAborted } from '../../core/progress';
import {
  createCorruptTokenizerError,
  createTokenizerFileError,
  type SentencePieceFiles,
  throwIfLfsPointer,
} from './files';
import { parseModelProto, type ModelProto, type Piece, PieceType } from './model-proto';

// SentencePiece builds its trie with one level of recursion per byte. Its trainer limits a piece to
// 512 characters.
const MAX_PIECE_LENGTH = 1024;
// The sizes of SentencePiece's buffers for prefix matches at one text position. It reads out of
// bounds if there are more matches.
const MAX_CHARSMAP_MATCHES = 32;
const MAX_USER_DEFINED_MATCHES = 64;
// The longest Unicode normalization replacement has 33 bytes.
const MAX_RULE_BYTES = 128;

// `readCheckpointTokenizer` and `openSentencePiece` parse the same bytes. The values are weak
// references, because an open tokenizer retains the bytes but not the parsed model.
const parsedModelCache = new WeakMap<Uint8Array, WeakRef<ModelProto>>();

/**
 * Parses a `spiece.model`, and checks that it is valid and has T5's special token ids.
 * @throws {@link BuntaiError} `CORRUPT_MODEL` or `UNSUPPORTED_FORMAT`, naming the file.
 */
export async function parseAndValidateModel(
  { model: bytes, path }: Pick<SentencePieceFiles, 'model' | 'path'>,
  signal?: AbortSignal,
): Promise<ModelProto> {
  const cachedModel = parsedModelCache.get(bytes)?.deref();
  if (cachedModel) return cachedModel;
  throwIfLfsPointer(bytes, path);
  const model = await parseModelProto(bytes, signal).catch((cause: unknown) => {
    throwIfAborted(signal);
    throw createCorruptTokenizerError(path, getErrorMessage(cause), cause);
  });
  if (!isValidCharsmap(model.precompiledCharsmap))
    throw createCorruptTokenizerError(path, 'invalid precompiled_charsmap');
  if (!areValidPieces(model.pieces)) throw createCorruptTokenizerError(path, 'invalid piece');
  const [pad, eos, unknown] = model.pieces;
  if (
    pad?.type !== PieceType.Control ||
    eos?.type !== PieceType.Control ||
    eos.text !== '</s>' ||
    unknown?.type !== PieceType.Unknown
  ) {
    const firstPieces = model.pieces.slice(0, 3).map(({ text }) => text);
    throw createTokenizerFileError(
      'UNSUPPORTED_FORMAT',
      path,
      `the first pieces are ${firstPieces.join(' ')}, but T5 requires <pad> </s> <unk>. ` +
        'Use the tokenizer that the T5 was trained with.',
    );
  }
  parsedModelCache.set(bytes, new WeakRef(model));
  return model;
}

/** Whether SentencePiece can index these pieces. */
function areValidPieces(pieces: readonly Piece[]): boolean {
  const isValidPiece = ({ text, score }: Piece): boolean =>
    text.length <= MAX_PIECE_LENGTH && !text.includes('\0') && Number.isFinite(score);
  if (!pieces.every(isValidPiece)) return false;
  const userDefinedTexts = pieces
    .filter(({ type }) => type === PieceType.UserDefined)
    .map(({ text }) => text);
  const prefixes: string[] = [];
  return userDefinedTexts.sort().every((text) => {
    while (!text.startsWith(prefixes.at(-1) ?? '')) prefixes.pop();
    return prefixes.push(text) <= MAX_USER_DEFINED_MATCHES;
  });
}

/**
 * Whether every trie transition in `charsmap` is in bounds and its rules are within the limits.
 * Layout: a uint32 byte length, a double-array trie of that length, then NUL-terminated
 * replacements.
 */
function isValidCharsmap(charsmap: Uint8Array): boolean {
  if (charsmap.length === 0) return true;
  if (charsmap.length < 4 || charsmap.at(-1) !== 0) return false;
  const view = new DataView(charsmap.buffer, charsmap.byteOffset, charsmap.length);
  const unitCount = view.getUint32(0, true) / 4;
  if (!Number.isInteger(unitCount) || unitCount === 0 || 4 + 4 * unitCount >= charsmap.length)
    return false;
  const replacements = charsmap.subarray(4 + 4 * unitCount);
  const getUnit = (index: number): number => view.getInt32(4 + 4 * index, true);
  const getChildBase = (index: number, unit = getUnit(index)): number =>
    index ^ ((unit >>> 10) << (unit & 0x200 ? 8 : 0));

  // A unit's index is its parent's base XOR its label. These arrays link the units with the same
  // base.
  const [firstChild, nextSibling] = [new Int32Array(unitCount + 256), new Int32Array(unitCount)];
  for (let index = 0; index < unitCount; index++) {
    const unit = getUnit(index);
    // The top bit marks a value unit, which no input byte transitions to.
    if (unit < 0 && index > 0) continue;
    if ((getChildBase(index) | 0xff) >= unitCount || getChildBase(index) < 0) return false;
    if (unit & 0x100) {
      const start = getUnit(getChildBase(index)) & 0x7fffffff;
      if (!replacements.subarray(start, start + MAX_RULE_BYTES + 1).includes(0)) return false;
    }
    if (unit < 0) continue;
    const parentBase = index ^ (unit & 0xff);
    nextSibling[index] = firstChild[parentBase]!;
    firstChild[parentBase] = index + 1;
  }

  // Rules share suffixes, so results are memoized by base. A cycle exceeds the depth limit.
  const maxMatchesByBase = new Map<number, number>();
  const countMaxMatches = (base: number, depth: number): number => {
    if (depth > MAX_RULE_BYTES) return Infinity;
    let maxMatches = maxMatchesByBase.get(base);
    if (maxMatches !== undefined) return maxMatches;
    maxMatches = 0;
    for (
      let next = firstChild[base]!;
      next > 0 && maxMatches < Infinity;
      next = nextSibling[next - 1]!
    ) {
      const endsRule = getUnit(next - 1) & 0x100 ? 1 : 0;
      maxMatches = Math.max(
        maxMatches,
        endsRule + countMaxMatches(getChildBase(next - 1), depth + 1),
      );
    }
    maxMatchesByBase.set(base, maxMatches);
    return maxMatches;
  };
  return countMaxMatches(getChildBase(0), 0) <= MAX_CHARSMAP_MATCHES;
}
