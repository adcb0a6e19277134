import { z } from 'zod';
import { createTokenizerFileError } from './files';
import { formatSentinel } from './info';
import { ModelType, BYTE_PIECES, type Piece, type ModelProto, PieceType } from './model-proto';

/** A normalizer or a pre-tokenizer of the `tokenizers` library. */
interface Step {
  readonly type: string;
  readonly normalizers?: readonly Step[];
  readonly pretokenizers?: readonly Step[];
  readonly precompiled_charsmap?: string | null;
  readonly pattern?: { readonly Regex?: string };
  readonly add_prefix_space?: boolean;
  readonly prepend_scheme?: string;
}

const stepSchema: z.ZodType<Step> = z.lazy(() =>
  z.object({
    type: z.string(),
    normalizers: z.array(stepSchema).optional(),
    pretokenizers: z.array(stepSchema).optional(),
    precompiled_charsmap: z.string().nullish(),
    pattern: z.object({ Regex: z.string().optional() }).optional(),
    add_prefix_space: z.boolean().optional(),
    prepend_scheme: z.string().optional(),
  }),
);

/** The schema of the fields of `tokenizer.json` that affect encoding. */
export const tokenizerJsonSchema = z.object({
  added_tokens: z.array(z.object({ id: z.int(), special: z.boolean() })).default([]),
  normalizer: stepSchema.nullish(),
  pre_tokenizer: stepSchema.nullish(),
  model: z.object({
    type: z.string().default('Unigram'),
    unk_id: z.int().nullish(),
    byte_fallback: z.boolean().default(false),
    vocab: z.unknown(),
  }),
});

// The steps that `transformers` and `buildTokenizerJson` use to emulate SentencePiece.
const SUPPORTED_STEPS = [
  'Precompiled',
  'NFC',
  'Strip',
  'Replace',
  'Prepend',
  'WhitespaceSplit',
  'Metaspace',
];

function flattenSteps(step: Step | null | undefined): Step[] {
  if (!step) return [];
  return (step.normalizers ?? step.pretokenizers)?.flatMap(flattenSteps) ?? [step];
}

function isVocabEntry(entry: unknown): entry is [string, number] {
  return Array.isArray(entry) && typeof entry[0] === 'string' && typeof entry[1] === 'number';
}

function addsDummyPrefix({ type, add_prefix_space, prepend_scheme }: Step): boolean {
  if (type === 'Metaspace') return add_prefix_space !== false && prepend_scheme !== 'never';
  return type === 'Prepend';
}

/**
 * Converts a `tokenizer.json` to a SentencePiece model and the number of appended sentinels.
 * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` if there is no equivalent SentencePiece model.
 */
export function convertTokenizerJson(
  json: z.output<typeof tokenizerJsonSchema>,
  path: string,
): { model: ModelProto; sentinelCount: number } {
  const createUnsupportedError = (reason: string): Error =>
    createTokenizerFileError(
      'UNSUPPORTED_FORMAT',
      path,
      `${reason}. Copy the base model's spiece.model into the same directory.`,
    );
  const { type, vocab, unk_id: unknownId, byte_fallback: byteFallback } = json.model;
  if (type !== 'Unigram' || !Array.isArray(vocab) || !vocab.every(isVocabEntry)) {
    throw createUnsupportedError('the file does not contain a Unigram model');
  }
  const steps = [json.normalizer, json.pre_tokenizer].flatMap(flattenSteps);
  const unsupportedStep = steps.find((step) => !SUPPORTED_STEPS.includes(step.type));
  if (unsupportedStep)
    throw createUnsupportedError(
      `the ${unsupportedStep.type} step has no SentencePiece equivalent`,
    );

  let sentinelCount = 0;
  while (vocab.at(-1 - sentinelCount)?.[0] === formatSentinel(sentinelCount)) sentinelCount++;
  const bytePieceTexts = new Set(BYTE_PIECES.map(({ text }) => text));
  const isSpecialById = new Map(json.added_tokens.map(({ id, special }) => [id, special]));
  const getPieceType = (text: string, id: number): PieceType => {
    if (id === unknownId) return PieceType.Unknown;
    if (bytePieceTexts.has(text)) return byteFallback ? PieceType.Byte : PieceType.Unused;
    if (id < 2 || isSpecialById.get(id)) return PieceType.Control;
    return isSpecialById.has(id) ? PieceType.UserDefined : PieceType.Normal;
  };
  const pieces = vocab
    .slice(0, vocab.length - sentinelCount)
    .map(([text, score], id): Piece => ({ text, score, type: getPieceType(text, id) }));
  const charsmapBase64 = steps.find((step) => step.precompiled_charsmap)?.precompiled_charsmap;
  const model = {
    pieces,
    modelType: ModelType.Unigram,
    byteFallback,
    precompiledCharsmap: Buffer.from(charsmapBase64 ?? '', 'base64'),
    addDummyPrefix: steps.some(addsDummyPrefix),
    removeExtraWhitespaces: steps.some(
      (step) => step.type === 'WhitespaceSplit' || step.pattern?.Regex === ' {2,}',
    ),
  };
  return { model, sentinelCount };
}
