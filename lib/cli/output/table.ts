import stringWidth from 'string-width';

const COLUMN_SEPARATOR = '  ';

/** Pads `cells` with spaces, at their start or their end, to the same width in a terminal. */
export function padColumn(cells: readonly string[], side: 'start' | 'end'): string[] {
  const widths = cells.map((cell) => stringWidth(cell));
  const maxWidth = Math.max(...widths);
  return cells.map((cell, row) => {
    const padding = ' '.repeat(maxWidth - widths[row]!);
    return side === 'start' ? padding + cell : cell + padding;
  });
}

/** Joins `columns`, which have the same number of cells, into one line for each row. */
export function joinColumns(columns: readonly (readonly string[])[]): string {
  const formatRow = (row: number): string =>
    columns.map((cells) => cells[row]).join(COLUMN_SEPARATOR);
  return columns[0]!.map((_, row) => formatRow(row)).join('\n');
}
