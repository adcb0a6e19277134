import { resolve } from 'node:path';
import { BuntaiError } from '../../core/errors';
import { loadCorpus } from '../../corpora/load-corpus';
import type { Pair } from '../../data/pair';
import { readPairs } from '../../data/read-pairs';
import { splitPairs } from '../../data/split-pairs';
import { splitSentences } from '../../text/sentences';
import { expandGrids } from '../config/cells';
import type { ExperimentContext } from '../runner/context';

/** The splits of an experiment's corpus. No source occurs in two splits. */
export interface CorpusSplits {
  /** A cell takes its pairs from the start, and its unpaired text from the end. */
  readonly trainPairs: readonly Pair[];
  /** Reserved for training the translators. */
  readonly translatorPairs: readonly Pair[];
  readonly validPairs: readonly Pair[];
  readonly testPairs: readonly Pair[];
  readonly credit?: string;
}

/** The splits as read, before overlap is removed. */
type RawSplits = Omit<CorpusSplits, 'translatorPairs'>;

/**
 * Reads the corpus, and removes the overlap between its splits.
 * @throws {@link BuntaiError} `TOO_FEW_PAIRS` if the corpus is too small for a cell, or
 *   `EMPTY_INPUT` if it lacks a required `english` column.
 */
export async function loadCorpusSplits(context: ExperimentContext): Promise<CorpusSplits> {
  const { config } = context;
  const rawSplits = await readRawSplits(context);
  // Rows with the same `english` translate to the same source.
  const compareEnglish = config.translators !== undefined;
  const rows = removeOverlap(
    rawSplits.trainPairs,
    [...rawSplits.validPairs, ...rawSplits.testPairs],
    compareEnglish,
  );
  const translatorRowCount =
    typeof config.translators === 'object' && 'rows' in config.translators
      ? config.translators.rows
      : 0;
  // Unpaired text is never taken from augmented rows, whose targets are those of other pairs.
  const augmentedCount = rows.length - excludeAugmented(rows).length;
  const rowCountsByCell = expandGrids(config).map(
    ({ pairs, extra }) => pairs + (extra > 0 ? 2 * extra + augmentedCount : 0),
  );
  const requiredRowCount = translatorRowCount + Math.max(...rowCountsByCell);
  if (rows.length < requiredRowCount) {
    throw new BuntaiError(
      'TOO_FEW_PAIRS',
      `${config.title}: the largest cell requires ${requiredRowCount} training rows (\`pairs\`, twice ` +
        `\`extra\`, \`translators.rows\` and any augmented rows), but the corpus has ${rows.length}.`,
    );
  }
  const trainPairs = rows.slice(0, rows.length - translatorRowCount);
  const testPairs = rawSplits.testPairs.slice(0, config.maxHeldOut);
  const validPairs = removeOverlap(rawSplits.validPairs, testPairs, compareEnglish).slice(
    0,
    config.maxHeldOut,
  );
  if (validPairs.length === 0) {
    throw new BuntaiError(
      'TOO_FEW_PAIRS',
      `${config.title}: every validation source is also a test source. Use disjoint validation and test sets.`,
    );
  }
  if (
    (translatorRowCount > 0 || config.machineTranslate) &&
    ![rows, validPairs, testPairs].every((split) => split.some(({ english }) => english))
  ) {
    throw new BuntaiError(
      'EMPTY_INPUT',
      `${config.title}: \`machineTranslate\` and \`translators.rows\` require an \`english\` column in the corpus.`,
    );
  }
  return {
    trainPairs,
    translatorPairs: removeOverlap(rows.slice(trainPairs.length), trainPairs, compareEnglish),
    validPairs,
    testPairs,
    credit: rawSplits.credit,
  };
}

/** Returns the pairs that have no `augmentedFrom`. */
export function excludeAugmented(pairs: readonly Pair[]): Pair[] {
  return pairs.filter(({ augmentedFrom }) => augmentedFrom === undefined);
}

async function readRawSplits({
  config: { corpus },
  configDirectory,
  dataDirectory,
  callOptions,
}: ExperimentContext): Promise<RawSplits> {
  if (typeof corpus === 'string') {
    const { train, valid, test, credit } = await loadCorpus(corpus, {
      data: dataDirectory,
      ...callOptions,
    });
    return { trainPairs: train, validPairs: valid, testPairs: test, credit };
  }
  const readPairsFile = (fileConfig: typeof corpus.train): Promise<Pair[]> => {
    const { file, ...layout } = typeof fileConfig === 'string' ? { file: fileConfig } : fileConfig;
    const targetFile = layout.targetFile && resolve(configDirectory, layout.targetFile);
    return readPairs(resolve(configDirectory, file), { ...layout, targetFile, ...callOptions });
  };
  let train = await readPairsFile(corpus.train);
  const loadHeldOutSplit = async (fileConfig: typeof corpus.test): Promise<Pair[]> => {
    if (fileConfig !== undefined) return readPairsFile(fileConfig);
    const split = splitPairs(train);
    train = split.train;
    return excludeAugmented(split.test);
  };
  const [test, valid] = [await loadHeldOutSplit(corpus.test), await loadHeldOutSplit(corpus.valid)];
  return { trainPairs: train, validPairs: valid, testPairs: test };
}

/**
 * Returns the `pairs` that leak no source of `excludedPairs`. Two pairs overlap if a `source` or
 * `augmentedFrom` of one equals that of the other, or equals a sentence of the other's source.
 * @param compareEnglish Whether pairs with the same `english` also overlap.
 */
export function removeOverlap(
  pairs: readonly Pair[],
  excludedPairs: readonly Pair[],
  compareEnglish = false,
): Pair[] {
  const getMatchKeys = ({ source, augmentedFrom, english }: Pair): string[] =>
    [source, augmentedFrom, compareEnglish && english].filter((text): text is string =>
      Boolean(text),
    );
  const excludedKeys = new Set(excludedPairs.flatMap(getMatchKeys));
  const excludedSentences = new Set(excludedPairs.flatMap(({ source }) => splitSentences(source)));
  return pairs.filter(
    (pair) =>
      !excludedSentences.has(pair.source) &&
      ![...getMatchKeys(pair), ...splitSentences(pair.source)].some((text) =>
        excludedKeys.has(text),
      ),
  );
}
