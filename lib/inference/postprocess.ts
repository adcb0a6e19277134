import { applyEdits } from '../text/edits';
import type { SentenceSpan, Span } from '../text/sentences';
import type { FailureReason, ScoredEdit, SentenceHypothesis } from './assemble';
import { hasRepetition, isTruncatedEarly } from './degeneration';
import type { DecodedOutput } from './scheduler';
import type { SentenceLocation } from './segment';

/** The options of {@link postprocessOutputs}. */
export interface PostprocessOptions {
  /** Keeps every output and every edit. */
  readonly raw: boolean;
  readonly minConfidence: number;
  /** False for an edit model, whose decoder consumes every source token before it emits EOS. */
  readonly canEndEarly: boolean;
}

/**
 * Converts the `outputs` of one sentence into hypotheses, best first. If the best output is
 * degenerate, its hypothesis has no edits. A lower-ranked output is dropped if it is degenerate or
 * produces the same text as a higher-ranked one.
 * @param source The model input.
 */
export function postprocessOutputs(
  outputs: readonly DecodedOutput[],
  source: string,
  location: SentenceLocation,
  options: PostprocessOptions,
): SentenceHypothesis[] {
  const hypotheses: SentenceHypothesis[] = [];
  const seenTexts = new Set<string>();
  for (const output of outputs) {
    const { score, tokenCount } = output;
    const failureReason = detectFailure(output, source, options);
    const edits = failureReason && !options.raw ? [] : selectEdits(output, location, options);
    if (!options.raw && outputs.length > 1) {
      const text = applyEdits(location.text, edits, location.span);
      if ((failureReason && hypotheses.length > 0) || seenTexts.has(text)) continue;
      seenTexts.add(text);
    }
    hypotheses.push({ score, tokenCount, edits, failureReason });
  }
  return hypotheses;
}

function detectFailure(
  { text, edits, isTruncated }: DecodedOutput,
  source: string,
  options: PostprocessOptions,
): FailureReason | undefined {
  if (isTruncated) return 'limit';
  if (options.raw || edits.length === 0) return undefined;
  if (text === '') return 'no-text';
  if (hasRepetition(source, text)) return 'loop';
  return options.canEndEarly && isTruncatedEarly(source, text, edits) ? 'early-end' : undefined;
}

/** Returns the edits of `output` that may be applied, in the offsets of `location.text`. */
function selectEdits(
  output: DecodedOutput,
  { section, sectionOffset, inputOffset, clause }: SentenceLocation,
  options: PostprocessOptions,
): ScoredEdit[] {
  const sectionEdits: ScoredEdit[] = [];
  for (const { deletesUnknownWord, ...inputEdit } of output.edits) {
    const edit = shiftEdit(inputEdit, inputOffset);
    const isAllowed =
      !deletesUnknownWord && isInClause(edit, clause) && edit.confidence >= options.minConfidence;
    if (options.raw || isAllowed) sectionEdits.push(edit);
  }
  const unmaskedEdits = section ? section.unmaskEdits(sectionEdits) : sectionEdits;
  return unmaskedEdits.map((edit) => shiftEdit(edit, sectionOffset));
}

/** An insertion at the boundary between two clauses belongs to the second. */
function isInClause({ start, end }: Span, clause: SentenceSpan): boolean {
  return (
    start >= clause.start && end <= clause.end && !(clause.isIncomplete && start === clause.end)
  );
}

function shiftEdit(edit: ScoredEdit, offset: number): ScoredEdit {
  return offset === 0 ? edit : { ...edit, start: edit.start + offset, end: edit.end + offset };
}
