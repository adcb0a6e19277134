import { join } from 'node:path';
import { augmentRoundTrip } from '../../augment/round-trip/augment-round-trip';
import { TranslationCache } from '../../augment/round-trip/translation-cache';
import { deriveSeed, toShuffled } from '../../core/random';
import { isBlank } from '../../data/columns/row';
import { type FilterReport, filterPairs } from '../../data/filters/filter-pairs';
import type { Pair } from '../../data/pair';
import { lossOf } from '../../evaluation/pair-loss';
import type { Cell } from '../config/cells';
import { resolveModelName, type ExperimentContext } from '../runner/context';
import { excludeAugmented, type CorpusSplits, removeOverlap } from './corpus-splits';
import type { TranslatorProvider } from './translators';

/** The training, validation and test data of one cell. */
export interface CellData {
  /** The training pairs before filtering. */
  readonly unfiltered: readonly Pair[];
  readonly filtering?: Omit<FilterReport, 'dropped'>;
  readonly train: readonly Pair[];
  readonly valid: readonly Pair[];
  readonly test: readonly Pair[];
  readonly sourceText: readonly string[];
  readonly targetText: readonly string[];
}

/** Builds the data of `cell` from `splits`. Translations are cached in the output directory. */
export async function loadCellData(
  cell: Cell,
  context: ExperimentContext,
  splits: CorpusSplits,
  translators: TranslatorProvider,
): Promise<CellData> {
  const { config, cache, deviceOptions, callOptions } = context;
  const translationCacheDirectory = join(cache.directory, 'stages', 'translations');
  const translateIfEnabled = async (pairs: readonly Pair[]): Promise<readonly Pair[]> => {
    if (!config.machineTranslate) return pairs;
    const translations = new TranslationCache('ja', {
      translator: await translators.getTranslator(),
      cache: translationCacheDirectory,
      ...callOptions,
    });
    const sources = await translations.translate(pairs.map(({ english = '' }) => english));
    const translatedPairs = pairs.map(({ source, english }, index) => ({
      source: sources[index]!,
      target: source,
      english,
    }));
    return translatedPairs.filter(({ source }) => !isBlank(source));
  };
  const [valid, test] = [
    await translateIfEnabled(splits.validPairs),
    await translateIfEnabled(splits.testPairs),
  ];
  // The two styles use alternate rows, so the unpaired texts contain no parallel sentences.
  const unpairedRows = excludeAugmented(splits.trainPairs)
    .reverse()
    .slice(0, 2 * cell.extra);
  const testTexts = new Set(test.flatMap(({ source, target }) => [source, target]));
  const loadUnpairedText = async (side: 'source' | 'target', parity: number): Promise<string[]> => {
    const pairs = await translateIfEnabled(unpairedRows.filter((_, index) => index % 2 === parity));
    return pairs.map((pair) => pair[side]).filter((text) => !testTexts.has(text));
  };
  const commonData = {
    valid,
    test,
    sourceText: await loadUnpairedText('source', 0),
    targetText: await loadUnpairedText('target', 1),
  };

  let pairs = await translateIfEnabled(splits.trainPairs.slice(0, cell.pairs));
  if (cell.pairing === 'shuffled') {
    const shuffledPairs = toShuffled(pairs, deriveSeed(cell.seed, 'pairing'));
    pairs = pairs.map((pair, index) => ({ ...pair, target: shuffledPairs[index]!.target }));
  }
  if (cell.augment) {
    const options = {
      translator: await translators.getTranslator(),
      filters: false as const,
      cache: translationCacheDirectory,
      ...callOptions,
    };
    ({ pairs } = await augmentRoundTrip(pairs, options));
  }
  // Translation can map distinct sentences to the same text, which creates new overlap.
  if (config.machineTranslate || cell.augment) pairs = removeOverlap(pairs, [...valid, ...test]);
  if (cell.filter === 'none') return { ...commonData, unfiltered: pairs, train: pairs };
  const { lossModel, ...filters } = config.filters[cell.filter]!;
  const pairLoss =
    lossModel === undefined
      ? undefined
      : lossOf(resolveModelName(lossModel, context), deviceOptions);
  const { kept, counts, thresholds } = await filterPairs(pairs, {
    ...filters,
    pairLoss,
    signal: callOptions.signal,
  });
  return { ...commonData, unfiltered: pairs, train: kept, filtering: { counts, thresholds } };
}
