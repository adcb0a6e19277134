import { join } from 'node:path';
import { z } from 'zod';
import { getCacheDirectory } from '../../io/cache-directory';
import { callOptionsShape, parseOptions } from '../../core/options';
import { forEachYielding } from '../../core/iteration';
import { type CallOptions, reportProgress } from '../../core/progress';
import {
  checkFilterOptions,
  type FilterOptions,
  filterOptionsShape,
} from '../../data/filters/filter-options';
import { applyFilters, type FilterReport } from '../../data/filters/filter-pairs';
import { checkPairs, hasBothSides, type Pair } from '../../data/pair';
import { isBlank } from '../../data/columns/row';
import { TranslationCache } from './translation-cache';
import type { Translator } from './translator';

/** The options of {@link augmentRoundTrip}. */
export interface AugmentOptions extends CallOptions {
  /** The result of `localTranslator` or `deeplTranslator`, or a custom function. */
  readonly translator: Translator;
  /**
   * The filters for the new pairs, or false to keep all of them. The input pairs are never
   * filtered.
   * Default: `{ dropDuplicates: true, maxLengthDifference: 13, minChrf: 10 }`.
   */
  readonly filters?: FilterOptions | false;
  /**
   * The directory of the translation cache, or false to disable it.
   * Default: `~/.cache/buntai/translations`.
   */
  readonly cache?: string | false;
}

/** The result of {@link augmentRoundTrip}. A dropped pair's `index` is that of its original. */
export interface Augmented extends FilterReport {
  /** The input pairs, followed by `added`. */
  readonly pairs: Pair[];
  /** The new pairs that passed the filters, in the order of their originals. */
  readonly added: Pair[];
}

/** A pair, with its index in the input, or the index of the input pair that it derives from. */
type IndexedPair = readonly [pair: Pair, index: number];

// `maxLengthDifference` follows Kyogoku (2021). `minChrf` drops translations that lose the meaning.
const DEFAULT_FILTERS = { dropDuplicates: true, maxLengthDifference: 13, minChrf: 10 };

const isTranslator = (value: unknown): boolean =>
  typeof value === 'function' && ['string', 'undefined'].includes(typeof (value as Translator).id);

const optionsSchema = z.strictObject({
  translator: z.custom<Translator>(
    isTranslator,
    'expected a function whose id is a string or undefined',
  ),
  // Validated separately by `filtersSchema`, so that an error names the invalid entry.
  filters: z.unknown().default(DEFAULT_FILTERS),
  cache: z
    .union([z.string().min(1), z.literal(false)], 'expected a directory path, or false')
    .default(() => join(getCacheDirectory(), 'translations')),
  ...callOptionsShape,
});
const filtersSchema = z.strictObject(filterOptionsShape);

/**
 * Adds a second source for each target by round-trip translation through English. A pair with
 * `english` starts from that text (en→ja→en→ja), and any other pair from its source (ja→en→ja).
 * Each new pair has `augmentedFrom`, which keeps it in the same split as its original, and is never
 * augmented again. A pair with no translation is reported in a `skipped` event.
 * @throws {@link BuntaiError} `TRANSLATION_FAILED`, `FILE_UNWRITABLE` for the cache, or a
 *   `BuntaiError` from the translator. Completed translations remain cached.
 * @example
 * const { pairs, added } = await augmentRoundTrip(examples, { translator: deeplTranslator() });
 * added[0]; // { source: '明日は休みだ。', target: '明日は休みます。', augmentedFrom: '明日は休む。' }
 */
export async function augmentRoundTrip(
  pairs: readonly Pair[],
  options: AugmentOptions,
): Promise<Augmented> {
  const inputPairs = checkPairs('pairs', pairs).slice();
  const settings = parseOptions('augmentRoundTrip', optionsSchema, options);
  const { signal, onProgress } = settings;
  const functionName = "augmentRoundTrip's filters";
  const filters =
    settings.filters === false ? {} : parseOptions(functionName, filtersSchema, settings.filters);
  checkFilterOptions(functionName, filters);

  const originals: IndexedPair[] = [];
  const selectOriginal = (pair: Pair, index: number): void => {
    if (pair.augmentedFrom == null && hasBothSides(pair, 'pairs', index, settings)) {
      originals.push([pair, index]);
    }
  };
  await forEachYielding(inputPairs, selectOriginal, signal);
  const sources = await translateRoundTrip(
    originals.map(([pair]) => pair),
    new TranslationCache('en', settings),
    new TranslationCache('ja', settings),
  );

  const augmentedPairs: IndexedPair[] = [];
  const addAugmentedPair = ([pair, index]: IndexedPair, originalIndex: number): void => {
    const source = sources[originalIndex]!;
    if (isBlank(source)) {
      const reason = 'it got no translation';
      reportProgress(settings, { type: 'skipped', path: 'pairs', line: index + 1, reason });
    } else {
      augmentedPairs.push([{ ...pair, source, augmentedFrom: pair.source }, index]);
    }
  };
  await forEachYielding(originals, addAugmentedPair, signal);
  const candidates = augmentedPairs.map(([pair]) => pair);
  const { kept, ...filterReport } = await applyFilters(
    candidates,
    { ...filters, signal, onProgress },
    inputPairs,
  );
  const dropped = filterReport.dropped.map((droppedPair) => ({
    ...droppedPair,
    index: augmentedPairs[droppedPair.index]![1],
  }));
  return { pairs: inputPairs.concat(kept), added: kept, ...filterReport, dropped };
}

/** Returns each pair's new source, which is blank if any translation step returned no text. */
async function translateRoundTrip(
  pairs: readonly Pair[],
  toEnglish: TranslationCache,
  toJapanese: TranslationCache,
): Promise<string[]> {
  const english = pairs.map((pair) => (typeof pair.english === 'string' ? pair.english : ''));
  const translatedEnglish = await toJapanese.translate(english);
  const japaneseTexts = pairs.map(({ source }, originalIndex) =>
    isBlank(english[originalIndex]) ? source : translatedEnglish[originalIndex]!,
  );
  return toJapanese.translate(await toEnglish.translate(japaneseTexts));
}
