import { type SentenceSpan, findSentenceSpans, type Span } from './sentences';

/** The context characters on each side of a clause boundary. Edits of a sentence ending are shorter. */
export const CONTEXT_LENGTH = 32;

/** A sentence or a clause, and the span that a model reads to rewrite it. */
export interface ContextWindow {
  readonly clause: SentenceSpan;
  /** Contains `clause`, and is larger only if `clause` was split from a longer sentence. */
  readonly window: Span;
}

/**
 * The sentences and clauses of `text`, in order. A model treats the end of its input as the end of
 * a sentence, so a clause's window overlaps the adjacent clauses of the same sentence.
 */
export function* findContextWindows(text: string): Generator<ContextWindow> {
  let sentenceStart: number | undefined;
  for (const clause of findSentenceSpans(text)) {
    let start = Math.max((sentenceStart ??= clause.start), clause.start - CONTEXT_LENGTH);
    if (!text[start]!.isWellFormed() && text.codePointAt(start)! <= 0xffff) start++;
    const end = clause.end + (clause.isIncomplete ? measureRightContext(text, clause.end) : 0);
    const isIncomplete = end > clause.end;
    yield { clause: { ...clause, isIncomplete }, window: { start, end } };
    if (!isIncomplete) sentenceStart = undefined;
  }
}

/** The context length after `clauseEnd`, within its sentence: 0 if only whitespace ends the line. */
function measureRightContext(text: string, clauseEnd: number): number {
  const followingText = text.slice(clauseEnd, clauseEnd + CONTEXT_LENGTH);
  const [nextSpan] = findSentenceSpans(followingText);
  return nextSpan && /^[\t\p{Zs}]*$/u.test(followingText.slice(0, nextSpan.start))
    ? nextSpan.end
    : 0;
}
