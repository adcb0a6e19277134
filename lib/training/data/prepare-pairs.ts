import { BuntaiError } from '../../core/errors';
import { forEachYielding } from '../../core/iteration';
import { formatValue } from '../../core/options';
import { type CallOptions, reportProgress } from '../../core/progress';
import { diagnosePairs, type PairsOrigin } from '../../data/diagnosis/diagnose-pairs';
import { type FilterOptions, getEnabledFilters } from '../../data/filters/filter-options';
import { applyFilters } from '../../data/filters/filter-pairs';
import { hasBothSides, type Pair } from '../../data/pair';
import {
  getLongerSideLength,
  MAX_SIDE_LENGTH,
  splitIntoSentencePairs,
} from '../../data/sentence-pairs';
import { holdOutPairs } from '../../data/split-pairs';
import { PLACEHOLDER_WORD, redactPrivateText } from '../../text/private-text';
import { composeVoicingMarks } from '../../text/voicing-marks';

/** The training and validation pairs of a run. */
export interface PairSplits {
  readonly train: readonly Pair[];
  readonly valid: readonly Pair[];
  /** The pairs of `valid` that were held out of `pairs` and pass the filters. The final model may learn from them. */
  readonly heldOut: readonly Pair[];
}

/** The files that the options `pairs` and `valid` were read from. */
export type PairOrigins = Readonly<Partial<Record<'pairs' | 'valid', PairsOrigin>>>;

interface PairSettings extends FilterOptions, CallOptions {
  /** Default: true. */
  readonly diagnose?: boolean;
  readonly origins?: PairOrigins;
  readonly splitsSentences: boolean;
  readonly seed: number;
}

/** An input pair, or one of its sentence pairs. */
interface IndexedPair extends Pair {
  /** The index of the input pair. */
  readonly index: number;
}

const VALID_FRACTION = 0.1;
const MAX_VALID_SOURCES = 1000;

/**
 * Diagnoses, redacts, splits and filters the pairs. Without `validPairs`, 10% of the distinct sources
 * are held out. The filters run after that split, so they never drop a validation pair.
 * @throws {@link BuntaiError} `UNUSABLE_PAIRS`, `TOO_FEW_PAIRS` or `INPUT_TOO_LARGE`.
 */
export async function preparePairs(
  pairs: readonly Pair[],
  validPairs: readonly Pair[] | undefined,
  settings: PairSettings,
): Promise<PairSplits> {
  const cleanedPairs = await cleanPairs('pairs', pairs, settings);
  const getValidCount = (sourceCount: number): number =>
    Math.min(sourceCount * VALID_FRACTION, MAX_VALID_SOURCES);
  const { train: unfilteredTrain, test: valid } = validPairs
    ? { train: cleanedPairs, test: await cleanPairs('valid', validPairs, settings, cleanedPairs) }
    : await holdOutPairs(cleanedPairs, getValidCount, settings.seed, settings.signal);
  if (valid.length === 0) {
    throw new BuntaiError(
      'TOO_FEW_PAIRS',
      'pairs: there is only one distinct source, so none can be held out for validation. ' +
        'Add more pairs; a style typically needs a few hundred.',
    );
  }
  const train = await filterByInputPair(unfilteredTrain, pairs, settings);
  if (train.length === 0) {
    throw new BuntaiError(
      'TOO_FEW_PAIRS',
      'pairs: the filters drop every training pair. Relax their thresholds; `buntai data --dropped` lists the reasons.',
    );
  }
  const heldOut = validPairs
    ? []
    : await filterByInputPair(valid, pairs, { ...settings, onProgress: undefined });
  return { train, valid, heldOut };
}

