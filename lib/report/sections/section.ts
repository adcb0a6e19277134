import type { Plot } from '../../plot/plot';
import type { Html } from '../html/html';
import type { Table } from '../html/table';

/**
 * One section of a report, rendered in the order of these fields. It is plain data, so a caller can
 * override a builder's title or note with a spread, or write `{ title, table }` directly.
 */
export interface Section {
  readonly title: string;
  /** A paragraph of plain text. */
  readonly note?: string;
  readonly plots?: readonly Plot[];
  /** Rendered with a CSV download link. */
  readonly table?: Table;
  readonly body?: Html;
}

/** Formats a count with its noun, such as `1,000 pairs`. */
export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
