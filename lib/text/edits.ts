import { type ChangeObject, diffArrays, diffChars } from 'diff';
import type { Span } from './sentences';

/** Replaces the source range [`start`, `end`) with `replacement`. */
export interface Edit extends Span {
  readonly replacement: string;
}

/** Applies `edits`, sorted by offset, to `source`, or only to a `span` of it that contains them. */
export function applyEdits(source: string, edits: readonly Edit[], span?: Span): string {
  let [text, sourceOffset] = ['', span?.start ?? 0];
  for (const { start, end, replacement } of edits) {
    text += source.slice(sourceOffset, start) + replacement;
    sourceOffset = end;
  }
  return text + source.slice(sourceOffset, span?.end);
}

// Diff time is quadratic in the edit distance, so the diff stops past this many characters or words.
const MAX_EDIT_DISTANCE = 100;

/** The edits that turn `source` into `text`. */
export function findEdits(source: string, text: string): Edit[] {
  if (source === text) return [];
  const changes = diffChars(source, text, { maxEditLength: MAX_EDIT_DISTANCE });
  if (!changes) return [{ start: 0, end: source.length, replacement: text }];
  return mergeChanges(changes);
}

/**
 * The edits that turn the words of `source` into those of `target`, with word indices as spans.
 * Undefined if the edit distance exceeds `MAX_EDIT_DISTANCE`.
 */
export function findWordEdits(source: string[], target: string[]): Edit[] | undefined {
  const changes = diffArrays(source, target, { maxEditLength: MAX_EDIT_DISTANCE });
  return changes && mergeChanges(changes);
}

/** Merges each run of adjacent deletions and insertions into one edit. */
function mergeChanges(changes: readonly ChangeObject<string | string[]>[]): Edit[] {
  const edits: Edit[] = [];
  let sourceOffset = 0;
  for (const { added, removed, value } of changes) {
    const start = sourceOffset;
    if (!added) sourceOffset += value.length;
    if (!added && !removed) continue;
    const adjacentEdit = edits.at(-1)?.end === start ? edits.pop() : undefined;
    const replacement = (adjacentEdit?.replacement ?? '') + (added ? [value].flat().join('') : '');
    edits.push({ start: adjacentEdit?.start ?? start, end: sourceOffset, replacement });
  }
  return edits;
}
