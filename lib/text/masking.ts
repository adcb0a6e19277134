import type { Edit } from './edits';
import { PLACEHOLDER_WORD } from './private-text';
import { findProtectedSpans, type ProtectedSpan, type TermMatcher } from './protected-spans';
import type { Span } from './sentences';

/** The span of a substitute in the masked text, and the span of the source that it replaces. */
interface Mask extends Span {
  readonly source: Span;
}

// Adjacent characters of one of these scripts belong to the same word.
const WORD_SCRIPTS = [/\w/, /[\p{sc=Katakana}ー]/u, /\p{sc=Han}/u];
const PLACEHOLDER_PATTERN = new RegExp(PLACEHOLDER_WORD, 'i');

/**
 * The model input for a source text, with the offset mapping back to the source. Private text and
 * inline code are replaced by a placeholder, long character runs are shortened, and invisible
 * characters are removed. No edit may alter those spans or a protected term.
 * @example
 * const masked = new MaskedText('`雨だ` と書く。', new TermMatcher());
 * masked.text; // 'URL と書く。'
 */
export class MaskedText {
  readonly text: string;
  private readonly masks: Mask[] = [];
  /** The spans of `text` that no edit may alter, sorted and disjoint. */
  private readonly readOnlySpans: Span[] = [];

  constructor(source: string, protectedTerms: TermMatcher) {
    const spans = findProtectedSpans(source).concat(protectedTerms.findSpans(source));
    spans.sort((left, right) => left.start - right.start);
    this.text = this.applyMasks(source, spans);
    for (const span of spans) if (!span.isEditable) this.addReadOnlySpan(span);
  }

  /** Maps a span of `text` to the source. Characters removed at its boundaries are excluded. */
  toSourceSpan({ start, end }: Span): Span {
    const mapOffset = (offset: number, maskCount: number): number => {
      const mask = this.masks[maskCount - 1];
      return mask ? Math.max(mask.source.start, mask.source.end + offset - mask.end) : offset;
    };
    const sourceEnd = mapOffset(
      end,
      findPartitionPoint(this.masks, (mask) => mask.start < end),
    );
    if (start === end) return { start: sourceEnd, end: sourceEnd };
    const sourceStart = mapOffset(
      start,
      findPartitionPoint(this.masks, (mask) => mask.end <= start),
    );
    return { start: sourceStart, end: sourceEnd };
  }

  /** Maps `edits` from `text` to the source, and drops those that alter a read-only span. */
  unmaskEdits<T extends Edit>(edits: readonly T[]): readonly T[] {
    if (this.readOnlySpans.length + this.masks.length === 0) return edits;
    return edits.flatMap((edit) => {
      const parts = this.splitAroundReadOnlySpans(edit);
      const isAllowed = parts.every(
        (part) => !this.extendsReadOnlyWord(part) && !this.insertsPlaceholder(part),
      );
      return isAllowed ? parts.map((part) => ({ ...part, ...this.toSourceSpan(part) })) : [];
    });
  }

  /** Returns `source` with each substitute in place, and records them in `masks`. */
  private applyMasks(source: string, spans: readonly ProtectedSpan[]): string {
    let [text, sourceOffset] = ['', 0];
    for (const { start, end, substitute } of spans) {
      if (substitute === undefined) continue;
      text += source.slice(sourceOffset, start) + substitute;
      const maskStart = text.length - substitute.length;
      this.masks.push({ start: maskStart, end: text.length, source: { start, end } });
      sourceOffset = end;
    }
    return text + source.slice(sourceOffset);
  }

  /** If `sourceSpan` overlaps a mask, the whole mask becomes read-only. */
  private addReadOnlySpan(sourceSpan: Span): void {
    const toMaskedOffset = (boundary: keyof Span): number => {
      const offset = sourceSpan[boundary];
      const mask =
        this.masks[findPartitionPoint(this.masks, ({ source }) => source.start < offset) - 1];
      if (!mask) return offset;
      return offset < mask.source.end ? mask[boundary] : mask.end + offset - mask.source.end;
    };
    const [start, end] = [toMaskedOffset('start'), toMaskedOffset('end')];
    const spans = this.readOnlySpans;
    const adjacentSpan = start <= (spans.at(-1)?.end ?? -1) ? spans.pop() : undefined;
    spans.push({ start: adjacentSpan?.start ?? start, end: Math.max(end, adjacentSpan?.end ?? 0) });
  }

  /** Splits `edit` around each read-only span that it copies. Returns [] if it alters one. */
  private splitAroundReadOnlySpans<T extends Edit>(edit: T): T[] {
    const parts: T[] = [];
    let { start, replacement } = edit;
    const addPart = (end: number, replacementLength: number): void => {
      const part = { ...edit, start, end, replacement: replacement.slice(0, replacementLength) };
      if (part.replacement !== this.text.slice(start, end)) parts.push(part);
    };
    for (const span of this.findReadOnlySpansAt(edit)) {
      if (span.end <= edit.start || span.start >= edit.end) continue;
      const copyIndex = replacement.indexOf(this.text.slice(span.start, span.end));
      if (copyIndex < 0 || span.start < edit.start || span.end > edit.end) return [];
      addPart(span.start, copyIndex);
      start = span.end;
      replacement = replacement.slice(copyIndex + span.end - span.start);
    }
    addPart(edit.end, replacement.length);
    return parts;
  }

  /** Whether `edit` makes a read-only span part of a longer word, such as 東京 of 東京都. */
  private extendsReadOnlyWord(edit: Edit): boolean {
    const { start, end, replacement } = edit;
    const joinsWord = (
      boundaryIndex: number,
      oldNeighborIndex: number,
      newNeighbor = '',
    ): boolean =>
      WORD_SCRIPTS.some(
        (script) =>
          script.test(this.text[boundaryIndex] ?? '') &&
          script.test(newNeighbor) &&
          !script.test(this.text[oldNeighborIndex] ?? ''),
      );
    return this.findReadOnlySpansAt(edit).some(
      (span) =>
        span.start < span.end &&
        ((span.end === start && joinsWord(start - 1, start, replacement[0] ?? this.text[end])) ||
          (span.start === end &&
            joinsWord(end, end - 1, replacement.at(-1) ?? this.text[start - 1]))),
    );
  }

  /** Whether `replacement` copies a placeholder to an offset where it would not be unmasked. */
  private insertsPlaceholder({ replacement }: Edit): boolean {
    return (
      PLACEHOLDER_PATTERN.test(replacement) &&
      this.masks.some(({ start, end }) => this.text.slice(start, end) === PLACEHOLDER_WORD)
    );
  }

  /** The read-only spans that overlap the given span or share a boundary with it. */
  private findReadOnlySpansAt({ start, end }: Span): Span[] {
    return this.readOnlySpans.slice(
      findPartitionPoint(this.readOnlySpans, (span) => span.end < start),
      findPartitionPoint(this.readOnlySpans, (span) => span.start <= end),
    );
  }
}

/** Binary search for the index of the first item that fails `predicate`. All later items fail too. */
function findPartitionPoint<T>(items: readonly T[], predicate: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (predicate(items[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}
