import { type Html, markup } from './html';

/** A column's heading and number format. */
export interface TableColumn {
  readonly heading: string;
  /** Decimal places. Default: up to 3. */
  readonly digits?: number;
  /** Shows `+` before a number above 0. Default: false. */
  readonly signed?: boolean;
}

/**
 * Pass numbers as numbers: in CSV, a string that starts like a formula gets a leading apostrophe.
 */
export type TableCell = string | number | undefined;

/** Rows of cells under headings. */
export interface Table {
  readonly columns: readonly (string | TableColumn)[];
  readonly rows: readonly (readonly TableCell[])[];
}

const FORMULA_PREFIX = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

function normalizeColumns({ columns }: Table): TableColumn[] {
  return columns.map((column) => (typeof column === 'string' ? { heading: column } : column));
}

/** Formats each column for display, heading first. An undefined cell becomes a dash. */
export function formatTableColumns(table: Table): { cells: string[]; isNumber: boolean }[] {
  return normalizeColumns(table).map(({ heading, digits, signed }, index) => {
    const numberFormat = new Intl.NumberFormat('en', {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      signDisplay: signed ? 'exceptZero' : 'negative',
    });
    const values = table.rows.map((row) => row[index] ?? '–');
    return {
      cells: [
        heading,
        ...values.map((cell) => (typeof cell === 'number' ? numberFormat.format(cell) : cell)),
      ],
      isNumber: values.some((cell) => typeof cell === 'number'),
    };
  });
}

/** Renders `table` as HTML. Columns that contain numbers are right-aligned. */
export function renderTableHtml(table: Table): Html {
  const columns = formatTableColumns(table).map(({ cells, isNumber }) => ({
    cells,
    className: isNumber ? 'number' : 'text',
  }));
  const headerCells = columns.map(
    ({ cells, className }) => markup`<th class="${className}">${cells[0]}</th>`,
  );
  const rows = table.rows.map((_, rowIndex) => {
    const rowCells = columns.map(
      ({ cells, className }) => markup`<td class="${className}">${cells[rowIndex + 1]}</td>`,
    );
    return markup`<tr>${rowCells}</tr>\n`;
  });
  return markup`<table><thead><tr>${headerCells}</tr></thead>\n<tbody>${rows}</tbody></table>`;
}

/** Renders `table` as CSV with unrounded numbers, and a BOM so that Excel detects UTF-8. */
export function renderTableCsv(table: Table): string {
  const formatField = (cell: TableCell): string =>
    typeof cell === 'string'
      ? `"${FORMULA_PREFIX.test(cell) ? "'" : ''}${cell.replaceAll('"', '""')}"`
      : String(cell ?? '');
  const columns = normalizeColumns(table);
  const lines = [columns.map(({ heading }) => heading), ...table.rows].map(
    (row) => `${columns.map((_, index) => formatField(row[index])).join(',')}\r\n`,
  );
  return `\ufeff${lines.join('')}`;
}
