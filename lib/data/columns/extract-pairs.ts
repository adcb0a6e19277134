import { formatValue } from '../../core/options';
import { type CallOptions, reportProgress } from '../../core/progress';
import { chooseColumns, type ColumnOptions, type Columns } from './choose-columns';
import { getColumnRole } from './column-names';
import { createFileError } from '../../io/file-errors';
import { findHeader } from './find-header';
import { OPTIONAL_FIELDS, type Pair } from '../pair';
import type { ChosenColumn, PairTable } from '../pair-table';
import { isBlank, type Row, type RowSink, SAMPLE_ROWS, getModalColumnCount } from './row';

/** Converts rows to pairs, and reports each skipped row that could have been a pair. */
export class PairExtractor implements RowSink {
  names?: readonly string[];
  isDelimited?: boolean;
  private readonly result: PairTable = { pairs: [], lineNumbers: [] };
  /**
   * Buffers up to `SAMPLE_ROWS` rows for the header search, and as many for the sample below it.
   */
  private readonly bufferedRows: Row[] = [];
  private visitRow?: (row: Row, index: number) => void;

  constructor(
    private readonly path: string,
    private readonly options: ColumnOptions & CallOptions,
  ) {}

  add(row: Row): void {
    if (this.visitRow) this.visitRow(row, Infinity);
    else if (this.bufferedRows.push(row) === 2 * SAMPLE_ROWS) this.resolveColumns();
  }

  /** Returns the pairs. Call it after the last `add`. */
  finish(): PairTable {
    if (!this.visitRow) this.resolveColumns();
    return this.result;
  }

  private resolveColumns(): void {
    this.visitRow = createRowVisitor(this, this.bufferedRows, this.path, this.options, this.result);
    this.bufferedRows.forEach(this.visitRow);
  }
}

/**
 * Resolves the header and the columns from `rows`. The returned visitor appends a row to `result`.
 */
function createRowVisitor(
  table: Omit<RowSink, 'add'>,
  rows: readonly Row[],
  path: string,
  options: ColumnOptions & CallOptions,
  result: PairTable,
): (row: Row, index: number) => void {
  const header = table.names ? undefined : findHeader(rows, options);
  const firstDataIndex = header ? header.index + 1 : 0;
  const sample = rows.slice(firstDataIndex, firstDataIndex + SAMPLE_ROWS);
  if (sample.length === 0) return () => {};

  const headerCells = header && rows[header.index]!.cells;
  const names = table.names ?? headerCells?.map((cell) => (typeof cell === 'string' ? cell : ''));
  const modalColumnCount = getModalColumnCount(
    sample.map(({ cells }) => cells.length).filter((length) => length > 1),
  );
  // Trailing empty cells are absent from a sheet's rows, so the header may be shorter than they
  // are.
  const cellCounts = table.isDelimited ? [] : sample.map(({ cells }) => cells.length);
  const columnCount = Math.max(names?.length ?? modalColumnCount, 1, ...cellCounts);
  const columns = chooseColumns({ path, names, columnCount, sample }, options);
  const describeColumn = (index: number): ChosenColumn => ({
    number: index + 1,
    name: names?.[index] || undefined,
  });
  result.columns = {
    source: describeColumn(columns.source),
    target: describeColumn(columns.target),
  };

  return (row, index) => {
    const reportSkip = (reason: string): void =>
      reportProgress(options, { type: 'skipped', path, line: row.line, reason });
    const source = row.cells[columns.source];
    const target = row.cells[columns.target];
    const skipReason = getSkipReason('source', source) ?? getSkipReason('target', target);
    if (index === header?.index) {
      if (header.isGuessed) reportSkip('it looks like a header');
    } else if (index < firstDataIndex) {
      if (!isBlank(source) && !isBlank(target)) reportSkip('it precedes the header');
    } else if (table.isDelimited && isShifted(row, columns, columnCount, modalColumnCount)) {
      throw createFileError(
        'MALFORMED_PAIR',
        { path, line: row.line },
        `the row has ${row.cells.length} cells where ${columnCount} are expected. If its text ` +
          'contains a comma, a semicolon or a tab, put that cell in double quotes; if it has an ' +
          'extra column, add that to the header.',
      );
    } else if (skipReason) {
      reportSkip(skipReason);
    } else if (
      source === headerCells?.[columns.source] &&
      target === headerCells?.[columns.target]
    ) {
      reportSkip('it repeats the header');
    } else if (
      header &&
      index === firstDataIndex &&
      getColumnRole(source) &&
      getColumnRole(target)
    ) {
      reportSkip('it is a second header');
    } else {
      result.pairs.push(createPair(row, columns, path));
      result.lineNumbers.push(row.line);
    }
  };
}

/** Returns why `cell` is unusable, if it is. JSON and xlsx escapes can encode a lone surrogate. */
function getSkipReason(side: 'source' | 'target', cell: unknown): string | undefined {
  if (isBlank(cell)) return `the ${side} is empty`;
  const hasLoneSurrogate = typeof cell === 'string' && !cell.isWellFormed();
  return hasLoneSurrogate ? `the ${side} contains a lone surrogate` : undefined;
}

/**
 * Whether an unquoted delimiter may have shifted a row's cells to the right. If a column follows
 * the pair, even an extra blank cell indicates it: the text overflowed into that empty column.
 */
function isShifted(
  { cells }: Row,
  columns: Columns,
  columnCount: number,
  modalColumnCount: number,
): boolean {
  if (cells.length <= columnCount) return false;
  const isPairInLastColumn = Math.max(columns.source, columns.target) === columnCount - 1;
  return (
    !cells.slice(columnCount).every(isBlank) ||
    (!isPairInLastColumn && cells.length > modalColumnCount)
  );
}

function createPair({ line, cells }: Row, columns: Columns, path: string): Pair {
  const getText = (side: 'source' | 'target'): string => {
    const cell = cells[columns[side]];
    if (typeof cell === 'string') return cell;
    throw createFileError(
      'MALFORMED_PAIR',
      { path, line },
      `the ${side} is ${formatValue(cell)}, not a string. Each side must be one string.`,
    );
  };
  const pair: { -readonly [Key in keyof Pair]: Pair[Key] } = {
    source: getText('source'),
    target: getText('target'),
  };
  for (const name of OPTIONAL_FIELDS) {
    const cell = columns[name] === undefined ? undefined : cells[columns[name]];
    if (typeof cell === 'string' && !isBlank(cell) && cell.isWellFormed()) pair[name] = cell;
  }
  return pair;
}
