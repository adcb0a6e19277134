import { findPrivateSpans, PLACEHOLDER_WORD } from './private-text';
import type { Span } from './sentences';
import { DECOMPOSED_KANA } from './voicing-marks';

/** A span of a text that no edit may alter. */
export interface ProtectedSpan extends Span {
  /** Replaces the span in the model input. Default: the span's own text. */
  readonly substitute?: string;
  /** True if `substitute` is only a normalized form of the span, so that edits may alter it. */
  readonly isEditable?: boolean;
}

const INLINE_CODE = /(?<!`)(?<ticks>`{1,3})(?!`).+?(?<!`)\k<ticks>(?!`)/gu;
// Control characters other than whitespace, lone surrogates, and zero-width format characters.
const INVISIBLE = String.raw`[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\p{Cs}\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]`;
// A backtracking engine needs memory for each repetition, so a longer run is several matches.
const MAX_RUN_LENGTH = 4096;
const WHITESPACE_RUN = String.raw`[\t\p{Zs}]{16,${MAX_RUN_LENGTH}}`;
const CHARACTER_RUN = String.raw`(?<repeatedCharacter>\S)\k<repeatedCharacter>{15,${MAX_RUN_LENGTH}}`;
const SPECIAL_CHARACTERS = new RegExp(
  `(?<invisible>${INVISIBLE}{1,${MAX_RUN_LENGTH}})|(?<whitespace>${WHITESPACE_RUN})|(?<kana>${DECOMPOSED_KANA.source})|${CHARACTER_RUN}|\t`,
  'giu',
);

/**
 * Finds private text, inline code, tabs, invisible characters, long character runs and decomposed
 * kana in `text`. The spans that have a `substitute` are sorted and disjoint.
 */
export function findProtectedSpans(text: string): ProtectedSpan[] {
  const codeSpans = Array.from(text.matchAll(INLINE_CODE), ({ index, 0: { length } }) => ({
    start: index,
    end: index + length,
    pathEnd: index + length,
  }));
  const placeholderSpans = findPrivateSpans(text).concat(codeSpans);
  const spans: ProtectedSpan[] = [];
  let sourceOffset = 0;
  for (const { start, end, pathEnd } of placeholderSpans.sort(
    (left, right) => left.start - right.start,
  )) {
    // Private text contains no backtick, so it is either inside a code span or disjoint from it.
    if (start < sourceOffset) continue;
    addCharacterSpans(spans, text.slice(sourceOffset, start), sourceOffset);
    spans.push({ start, end, substitute: PLACEHOLDER_WORD });
    if (pathEnd > end) spans.push({ start: end, end: pathEnd });
    sourceOffset = end;
  }
  addCharacterSpans(spans, text.slice(sourceOffset), sourceOffset);
  return spans;
}

/** Appends the matches of `SPECIAL_CHARACTERS` in `segment`, which starts at `offset` of its text. */
function addCharacterSpans(spans: ProtectedSpan[], segment: string, offset: number): void {
  SPECIAL_CHARACTERS.lastIndex = 0;
  for (let match; (match = SPECIAL_CHARACTERS.exec(segment));) {
    const { invisible, whitespace, kana, repeatedCharacter } = match.groups!;
    const [start, end] = [offset + match.index, offset + SPECIAL_CHARACTERS.lastIndex];
    const continuesRun =
      start === spans.at(-1)?.end && segment[match.index - 1] === segment[match.index];
    if (kana) spans.push({ start, end, substitute: kana.normalize(), isEditable: true });
    else if (invisible ?? (continuesRun && (whitespace ?? repeatedCharacter)))
      spans.push({ start, end, substitute: '' });
    else spans.push({ start, end, substitute: whitespace?.[0] ?? repeatedCharacter?.repeat(3) });
  }
}

/** Finds the terms of the `keep` option, in time nearly independent of the number of terms. */
export class TermMatcher {
  /** For each first character, the lengths of its terms, longest first. */
  private readonly lengthsByFirstCharacter = new Map<string, number[]>();
  private readonly terms: ReadonlySet<string>;

  constructor(terms: readonly string[] = []) {
    this.terms = new Set(terms);
    for (const term of [...this.terms].sort((left, right) => right.length - left.length)) {
      const lengths = this.lengthsByFirstCharacter.get(term[0]!) ?? [];
      if (lengths.at(-1) !== term.length) lengths.push(term.length);
      this.lengthsByFirstCharacter.set(term[0]!, lengths);
    }
  }

  /** Returns the longest match at each offset of `text`, sorted. Matches may overlap. */
  findSpans(text: string): ProtectedSpan[] {
    const spans: ProtectedSpan[] = [];
    for (let start = 0; this.terms.size > 0 && start < text.length; start++) {
      const length = this.lengthsByFirstCharacter
        .get(text[start]!)
        ?.find(
          (termLength) =>
            start + termLength <= text.length &&
            this.terms.has(text.slice(start, start + termLength)),
        );
      if (length) spans.push({ start, end: start + length });
    }
    return spans;
  }
}
