import type { Edit } from '../text/edits';
import { countUnclosedBrackets } from '../text/sentences';

// One letter 8 times, 2 or 3 characters 3 times, or a longer substring twice. Numbers such as
// 100000000 do not match.
const DEGENERATE_REPETITION = /(\p{L})\1{7,}|(\P{N}{2,3})\2{2,}|(\P{N}.{3,}?)\3+/gu;
const ANY_REPETITION = /(.+?)\1+/gu;

/** Whether `output` repeats a substring more often than `source` repeats one of comparable length. */
export function hasRepetition(source: string, output: string): boolean {
  DEGENERATE_REPETITION.lastIndex = 0;
  if (!DEGENERATE_REPETITION.test(output)) return false;
  DEGENERATE_REPETITION.lastIndex = 0;
  const sourceRepetitions = Array.from(source.matchAll(ANY_REPETITION));
  return Array.from(output.matchAll(DEGENERATE_REPETITION)).some(([repetition, ...groups]) => {
    const unit = groups.find(Boolean)!;
    const isComparable = ([sourceRepetition, sourceUnit]: RegExpExecArray): boolean =>
      sourceRepetition.length / sourceUnit!.length >= repetition.length / unit.length &&
      3 * sourceUnit!.length >= unit.length;
    return /\p{L}/u.test(unit) && !sourceRepetitions.some(isComparable);
  });
}

// A digit, or a letter other than hiragana.
const CONTENT_CHARACTER = /[^\P{L}\p{sc=Hiragana}]|\p{N}/u;
const PREFIX_THROUGH_LAST_CONTENT = new RegExp(`^.*(?:${CONTENT_CHARACTER.source})`, 'su');
const FINAL_PUNCTUATION = /[^\p{L}\p{N}、，,]$/u;
const FINAL_FULL_STOP = /[。｡．！？.!?]$/;
// The copulas, auxiliaries and sentence-final particles that a casual style omits.
const OPTIONAL_ENDING =
  /^(?:です|だ|である|ございます|ください|下さい|なさい)?[ねよかわぞさのう]*[^\p{L}\p{N}]*$/u;
const HONORIFICS = /存じ|申し上げ|頂|下さ|致し|御座/g;
// Human simplifications rarely exceed these reductions in weighted length, and never systematically.
const LENGTH_LOSS_THRESHOLDS = [
  { minLostLength: 7, maxLengthRatio: 1 / 3 },
  { minLostLength: 20, maxLengthRatio: 3 / 5 },
];
// A casual style may omit the full stop, but then keeps at least this ratio of the weighted length.
const MIN_UNPUNCTUATED_LENGTH_RATIO = 0.8;

/**
 * Whether `output` ends before it covers the content of `source`. It compares their suffixes after
 * the last content character that `edits` leave unchanged.
 */
export function isTruncatedEarly(source: string, output: string, edits: readonly Edit[]): boolean {
  if (output.length >= source.length) return false;
  const [sourceSuffix, outputSuffix] = getSuffixesAfterContent(source, output, edits);
  const isUnpunctuated =
    FINAL_FULL_STOP.test(source) &&
    !FINAL_PUNCTUATION.test(output) &&
    getWeightedLength(output) < MIN_UNPUNCTUATED_LENGTH_RATIO * getWeightedLength(source);
  const losesContent = CONTENT_CHARACTER.test(sourceSuffix.replace(HONORIFICS, ''));
  return (
    isIncompletePrefix(sourceSuffix, outputSuffix) ||
    countUnclosedBrackets(output) > Math.max(0, countUnclosedBrackets(source)) ||
    (losesContent && (isUnpunctuated || exceedsLengthLoss(sourceSuffix, outputSuffix))) ||
    exceedsLengthLoss(source, output)
  );
}

/** Whether `output` is a prefix of `source` that omits more than an `OPTIONAL_ENDING`. */
function isIncompletePrefix(source: string, output: string): boolean {
  if (!source.startsWith(output) || FINAL_PUNCTUATION.test(output)) return false;
  const omittedText = source.slice(output.length);
  return (
    !OPTIONAL_ENDING.test(omittedText) &&
    (FINAL_PUNCTUATION.test(omittedText) || CONTENT_CHARACTER.test(omittedText))
  );
}

function exceedsLengthLoss(source: string, output: string): boolean {
  const [sourceLength, outputLength] = [getWeightedLength(source), getWeightedLength(output)];
  return LENGTH_LOSS_THRESHOLDS.some(
    ({ minLostLength, maxLengthRatio }) =>
      outputLength < maxLengthRatio * sourceLength && sourceLength - outputLength >= minLostLength,
  );
}

/** The suffixes of `source` and `output` after the last content character outside `edits`. */
function getSuffixesAfterContent(
  source: string,
  output: string,
  edits: readonly Edit[],
): [string, string] {
  let [unchangedEnd, outputShift] = [source.length, output.length - source.length];
  for (const edit of [...edits.toReversed(), { start: 0, end: 0, replacement: '' }]) {
    const unchangedText = source.slice(edit.end, unchangedEnd);
    const prefixLength = PREFIX_THROUGH_LAST_CONTENT.exec(unchangedText)?.[0].length;
    if (prefixLength) {
      const suffixStart = edit.end + prefixLength;
      return [source.slice(suffixStart), output.slice(suffixStart + outputShift)];
    }
    unchangedEnd = edit.start;
    outputShift -= edit.replacement.length - (edit.end - edit.start);
  }
  return [source, output];
}

/** Approximates information content: a kanji counts 2, an ASCII letter 0.5, other letters and digits 1. */
function getWeightedLength(text: string): number {
  const countMatches = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  return (
    countMatches(/[\p{L}\p{N}]/gu) + countMatches(/\p{sc=Han}/gu) - countMatches(/[a-z]/gi) / 2
  );
}
