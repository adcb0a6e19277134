import { BuntaiError, getErrorMessage } from '../../core/errors';
import { formatValue } from '../../core/options';
import { iterateChunks, forEachYielding } from '../../core/iteration';
import { type CallOptions, reportProgress, throwIfAborted } from '../../core/progress';
import { isBlank } from '../../data/columns/row';
import { type TranslationEntry, TranslationLog } from './translation-log';
import type { Language, Translator } from './translator';

interface TranslationCacheOptions extends CallOptions {
  readonly translator: Translator;
  /** The cache directory, or false to cache in memory only. */
  readonly cache: string | false;
}

const DEFAULT_BATCH_SIZE = 50;

/** Translates into one language through a cache, so that no text reaches the translator twice. */
export class TranslationCache {
  private readonly translationsByText = new Map<string, string>();

  constructor(
    private readonly to: Language,
    private readonly options: TranslationCacheOptions,
  ) {}

  /** Returns the translation of each text, in order. A blank text yields an empty string. */
  async translate(texts: readonly string[]): Promise<string[]> {
    const { translationsByText, options, to } = this;
    const { translator, cache, signal } = options;
    const requestedTexts = new Set<string>();
    await forEachYielding(texts, (text) => isBlank(text) || requestedTexts.add(text), signal);
    const log =
      cache && translator.id !== undefined && requestedTexts.size > 0
        ? await TranslationLog.open(cache, translator.id, to)
        : undefined;
    try {
      await log?.read((entry) => requestedTexts.has(entry[0]) && this.addEntry(entry), signal);
      const uncachedTexts: string[] = [];
      await forEachYielding(
        requestedTexts,
        (text) => translationsByText.has(text) || uncachedTexts.push(text),
        signal,
      );
      const [total, cached] = [requestedTexts.size, requestedTexts.size - uncachedTexts.length];
      let done = cached;
      if (total > 0) reportProgress(options, { type: 'translate', to, done, total, cached });
      for (const batch of translator.batches?.(uncachedTexts) ??
        iterateChunks(uncachedTexts, DEFAULT_BATCH_SIZE)) {
        throwIfAborted(signal);
        const entries = await this.translateBatch(batch);
        await log?.append(entries);
        for (const entry of entries) this.addEntry(entry);
        reportProgress(options, {
          type: 'translate',
          to,
          done: (done += batch.length),
          total,
          cached,
        });
      }
    } finally {
      await log?.close();
    }
    const translations: string[] = [];
    await forEachYielding(
      texts,
      (text) => translations.push(translationsByText.get(text) ?? ''),
      signal,
    );
    return translations;
  }

  /** The first entry wins if concurrent processes both translated `text`. */
  private addEntry([text, translation]: TranslationEntry): void {
    if (!this.translationsByText.has(text)) this.translationsByText.set(text, translation);
  }

  private async translateBatch(texts: readonly string[]): Promise<TranslationEntry[]> {
    const { to } = this;
    const { translator, signal } = this.options;
    let response: unknown;
    try {
      response = await translator(texts.slice(), { from: to === 'en' ? 'ja' : 'en', to, signal });
    } catch (cause) {
      throwIfAborted(signal);
      if (cause instanceof BuntaiError) throw cause;
      const message = `The translator threw: ${getErrorMessage(cause)}`;
      throw new BuntaiError('TRANSLATION_FAILED', message, { cause });
    }
    const translations: unknown[] = Array.isArray(response) ? response : [];
    if (
      translations.length === texts.length &&
      texts.every((_, index) => typeof translations[index] === 'string')
    ) {
      return texts.map((text, index) => [text, translations[index] as string]);
    }
    throw new BuntaiError(
      'TRANSLATION_FAILED',
      `The translator must return a string for each of ${texts.length} texts, but returned ${formatValue(response)}.`,
    );
  }
}
