import type { ColumnOptions } from './choose-columns';
import { isHeaderLabel, isColumnName, normalizeName, getColumnRole } from './column-names';
import { isBlank, type Row, SAMPLE_ROWS } from './row';

/** A table's header, as an index into its rows. */
export interface Header {
  readonly index: number;
  /** True if no name is recognized, and only the form of its cells identifies it as a header. */
  readonly isGuessed: boolean;
}

/**
 * Finds the header below any title rows: the first row with two recognized roles or a name from
 * `options`. The fallback is the first row with several cells, if it looks like labels above
 * sentences.
 */
export function findHeader(rows: readonly Row[], options: ColumnOptions): Header | undefined {
  const sample = rows
    .slice(0, SAMPLE_ROWS)
    .map(({ cells }) => cells.filter((cell) => !isBlank(cell)));
  const selectedNames = [options.sourceColumn, options.targetColumn]
    .filter((selector) => typeof selector === 'string')
    .map(normalizeName);
  const namedRowIndex = sample.findIndex(
    (cells) =>
      cells.length > 1 &&
      (new Set(cells.map(getColumnRole).filter(Boolean)).size > 1 ||
        cells.some(
          (cell) =>
            selectedNames.length > 0 &&
            typeof cell === 'string' &&
            selectedNames.includes(normalizeName(cell)),
        )),
  );
  if (namedRowIndex >= 0) return { index: namedRowIndex, isGuessed: false };

  const index = sample.findIndex((cells) => cells.length > 1);
  const firstRow = sample[index];
  if (!firstRow?.every(isColumnName)) return undefined;
  if (firstRow.some(getColumnRole)) return { index, isGuessed: false };
  const laterRows = sample.slice(index + 1);
  const sentenceRows = laterRows.filter((cells) => !cells.every(isHeaderLabel));
  return firstRow.every(isHeaderLabel) && sentenceRows.length > laterRows.length / 2
    ? { index, isGuessed: true }
    : undefined;
}
