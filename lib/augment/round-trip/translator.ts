/** The two languages of a round trip. */
export type Language = 'en' | 'ja';

/** The direction and the abort signal of one {@link Translator} call. */
export interface TranslationRequest {
  readonly from: Language;
  readonly to: Language;
  readonly signal?: AbortSignal;
}

/**
 * Translates a batch of texts, and returns one translation per text, in order. An empty string
 * means that the text has no translation.
 * @example
 * const translate = (texts, { from, to }) => myService.translate(texts, from, to);
 * const translator: Translator = Object.assign(translate, { id: 'my-service 2' });
 */
export interface Translator {
  (texts: readonly string[], request: TranslationRequest): Promise<readonly string[]>;
  /**
   * The cache key, which must change whenever the translations would. Without it, nothing is cached
   * on disk.
   */
  readonly id?: string;
  /**
   * Splits `texts` into the batches that the translator receives. Each batch is cached as soon as
   * it is translated. Default: batches of 50 texts.
   */
  readonly batches?: (texts: readonly string[]) => Iterable<readonly string[]>;
}
