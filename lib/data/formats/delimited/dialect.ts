import { forEachYielding } from '../../../core/iteration';
import { getColumnRole } from '../../columns/column-names';
import { isBlank, SAMPLE_ROWS, getModalColumnCount } from '../../columns/row';

/** The delimiter and quoting conventions of a CSV or TSV file. */
export interface Dialect {
  /** `[delimiter]`, or `[delimiter + ' ', delimiter]` if most rows have a space after it. */
  readonly delimiters: string[];
  /** Whether a quote at the start of a cell opens a quoted cell. Otherwise quotes are literal. */
  readonly isQuoted: boolean;
  /** The number of cells in most rows. */
  readonly columnCount: number;
}

/** In ascending order of frequency in sentences. The earlier delimiter is chosen on a tie. */
const DELIMITERS = ['\t', ';', ','];
// Row sampling stops after this many UTF-16 code units.
const MAX_SAMPLE_LENGTH = 1_000_000;
const THOUSANDS_COMMA = /(?<=\d),(?=\d{3}(?!\d))/g;

/** Creates a pattern that matches each RFC 4180 quoted cell, and captures its content. */
export function createQuotedCellPattern(delimiters: readonly string[]): RegExp {
  const boundary = ['\n', ...delimiters].join('|');
  return new RegExp(`(?<=^|${boundary})"([^"]*(?:""[^"]*)*)"(?=$|${boundary})`, 'g');
}

/** Detects the dialect from the content, because the file extension does not determine it. */
export async function detectDialect(
  lines: readonly string[],
  signal?: AbortSignal,
): Promise<Dialect> {
  const sampleRows = sampleLines(lines);
  const candidates = DELIMITERS.map((delimiter) => scoreDelimiter(sampleRows, delimiter));
  // If every score is 0, the tab is chosen, which leaves each row as one cell.
  const { delimiters, columnCount } = candidates.reduce((best, next) =>
    next.score > best.score ? next : best,
  );
  return {
    delimiters,
    columnCount,
    isQuoted: delimiters[0] !== '\t' || (await detectTsvQuoting(lines, signal)),
  };
}

/**
 * Returns the leading non-blank rows, with delimiters and line breaks removed from quoted cells.
 */
function sampleLines(lines: readonly string[]): string[] {
  const sampleRows: string[] = [];
  let length = 0;
  for (const line of lines) {
    if (isBlank(line)) continue;
    length += line.length;
    if (sampleRows.push(line) === SAMPLE_ROWS || length > MAX_SAMPLE_LENGTH) break;
  }
  return sampleRows
    .join('\n')
    .replace(
      createQuotedCellPattern(DELIMITERS.map((delimiter) => `${delimiter} ?`)),
      (_, cell: string) => cell.replace(/[\t\n;,]/g, ''),
    )
    .split('\n');
}

/**
 * `score` is the fraction of rows that contain `delimiter` if that exceeds 0.5, plus 1 if splitting
 * produces a header. For a tab any majority counts as 1, because sentences contain no tabs.
 */
function scoreDelimiter(
  sampleRows: readonly string[],
  delimiter: string,
): Omit<Dialect, 'isQuoted'> & { score: number } {
  const rows = sampleRows
    .filter((line) => line.replace(THOUSANDS_COMMA, '').includes(delimiter))
    .map((line) => line.split(delimiter));
  const isTab = delimiter === '\t';
  const rowFraction = rows.length / sampleRows.length;
  const hasHeader = rows.some((cells) => cells.filter(getColumnRole).length > 1);
  const spacePaddedRows = rows.filter((cells) =>
    cells.slice(1).every((cell) => cell.startsWith(' ')),
  );
  return {
    delimiters:
      !isTab && spacePaddedRows.length > rows.length / 2
        ? [`${delimiter} `, delimiter]
        : [delimiter],
    columnCount: getModalColumnCount(rows.map((cells) => cells.length)),
    score: Number(hasHeader) + (rowFraction > 0.5 ? Math.max(rowFraction, Number(isTab)) : 0),
  };
}

/**
 * Whether a TSV uses CSV quoting, as Excel, R and Python's `csv` do, or has literal quotes, as ad
 * hoc scripts write. A cell such as `"はい"` is ambiguous, so the counts over the entire file
 * decide.
 */
async function detectTsvQuoting(lines: readonly string[], signal?: AbortSignal): Promise<boolean> {
  if (!lines.some((line) => line.includes('"'))) return false;
  const counts = { plain: 0, escaped: 0, withDelimiter: 0, unmatched: 0 };
  const quotePattern = new RegExp(`${createQuotedCellPattern(['\t']).source}|"`, 'g');
  await forEachYielding(
    lines.join('\n').matchAll(quotePattern),
    ([, cell]) => {
      // Two quotes with both a tab and a line break between them belong to different rows.
      if (cell === undefined || (cell.includes('\t') && cell.includes('\n'))) counts.unmatched++;
      else if (/["\n]/.test(cell)) counts.escaped++;
      else if (/[\t,]/.test(cell)) counts.withDelimiter++;
      else counts.plain++;
    },
    signal,
  );
  const isQuotedInEveryRow = counts.plain + counts.withDelimiter >= lines.filter(Boolean).length;
  return (
    counts.escaped > 0 || isQuotedInEveryRow || (counts.withDelimiter > 0 && counts.unmatched === 0)
  );
}
