import type { FailureReason, Rewrite } from '../../inference/assemble';

const MAX_LINE_NUMBERS_SHOWN = 5;
const FAILURE_DESCRIPTIONS: Record<FailureReason, string> = {
  limit: 'reached the token limit (`--max-tokens`)',
  loop: 'generated a repetition loop',
  'early-end': 'generated the end token too early',
  'no-text': 'generated no readable text',
};

/** Returns the message for a decoding failure. With `raw`, there is no fallback to the source. */
export function describeFailure(reason: FailureReason, raw = false): string {
  return `the model ${FAILURE_DESCRIPTIONS[reason]}, so a sentence was ${raw ? 'truncated' : 'left unchanged'}.`;
}

/** Counts the lines with a decoding failure, and records the first line numbers for each reason. */
export class FailedLines {
  private readonly byReason = new Map<FailureReason, { count: number; lineNumbers: number[] }>();

  constructor(private readonly raw = false) {}

  add(lineNumber: number, { failures }: Rewrite): void {
    if (!failures) return;
    for (const reason of new Set(failures.map((failure) => failure.reason))) {
      const entry = this.byReason.get(reason) ?? { count: 0, lineNumbers: [] };
      if (entry.count++ < MAX_LINE_NUMBERS_SHOWN) entry.lineNumbers.push(lineNumber);
      this.byReason.set(reason, entry);
    }
  }

  /** Returns one line of text for each failure reason. */
  formatSummary(): string {
    return Array.from(this.byReason, ([reason, { count, lineNumbers }]) => {
      const remainder = count > lineNumbers.length ? ` and ${count - lineNumbers.length} more` : '';
      const label = `Line${count > 1 ? 's' : ''} ${lineNumbers.join(', ')}${remainder}`;
      return `${label}: ${describeFailure(reason, this.raw)}\n`;
    }).join('');
  }
}
