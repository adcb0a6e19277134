import { z } from 'zod';
import { callOptionsShape, parseOptions } from '../core/options';
import type { CallOptions } from '../core/progress';
import { collectSentences } from './statistics/test-sentences';
import { scoreSystems } from './score-systems';
import { formatSignatures, type Signatures } from './signatures';
import { TOKENIZER_NAMES, type TokenizerName } from './tokenizers';
import type { SystemScores } from './statistics/score-accumulator';

export type { BleuDetails } from './bleu';
export type { MeteorSpread } from './meteor';
export type { SariParts } from './sari';
export type { Signatures } from './signatures';
export type { TokenizerName } from './tokenizers';
export type { SentenceScores, SystemScores } from './statistics/score-accumulator';

/** The options of {@link score}. */
export interface ScoreOptions extends CallOptions {
  /** The source of each hypothesis, for SARI and the copy baseline. Default: none. */
  readonly sources?: readonly string[];
  /** The word tokenizer of BLEU, METEOR and SARI. chrF uses none. Default: `'ja-mecab'`. */
  readonly tokenizer?: TokenizerName;
  /** Applies Unicode NFKC to all texts, so that `３` equals `3`. Default: false. */
  readonly normalize?: boolean;
  /** Also returns each sentence's BLEU, chrF and METEOR. Default: false. */
  readonly perSentence?: boolean;
}

/** The scores of the hypotheses, with those of the copy baseline. */
export interface Scores extends SystemScores {
  /** The number of sentences scored. */
  readonly sentences: number;
  /** The scores of using each source as its hypothesis. Absent without sources. */
  readonly copy?: SystemScores;
  readonly signatures: Signatures;
  /**
   * Reasons why the scores may be misleading, such as unsegmented text. Absent if there are none.
   */
  readonly warnings?: readonly string[];
}

/** The schemas of the scoring options, to spread into a function's options schema. */
export const scoringOptionsShape = {
  tokenizer: z.enum(TOKENIZER_NAMES).default('ja-mecab'),
  normalize: z.boolean().default(false),
  perSentence: z.boolean().default(false),
};

const optionsSchema = z.strictObject({
  // `collectSentences` validates the entries, yielding to the event loop as it does.
  sources: z.custom<unknown[]>(Array.isArray, 'expected an array of strings').optional(),
  ...scoringOptionsShape,
  ...callOptionsShape,
});

/**
 * Scores hypotheses with BLEU, chrF, METEOR and, given their sources, SARI.
 * @param references For each hypothesis, its reference or its references.
 * @throws {@link BuntaiError} `COUNT_MISMATCH` if the arrays differ in length, `EMPTY_INPUT` if
 *   there is no hypothesis, `INVALID_ARGUMENT` or `INVALID_OPTION` for a value of the wrong type.
 * @example
 * const scores = await score(['明日は雨が降ると思います。'], ['明日は雨が降ると思います。'], {
 *   sources: ['明日は雨が降ると思う。'],
 * });
 * scores.bleu; // 100
 * scores.copy?.bleu; // 62.40…
 */
export async function score(
  hypotheses: readonly string[],
  references: readonly (string | readonly string[])[],
  options: ScoreOptions = {},
): Promise<Scores> {
  const settings = parseOptions('score', optionsSchema, options);
  const sentences = await collectSentences(
    hypotheses,
    references,
    settings.sources,
    settings.signal,
  );
  const { systems, signatureSettings, warnings } = await scoreSystems(sentences, settings);
  const [hypothesisScores, copy] = systems;
  return {
    ...hypothesisScores!,
    sentences: sentences.length,
    ...(copy && { copy }),
    signatures: formatSignatures(signatureSettings),
    ...(warnings && { warnings }),
  };
}
