import { type ModelProto, PieceType } from './model-proto';

const UNKNOWN_ID = 2;

/** The sizes and special ids of a T5 vocabulary. */
export interface VocabularyInfo {
  /** The number of pieces in the SentencePiece model. */
  readonly pieceCount: number;
  /** `pieceCount` plus the number of appended sentinels. */
  readonly vocabularySize: number;
  /** `<extra_id_0>` first. */
  readonly sentinelIds: readonly number[];
  /**
   * The ids below `vocabularySize` that decoding must not generate: padding, sentinels, and control
   * and unused pieces. `<unk>` is included only with `byteFallback`; otherwise the model generates
   * it to copy unknown characters.
   */
  readonly suppressedIds: readonly number[];
  /** The ids of normal pieces, excluding bytes, sentinels and other special tokens. */
  readonly wordIds: readonly number[];
  readonly byteFallback: boolean;
}

/** Returns the token text of the sentinel with this `index`. */
export function formatSentinel(index: number): string {
  return `<extra_id_${index}>`;
}

/** The ids of the sentinels that are pieces of the model, `<extra_id_0>` first. */
export function findSentinelPieceIds({ pieces }: ModelProto): number[] {
  const idsByText = new Map<string, number>();
  pieces.forEach(({ text }, id) => {
    if (text.includes('<extra_id_')) idsByText.set(text.replace(/^▁/, ''), id);
  });
  const ids: number[] = [];
  for (let id; (id = idsByText.get(formatSentinel(ids.length))) !== undefined;) ids.push(id);
  return ids;
}

/** Describes the vocabulary of `model` with `sentinelCount` appended sentinels. */
export function getVocabularyInfo(model: ModelProto, sentinelCount: number): VocabularyInfo {
  const { pieces, byteFallback } = model;
  const vocabularySize = pieces.length + sentinelCount;
  const sentinelPieceIds = new Set(findSentinelPieceIds(model));
  const appendedIds = Array.from(
    { length: sentinelCount },
    (_, index) => vocabularySize - 1 - index,
  );
  const suppressedIds = byteFallback ? [0, UNKNOWN_ID] : [0];
  const wordIds: number[] = [];
  for (let id = UNKNOWN_ID + 1; id < vocabularySize; id++) {
    const type = sentinelPieceIds.has(id) ? undefined : pieces[id]?.type;
    if (type === PieceType.Normal) wordIds.push(id);
    else if (type !== PieceType.Byte && type !== PieceType.UserDefined) suppressedIds.push(id);
  }
  const sentinelIds = sentinelCount > 0 ? appendedIds : [...sentinelPieceIds];
  return {
    pieceCount: pieces.length,
    vocabularySize,
    sentinelIds,
    suppressedIds,
    wordIds,
    byteFallback,
  };
}