/** Drops defective and incomplete pairs, and redacts, splits and normalizes the others. */
async function cleanPairs(
  optionName: keyof PairOrigins,
  pairs: readonly Pair[],
  settings: PairSettings,
  trainingPairs?: readonly Pair[],
): Promise<IndexedPair[]> {
  const origin = settings.origins?.[optionName] ?? { path: optionName };
  const diagnosis =
    settings.diagnose === false
      ? undefined
      : await diagnosePairs(pairs, origin, { ...settings, trainingPairs });
  if (diagnosis?.error) throw diagnosis.error;
  const augmentedSources = new Set<string | undefined>();
  await forEachYielding(pairs, (pair) => augmentedSources.add(pair.augmentedFrom), settings.signal);
  const cleanedPairs: IndexedPair[] = [];
  const addPair = (pair: Pair, index: number): void => {
    if (diagnosis?.defects.has(index) || !hasBothSides(pair, optionName, index, settings)) return;
    // An augmented pair may contain any sentence of its original, so all must be in the same split.
    const augmentedFrom =
      pair.augmentedFrom ?? (augmentedSources.has(pair.source) ? pair.source : undefined);
    for (const part of redactAndSplitPair(pair, origin, index, settings)) {
      if (getLongerSideLength(part) > MAX_SIDE_LENGTH)
        throw createLengthError(optionName, part, index);
      const [source, target] = [composeVoicingMarks(part.source), composeVoicingMarks(part.target)];
      cleanedPairs.push({ source, target, index, augmentedFrom });
    }
  };
  await forEachYielding(pairs, addPair, settings.signal);
  if (cleanedPairs.length > 0) return cleanedPairs;
  throw new BuntaiError(
    'TOO_FEW_PAIRS',
    `${optionName}: no pair has both a source and a target. Provide at least one complete pair.`,
  );
}

/**
 * Redacts private text in the pair at `index` of `origin` and, with `splitsSentences`, splits it into
 * sentence pairs. A pair that adds or removes private text would train the model to generate or
 * replace the placeholder, so it is dropped and reported.
 */
function redactAndSplitPair(
  pair: Pair,
  origin: PairsOrigin,
  index: number,
  settings: PairSettings,
): Pair[] {
  // Redaction comes first, because a long sentence may be split inside an address or a number.
  const [source, target] = [redactPrivateText(pair.source), redactPrivateText(pair.target)];
  const parts = settings.splitsSentences
    ? splitIntoSentencePairs({ source, target })
    : [{ source, target }];
  if (source === pair.source && target === pair.target) return parts;
  const keptParts = parts.filter(
    (part) => countPlaceholders(part.source) === countPlaceholders(part.target),
  );
  if (keptParts.length < parts.length) {
    const reason =
      'the target adds or removes a URL, an e-mail address or a long digit string' +
      (keptParts.length > 0 ? ' (the other sentences of the pair are used)' : '');
    const line = origin.lineNumbers?.[index] ?? index + 1;
    reportProgress(settings, { type: 'skipped', path: origin.path, line, reason });
  }
  return keptParts;
}

function countPlaceholders(text: string): number {
  return text.split(PLACEHOLDER_WORD).length - 1;
}

/** Applies the filters to the unsplit `inputPairs`, as `filterPairs` does, and drops the parts of each rejected pair. */
async function filterByInputPair(
  parts: readonly IndexedPair[],
  inputPairs: readonly Pair[],
  settings: PairSettings,
): Promise<readonly IndexedPair[]> {
  if (getEnabledFilters(settings).length === 0) return parts;
  const inputIndices = parts
    .map(({ index }) => index)
    .filter((index, position, indices) => index !== indices[position - 1]);
  const { dropped } = await applyFilters(
    inputIndices.map((index) => inputPairs[index]!),
    settings,
  );
  const droppedIndices = new Set(dropped.map(({ index }) => inputIndices[index]));
  return parts.filter(({ index }) => !droppedIndices.has(index));
}

function createLengthError(optionName: string, pair: Pair, index: number): BuntaiError {
  return new BuntaiError(
    'INPUT_TOO_LARGE',
    `${optionName}: pair ${index + 1}, ${formatValue(pair.source)}, has a side of ${getLongerSideLength(pair)} ` +
      `characters, and the limit is ${MAX_SIDE_LENGTH}. Split it into sentence pairs.`,
  );
}
