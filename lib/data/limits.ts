import type { BuntaiError, ErrorDetails } from '../core/errors';
import { createFileError } from '../io/file-errors';

/** The input limits of the readers. docs/data.md states the same values. */
export const LIMITS = {
  /** The size of an input that is read into memory, and of a workbook's decompressed XML. */
  sizeMib: 256,
  /** Lines, or JSON records. */
  lineCount: 5_000_000,
  /** In UTF-16 code units. Also applies to a JSON record and to a text node in a workbook. */
  lineLength: 4_000_000,
  /** Excel's column limit. */
  columnCount: 16_384,
  /** Applies to JSON and XML. */
  nestingDepth: 100,
} as const;

/** A UTF-16 code unit takes at most 3 bytes in any supported encoding. */
export const MAX_LINE_BYTES = 3 * LIMITS.lineLength;

// `toLocaleString` would load ICU's number formats at every start.
const formatCount = (limit: number): string => String(limit).replace(/\B(?=(\d{3})+$)/g, ',');

const SPLIT_HINT = 'Split it into smaller files.';
const MESSAGES: Record<keyof typeof LIMITS, string> = {
  sizeMib: `the input size exceeds the limit of ${LIMITS.sizeMib} MiB. ${SPLIT_HINT}`,
  lineCount:
    `the input has more than ${formatCount(LIMITS.lineCount)} lines or records. ` + SPLIT_HINT,
  lineLength:
    `a line or a record is longer than the limit of ${formatCount(LIMITS.lineLength)} ` +
    'characters. Put one sentence or paragraph in each.',
  columnCount:
    `a row has more than ${formatCount(LIMITS.columnCount)} columns. ` +
    'Put one pair in each row.',
  nestingDepth:
    `the input is nested more than ${LIMITS.nestingDepth} levels deep. ` + 'Save only the pairs.',
};

/** Creates the `INPUT_TOO_LARGE` error for an input that exceeds one of the {@link LIMITS}. */
export function createLimitError(
  limit: keyof typeof LIMITS,
  location: ErrorDetails & { readonly path: string },
): BuntaiError {
  return createFileError('INPUT_TOO_LARGE', location, MESSAGES[limit]);
}
