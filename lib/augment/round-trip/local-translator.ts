import { z } from 'zod';
import { BuntaiError } from '../../core/errors';
import { parseOptions } from '../../core/options';
import { iterateChunks } from '../../core/iteration';
import type { CallOptions } from '../../core/progress';
import { computeModelFingerprint } from '../../model/fingerprint';
import { decodingOptionsShape, type RewriteOptions } from '../../inference/options';
import { Rewriter } from '../../inference/rewriter';
import type { TranslationRequest, Translator } from './translator';

/** The options of {@link localTranslator}: two models, and their decoding options. */
export interface LocalOptions extends Omit<RewriteOptions, keyof CallOptions> {
  /** A Japanese-to-English model. */
  readonly toEnglish: Rewriter;
  /** An English-to-Japanese model. Default: the reverse model of `toEnglish`. */
  readonly toJapanese?: Rewriter;
}

// Large enough to fill the engine's batches, and small enough that an interruption loses little.
const BATCH_SIZE = 256;

const rewriterSchema = z.custom<Rewriter>(
  (value) => value instanceof Rewriter,
  'expected a Rewriter',
);
const optionsSchema = z.strictObject({
  toEnglish: rewriterSchema,
  toJapanese: rewriterSchema.optional(),
  ...decodingOptionsShape,
});

/**
 * Creates a translator from two buntai or T5 models. The caller remains responsible for disposing
 * of them. Its cache ID depends on their weights, their tokenizers and the decoding options.
 * @throws {@link BuntaiError} `INVALID_OPTION` if the model for either direction is missing.
 * @example
 * const translator = await localTranslator({
 *   toEnglish: await Rewriter.load('ja-en'),
 *   toJapanese: await Rewriter.load('en-ja'),
 * });
 */
export async function localTranslator(options: LocalOptions): Promise<Translator> {
  const settings = parseOptions('localTranslator', optionsSchema, options);
  const { toEnglish, toJapanese = toEnglish.reverse, ...decodingOptions } = settings;
  if (!toJapanese) {
    throw new BuntaiError(
      'INVALID_OPTION',
      'The `toEnglish` model has no reverse model. Specify an English-to-Japanese model with `--to-japanese` ' +
        '(`toJapanese`).',
    );
  }
  const translate = async (
    texts: readonly string[],
    { to, signal }: TranslationRequest,
  ): Promise<string[]> => {
    const rewriter = to === 'en' ? toEnglish : toJapanese;
    const rewrites = await rewriter.rewriteDetailed(texts, { ...decodingOptions, signal });
    // On failure a rewriter returns its source, which is not a translation.
    return rewrites.map(({ text, truncated }, index) =>
      truncated || text === texts[index] ? '' : text,
    );
  };
  const { raw, maxTokens, beams, lengthPenalty } = decodingOptions;
  const fingerprints = [
    await computeModelFingerprint(toEnglish),
    await computeModelFingerprint(toJapanese),
  ];
  return Object.assign(translate, {
    id: JSON.stringify(['local', ...fingerprints, raw, maxTokens, beams, lengthPenalty]),
    batches: (texts: readonly string[]) => iterateChunks(texts, BATCH_SIZE),
  });
}
