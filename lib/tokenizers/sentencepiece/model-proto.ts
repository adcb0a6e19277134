import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { forEachYielding } from '../../core/iteration';

/** The piece types, numbered as in `sentencepiece_model.proto`. */
export enum PieceType {
  Normal = 1,
  Unknown,
  Control,
  UserDefined,
  Unused,
  Byte,
}

/** The segmentation algorithms, numbered as in `sentencepiece_model.proto`. */
export enum ModelType {
  Unigram = 1,
  Character = 4,
}

/** One entry of a vocabulary. */
export interface Piece {
  readonly text: string;
  readonly score: number;
  readonly type: PieceType;
}

/** The fields of a `spiece.model` that affect encoding. */
export interface ModelProto {
  /** Indexed by token id. */
  readonly pieces: readonly Piece[];
  readonly modelType: ModelType;
  readonly byteFallback: boolean;
  /** The compiled normalization rules. Empty for identity normalization. */
  readonly precompiledCharsmap: Uint8Array;
  /** Whether a space is prepended to the text. */
  readonly addDummyPrefix: boolean;
  /** Whether the text is trimmed and consecutive spaces are collapsed. */
  readonly removeExtraWhitespaces: boolean;
}

/** The 256 byte-fallback pieces. */
export const BYTE_PIECES: readonly Piece[] = Array.from({ length: 256 }, (_, byte) => ({
  text: `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
  score: 0,
  type: PieceType.Byte,
}));

const MODEL_FIELDS = { piece: 1, trainer: 2, normalizer: 3 };
const PIECE_FIELDS = { text: 1, score: 2, type: 3 };
const TRAINER_SPEC_FIELDS = { modelType: 3, byteFallback: 35 };
const NORMALIZER_SPEC_FIELDS = {
  precompiledCharsmap: 2,
  addDummyPrefix: 3,
  removeExtraWhitespaces: 4,
};

const FATAL_UTF8_DECODER = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

const WRONG_WIRE_TYPE_MESSAGE = 'a field has the wrong wire type';

type FieldValue = number | Uint8Array;

function readValue(
  reader: BinaryReader,
  field: number,
  wireType: WireType,
): FieldValue | undefined {
  if (wireType === WireType.LengthDelimited) return reader.bytes();
  if (wireType === WireType.Bit32) return reader.float();
  if (wireType === WireType.Varint) return reader.int32();
  reader.skip(wireType, field);
  return undefined;
}

/** Yields the tags of a message. The caller must consume each value before the next tag. */
function* readTags(reader: BinaryReader): Generator<[number, WireType]> {
  while (reader.pos < reader.len) yield reader.tag();
}

function requireBytes(value: FieldValue = new Uint8Array()): Uint8Array {
  if (typeof value === 'number') throw new Error(WRONG_WIRE_TYPE_MESSAGE);
  return value;
}

function decodeUtf8(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString('utf8', start, end);
  // The fatal decoder is slow, and is needed only to distinguish invalid UTF-8 from a literal
  // U+FFFD.
  return text.includes('\ufffd') ? FATAL_UTF8_DECODER.decode(bytes.subarray(start, end)) : text;
}

/** Reads one piece with the `reader` of the entire file, to avoid a copy and a reader per piece. */
function readPiece(reader: BinaryReader, bytes: Buffer): Piece {
  const end = reader.uint32() + reader.pos;
  let text = '';
  let score = 0;
  let type = PieceType.Normal;
  while (reader.pos < end) {
    const tag = reader.uint32();
    const field = tag >>> 3;
    const wireType: WireType = tag & 7;
    if (field === PIECE_FIELDS.text) {
      if (wireType !== WireType.LengthDelimited) throw new Error(WRONG_WIRE_TYPE_MESSAGE);
      const length = reader.uint32();
      text = decodeUtf8(bytes, reader.pos, (reader.pos += length));
    } else {
      const value = readValue(reader, field, wireType);
      if (field === PIECE_FIELDS.score) score = Number(value ?? score);
      if (field === PIECE_FIELDS.type) type = Number(value ?? type);
    }
  }
  if (reader.pos !== end || end > reader.len)
    throw new Error('a piece exceeds its declared length');
  return { text, score, type };
}

/** The maximum vocabulary size of a T5, which is eight times that of mT5. */
export const MAX_VOCABULARY_SIZE = 2_000_000;

/** Parses a `spiece.model`. Throws a plain `Error` if `bytes` is truncated or corrupt. */
export async function parseModelProto(
  bytes: Uint8Array,
  signal?: AbortSignal,
): Promise<ModelProto> {
  const pieces: Piece[] = [];
  const specs = new Map<number, Map<number, FieldValue | undefined>>();
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const reader = new BinaryReader(buffer);
  const readField = ([field, wireType]: [number, WireType]): void => {
    if (field === MODEL_FIELDS.piece) {
      if (wireType !== WireType.LengthDelimited) throw new Error(WRONG_WIRE_TYPE_MESSAGE);
      if (pieces.push(readPiece(reader, buffer)) > MAX_VOCABULARY_SIZE)
        throw new Error(`too many pieces: the limit is ${MAX_VOCABULARY_SIZE}`);
      return;
    }
    const value = readValue(reader, field, wireType);
    if (field !== MODEL_FIELDS.trainer && field !== MODEL_FIELDS.normalizer) return;
    const spec = specs.get(field) ?? new Map<number, FieldValue | undefined>();
    const specReader = new BinaryReader(requireBytes(value));
    for (const tag of readTags(specReader)) spec.set(tag[0], readValue(specReader, ...tag));
    specs.set(field, spec);
  };
  await forEachYielding(readTags(reader), readField, signal);
  const trainerSpec = specs.get(MODEL_FIELDS.trainer);
  const normalizerSpec = specs.get(MODEL_FIELDS.normalizer);
  // The specs are last in the file. SentencePiece itself accepts a file truncated between two
  // pieces.
  if (!trainerSpec || !normalizerSpec)
    throw new Error('trainer_spec or normalizer_spec is missing');
  return {
    pieces,
    modelType: Number(trainerSpec.get(TRAINER_SPEC_FIELDS.modelType) ?? ModelType.Unigram),
    byteFallback: Boolean(trainerSpec.get(TRAINER_SPEC_FIELDS.byteFallback)),
    precompiledCharsmap: requireBytes(
      normalizerSpec.get(NORMALIZER_SPEC_FIELDS.precompiledCharsmap),
    ),
    addDummyPrefix: normalizerSpec.get(NORMALIZER_SPEC_FIELDS.addDummyPrefix) !== 0,
    removeExtraWhitespaces: normalizerSpec.get(NORMALIZER_SPEC_FIELDS.removeExtraWhitespaces) !== 0,
  };
}

/** Serializes `model` as a `spiece.model`. */
export async function serializeModelProto(model: ModelProto): Promise<Uint8Array> {
  const writer = new BinaryWriter();
  const writeLengthDelimitedTag = (field: number): BinaryWriter =>
    writer.tag(field, WireType.LengthDelimited);
  const writeVarint = (field: number, value: number | boolean): BinaryWriter =>
    writer.tag(field, WireType.Varint).int32(Number(value));
  await forEachYielding(model.pieces, ({ text, score, type }) => {
    writeLengthDelimitedTag(MODEL_FIELDS.piece).fork();
    writeLengthDelimitedTag(PIECE_FIELDS.text).string(text);
    writer.tag(PIECE_FIELDS.score, WireType.Bit32).float(score);
    writeVarint(PIECE_FIELDS.type, type).join();
  });
  writeLengthDelimitedTag(MODEL_FIELDS.trainer).fork();
  writeVarint(TRAINER_SPEC_FIELDS.modelType, model.modelType);
  writeVarint(TRAINER_SPEC_FIELDS.byteFallback, model.byteFallback).join();
  writeLengthDelimitedTag(MODEL_FIELDS.normalizer).fork();
  writeLengthDelimitedTag(NORMALIZER_SPEC_FIELDS.precompiledCharsmap).bytes(
    model.precompiledCharsmap,
  );
  writeVarint(NORMALIZER_SPEC_FIELDS.addDummyPrefix, model.addDummyPrefix);
  writeVarint(NORMALIZER_SPEC_FIELDS.removeExtraWhitespaces, model.removeExtraWhitespaces).join();
  return writer.finish();
}
