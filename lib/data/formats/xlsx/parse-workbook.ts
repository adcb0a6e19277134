import { formatValue } from '../../../core/options';
import { type CallOptions, reportProgress } from '../../../core/progress';
import type { ColumnOptions } from '../../columns/choose-columns';
import { normalizeName, getColumnRole } from '../../columns/column-names';
import { createFileError } from '../../../io/file-errors';
import { findHeader } from '../../columns/find-header';
import { isBlank, type Row, type RowSink, SAMPLE_ROWS } from '../../columns/row';
import { type Sheet, Workbook } from './workbook';

type WorkbookOptions = ColumnOptions & CallOptions & { readonly sheet?: string | number };

const SHEET_OPTION_NAME = '--sheet (sheet)';
const MAX_LISTED_SHEETS = 20;

/**
 * Passes the rows of one sheet of an xlsx file to `sink`.
 * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT`, `INPUT_TOO_LARGE`, `AMBIGUOUS_COLUMNS`, or
 *   `INVALID_OPTION` for a sheet that does not exist.
 */
export async function parseWorkbook(
  bytes: Buffer,
  path: string,
  sink: RowSink,
  options: WorkbookOptions,
): Promise<void> {
  const workbook = await Workbook.open(bytes, path, options.signal);
  const { sheet } = options;
  const selectedSheet =
    sheet === undefined
      ? await detectPairSheet(workbook, path, options)
      : resolveSheetOption(workbook, path, sheet);
  await workbook.readRows(selectedSheet, sink);
}

/**
 * A number is matched as a name before it is used as a position, since names like `2024` are
 * common.
 */
function resolveSheetOption({ sheets }: Workbook, path: string, selector: string | number): Sheet {
  const findByName = (normalize: (name: string) => string): Sheet | undefined =>
    sheets.find(({ name }) => normalize(name) === normalize(String(selector)));
  const sheet =
    findByName(String) ??
    (typeof selector === 'number'
      ? sheets[selector - 1]
      : normalizeName(selector) && findByName(normalizeName));
  if (sheet) return sheet;
  const problem = `${SHEET_OPTION_NAME} is ${formatValue(selector)}, which matches no sheet.`;
  throw createFileError(
    'INVALID_OPTION',
    { path },
    `${problem} Choose one of: ${formatSheetList(sheets, sheets)}.`,
  );
}

/**
 * Returns the first visible sheet with a recognized header, or else the only one with several
 * columns.
 */
async function detectPairSheet(
  workbook: Workbook,
  path: string,
  options: WorkbookOptions,
): Promise<Sheet> {
  const visibleSheets = workbook.sheets.filter(({ isHidden }) => !isHidden);
  if (visibleSheets.length < 2) return visibleSheets[0] ?? workbook.sheets[0]!;
  const [sheetsWithHeader, multiColumnSheets]: [Sheet[], Sheet[]] = [[], []];
  for (const sheet of visibleSheets) {
    const rows: Row[] = [];
    await workbook.readRows(
      sheet,
      { add: (row) => rows.push(row) },
      () => rows.length >= SAMPLE_ROWS,
    );
    if (!rows.some(({ cells }) => cells.filter((cell) => !isBlank(cell)).length > 1)) continue;
    multiColumnSheets.push(sheet);
    const header = findHeader(rows, options);
    if (!header || header.isGuessed || header.index === rows.length - 1) continue;
    // One recognized name, such as 入力 on a sheet of instructions, is insufficient.
    const roles = new Set(rows[header.index]!.cells.map(getColumnRole));
    const hasColumnNameOption = [options.sourceColumn, options.targetColumn].some(
      (selector) => typeof selector === 'string',
    );
    if (hasColumnNameOption || (roles.has('source') && roles.has('target')))
      sheetsWithHeader.push(sheet);
  }
  if (sheetsWithHeader.length === 0 && multiColumnSheets.length > 1) {
    throw createFileError(
      'AMBIGUOUS_COLUMNS',
      { path },
      'cannot determine which sheet contains the pairs: ' +
        `${formatSheetList(multiColumnSheets, workbook.sheets)}. ` +
        `Choose by name or number with ${SHEET_OPTION_NAME}.`,
    );
  }
  const sheet = sheetsWithHeader[0] ?? multiColumnSheets[0] ?? visibleSheets[0]!;
  const others = multiColumnSheets
    .filter((candidate) => candidate !== sheet)
    .map(({ name }) => name);
  if (others.length > 0)
    reportProgress(options, { type: 'sheet', path, sheet: sheet.name, others });
  return sheet;
}

function formatSheetList(sheets: readonly Sheet[], allSheets: readonly Sheet[]): string {
  const labels = sheets
    .slice(0, MAX_LISTED_SHEETS)
    .map((sheet) => `${allSheets.indexOf(sheet) + 1} ${formatValue(sheet.name)}`);
  return [...labels, ...(sheets.length > MAX_LISTED_SHEETS ? ['…'] : [])].join(', ');
}
