import { finished } from 'node:stream/promises';
import { parse } from 'csv-parse';
import { type BuntaiError, getErrorCode } from '../../../core/errors';
import { iterateChunks, forEachYielding } from '../../../core/iteration';
import { type Dialect, createQuotedCellPattern, detectDialect } from './dialect';
import { createFileError } from '../../../io/file-errors';
import { LIMITS, createLimitError } from '../../limits';
import { isBlank, type RowSink } from '../../columns/row';

const LINES_PER_WRITE = 8;

/** Passes the non-blank rows of a TSV or a CSV to `sink`. */
export async function parseDelimited(
  lines: readonly string[],
  path: string,
  sink: RowSink,
  signal?: AbortSignal,
): Promise<void> {
  const longLineIndex = lines.findIndex(({ length }) => length > LIMITS.lineLength);
  if (longLineIndex >= 0) throw createLimitError('lineLength', { path, line: longLineIndex + 1 });
  const dialect = await detectDialect(lines, signal);
  sink.isDelimited = true;
  const addRow = (line: number, cells: string[]): void => {
    if (cells.length > LIMITS.columnCount) throw createLimitError('columnCount', { path, line });
    if (!cells.every(isBlank)) sink.add({ line, cells });
  };
  if (dialect.isQuoted && lines.some((line) => line.includes('"'))) {
    await parseQuoted(lines, dialect, path, addRow, signal);
  } else {
    // Without quoted cells each line is a row, and `split` is several times faster than csv-parse.
    const { delimiters } = dialect;
    const delimiter = delimiters.length > 1 ? new RegExp(delimiters.join('|')) : delimiters[0]!;
    await forEachYielding(lines, (line, index) => addRow(index + 1, line.split(delimiter)), signal);
  }
}

/** Calls `addRow` with each record and the line number on which it starts. */
async function parseQuoted(
  lines: readonly string[],
  dialect: Dialect,
  path: string,
  addRow: (line: number, cells: string[]) => void,
  signal?: AbortSignal,
): Promise<void> {
  // csv-parse skips empty lines, and reports a record's last line instead of its first.
  let linesRead = 0;
  const getNextLineNumber = (): number => {
    while (lines[linesRead] === '') linesRead++;
    return linesRead + 1;
  };
  const parser = parse({
    delimiter: dialect.delimiters,
    record_delimiter: '\n',
    relax_quotes: true,
    relax_column_count: true,
    skip_empty_lines: true,
    on_record: (cells: string[], info) => {
      if (info.records === 1) return null; // The dummy row written below.
      const line = getNextLineNumber();
      linesRead = info.lines - 1;
      if (linesRead > line && isUnterminatedQuote(lines.slice(line - 1, linesRead), dialect)) {
        throw createUnterminatedQuoteError(path, line);
      }
      addRow(line, cells);
      return null;
    },
  });
  const completion = finished(parser.resume()).catch((error: Error) => error);
  // csv-parse allocates an Error for each row whose cell count differs from the first row's, which
  // after a title row is every row. A dummy first row of `columnCount` cells prevents that.
  parser.write(` ${dialect.delimiters[0]!.repeat(Math.max(dialect.columnCount - 1, 0))}\n`);
  await forEachYielding(
    iterateChunks(lines, LINES_PER_WRITE),
    (chunk) => void (parser.errored ?? parser.write(`${chunk.join('\n')}\n`)),
    signal,
  );
  parser.end();
  const error = await completion;
  if (error)
    throw getErrorCode(error) === 'CSV_QUOTE_NOT_CLOSED'
      ? createUnterminatedQuoteError(path, getNextLineNumber())
      : error;
}

/**
 * Whether a multi-line record results from an unmatched quote instead of a line break in a cell:
 * its quoting is malformed, or each of its lines has `columnCount` cells.
 */
function isUnterminatedQuote(
  lines: readonly string[],
  { delimiters, columnCount }: Dialect,
): boolean {
  const removeQuotedCells = (text: string): string =>
    text.replace(createQuotedCellPattern(delimiters), '');
  return (
    removeQuotedCells(lines.join('\n')).includes('\n') ||
    lines.every(
      (line) =>
        line === '' || removeQuotedCells(line).split(delimiters.at(-1)!).length === columnCount,
    )
  );
}

function createUnterminatedQuoteError(path: string, line: number): BuntaiError {
  return createFileError(
    'MALFORMED_PAIR',
    { path, line },
    'a quoted cell (") is unterminated and includes the following rows. Close the quote on this ' +
      'line. If it is part of the text, double it and put the whole cell in quotes.',
  );
}
