/** The range [`start`, `end`) of a text, in UTF-16 code units, as in `slice`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A sentence, or a clause of a sentence longer than {@link MAX_SENTENCE_LENGTH}. */
export interface SentenceSpan extends Span {
  /** Whether the sentence continues in the next span. */
  readonly isIncomplete: boolean;
}

/** A longer sentence is split into clauses, because attention cost is quadratic in the length. */
export const MAX_SENTENCE_LENGTH = 256;

// A lone surrogate has no UTF-8 encoding, so it is excluded from every sentence.
const SENTENCE_START = /[^\s\u0085\p{Cs}]/gu;
const LINE_END = /[\n\r\v\f\u0085\u2028\u2029\p{Cs}]/u;
const OPENING_BRACKETS = '「『（(【〈《［“｢';
const CLOSING_BRACKETS = '」』）)】〉》］”｣';
// ASCII terminators also occur inside URLs, and a full-width period inside numbers and initials.
const TERMINATOR = /[。｡！？]|[!?](?![!-~])|(?<=[ぁ-ん])\.(?![!-~])|．(?![０-９Ａ-Ｚａ-ｚ0-9])/;
const BRACKET_OR_TERMINATOR = new RegExp(
  `[${OPENING_BRACKETS}${CLOSING_BRACKETS}]|(?<terminator>${TERMINATOR.source})[。｡．！？!?…‥\\p{M}]*`,
  'gu',
);
// Clause boundaries in order of preference: a comma, a space, then a word start after hiragana.
const CLAUSE_PREFIX_PATTERNS = [
  /^.*(?:[、､；]|，(?![０-９])|[,;.]\s)/su,
  /^.*\s/su,
  /^.*\p{sc=Hiragana}(?=[\p{sc=Han}\p{sc=Katakana}])/su,
];
const graphemeSegmenter = new Intl.Segmenter('ja', { granularity: 'grapheme' });

/**
 * Yields the sentences of `text` in order, without surrounding whitespace. A terminator inside
 * brackets or quotation marks does not end a sentence.
 * @example
 * [...sentenceSpans('雨だ。 帰る。')]; // [{ start: 0, end: 3, … }, { start: 4, end: 7, … }]
 */
export function* findSentenceSpans(text: string): Generator<SentenceSpan> {
  for (let end = 0; ;) {
    SENTENCE_START.lastIndex = end;
    const start = SENTENCE_START.exec(text)?.index;
    if (start === undefined) return;
    // One more character shows whether the line continues, and a second completes a surrogate pair.
    const window = text.slice(start, start + MAX_SENTENCE_LENGTH + 2);
    const line = window.slice(0, LINE_END.exec(window)?.index);
    const length = findSentenceLength(line);
    end = start + line.slice(0, length ?? findClauseLength(line)).trimEnd().length;
    yield { start, end, isIncomplete: length === undefined };
  }
}

/** Returns the substring of each span of {@link findSentenceSpans}. */
export function splitSentences(text: string): string[] {
  return Array.from(findSentenceSpans(text), ({ start, end }) => text.slice(start, end));
}

/** The number of opening minus closing brackets and quotation marks in `text`. */
export function countUnclosedBrackets(text: string): number {
  let depth = 0;
  for (const character of text)
    depth +=
      Number(OPENING_BRACKETS.includes(character)) - Number(CLOSING_BRACKETS.includes(character));
  return depth;
}

/** The length of the first sentence of `line`. Undefined if it exceeds `MAX_SENTENCE_LENGTH`. */
function findSentenceLength(line: string): number | undefined {
  let depth = 0;
  let bracketedSentenceEnd: number | undefined;
  for (const match of line.matchAll(BRACKET_OR_TERMINATOR)) {
    const end = match.index + match[0].length;
    if (end > MAX_SENTENCE_LENGTH) break;
    if (match.groups!.terminator === undefined) {
      depth = Math.max(0, depth + (OPENING_BRACKETS.includes(match[0]) ? 1 : -1));
      if (depth === 0) bracketedSentenceEnd = undefined;
    } else if (depth > 0) {
      bracketedSentenceEnd ??= end;
    } else if (!CLOSING_BRACKETS.includes(line[end] ?? '\n')) {
      return end;
    }
  }
  // A bracket that is not closed within `MAX_SENTENCE_LENGTH` is ignored.
  return bracketedSentenceEnd ?? (line.length <= MAX_SENTENCE_LENGTH ? line.length : undefined);
}

function findClauseLength(line: string): number {
  for (const pattern of CLAUSE_PREFIX_PATTERNS) {
    const match = pattern.exec(line.slice(0, MAX_SENTENCE_LENGTH));
    if (match) return match[0].length;
  }
  return (
    graphemeSegmenter.segment(line).containing(MAX_SENTENCE_LENGTH)!.index ||
    String.fromCodePoint(line.codePointAt(0)!).length
  );
}
