import { sampleEvenly } from '../../core/math';
import { formatValue } from '../../core/options';
import type { Pair } from '../pair';
import { createRange, type Finding } from './finding';

const SAMPLE_PAIRS = 1000;
const MIN_ID_PAIRS = 3;
const MIN_ID_FRACTION = 0.9;
// A column of labels, such as OK and NG, repeats each value for this many distinct sentences or more.
const MIN_SENTENCES_PER_LABEL = 10;
const MAX_LABEL_COUNT = 5;
const MAX_LABEL_LENGTH = 4;
// One or two changed rows among this many unchanged rows are outliers, such as a second header.
const MIN_UNCHANGED_PAIRS = 100;
const MAX_OUTLIER_PAIRS = 2;
// An ASCII token with a digit (`17`, `s-001`, a UUID), or a number with a short label (`例文12`).
const ID_PATTERN =
  /^(?:(?=\D*\d)[\w#.:/-]{1,64}|[^\d\s\p{sc=Hiragana}]{0,6} ?\d[\d_.-]*[^\s\p{sc=Hiragana}。]?)$/u;
const PROSE_PATTERN = /\p{sc=Hiragana}|\p{L} \p{L}/u;

/** Finds a column of IDs beside a column of prose. */
export function findIdColumn(pairs: readonly Pair[]): Finding | undefined {
  if (pairs.length < MIN_ID_PAIRS) return undefined;
  const sample = sampleEvenly(pairs, SAMPLE_PAIRS);
  for (const [side, otherSide] of [
    ['source', 'target'],
    ['target', 'source'],
  ] as const) {
    const idPairs = sample.filter(
      (pair) => pair[side].length <= 64 && ID_PATTERN.test(pair[side].normalize('NFKC')),
    );
    // A pair whose sides share a number, as `2024/1/5` and `1月5日です`, is a rewrite.
    const idProsePairs = idPairs.filter(
      (pair) => PROSE_PATTERN.test(pair[otherSide]) && !sharesNumber(pair),
    );
    if (
      idPairs.length >= MIN_ID_FRACTION * sample.length &&
      idProsePairs.length > sample.length / 2
    ) {
      return {
        kind: 'idColumn',
        indices: createRange(0, pairs.length),
        describe: (index) => `its ${side} is ${formatValue(pairs[index]![side])}`,
      };
    }
  }
  return undefined;
}

function sharesNumber({ source, target }: Pair): boolean {
  const findNumbers = (text: string): number[] =>
    Array.from(text.normalize('NFKC').matchAll(/\d+/g), Number);
  const sourceNumbers = new Set(findNumbers(source));
  return findNumbers(target).some((value) => sourceNumbers.has(value));
}

/** Finds that almost no pair changes its source, or that a column is constant or holds labels. */
export function findNothingToLearn(pairs: readonly Pair[]): Finding | undefined {
  const createFinding = (reason: string): Finding => ({
    kind: 'nothingToLearn',
    indices: createRange(0, pairs.length),
    describe: () => reason,
  });
  const changedCount = pairs.filter(({ source, target }) => source !== target).length;
  if (changedCount === 0) return createFinding('its target equals its source, as in every row');
  if (changedCount <= MAX_OUTLIER_PAIRS && pairs.length - changedCount >= MIN_UNCHANGED_PAIRS)
    return createFinding(
      `only ${changedCount} of ${pairs.length} targets differ from their source`,
    );
  const sample = sampleEvenly(pairs, SAMPLE_PAIRS);
  const sources = new Set(sample.map(({ source }) => source));
  const targets = new Set(sample.map(({ target }) => target));
  for (const [side, values, otherValues] of [
    ['source', sources, targets],
    ['target', targets, sources],
  ] as const) {
    const isRepeated = otherValues.size >= MIN_SENTENCES_PER_LABEL * values.size;
    const isShort = values.values().every((value) => value.length <= MAX_LABEL_LENGTH);
    if (isRepeated && (isShort || values.size <= MAX_LABEL_COUNT)) {
      const example = formatValue(sample[0]![side]);
      if (values.size === 1) return createFinding(`its ${side} is ${example}, as in every row`);
      return createFinding(`its ${side} is one of only ${values.size} labels, such as ${example}`);
    }
  }
  return undefined;
}
