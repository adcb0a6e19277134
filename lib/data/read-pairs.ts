import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import { callOptionsShape, checkPath, parseOptions } from '../core/options';
import type { CallOptions } from '../core/progress';
import { readAlignedFiles } from './formats/aligned-files';
import type { ColumnOptions } from './columns/choose-columns';
import { PairExtractor } from './columns/extract-pairs';
import { createFileError } from '../io/file-errors';
import type { Pair } from './pair';
import type { PairTable } from './pair-table';
import { parseDelimited } from './formats/delimited/parse-delimited';
import { isJson, parseJson } from './formats/json/parse-json';
import { getInputName, readChunks } from './encoding/read-bytes';
import { decodeLines } from './read-lines';
import { isBlank } from './columns/row';

/** Selects the columns, the sheet or the second file that the pairs are read from. */
export interface PairsLayout extends ColumnOptions {
  /** A sheet name or 1-based sheet number. Default: the first sheet with a recognized header. */
  readonly sheet?: string | number;
  /** A text file of targets, line-aligned with the first file, which then contains only sources. */
  readonly targetFile?: string;
}

/** The options of {@link readPairs}. */
export interface ReadPairsOptions extends PairsLayout, CallOptions {}

const SELECTOR_MESSAGE = 'expected a name, or a number from 1';
const selectorSchema = z
  .union([z.string().min(1, SELECTOR_MESSAGE), z.int().min(1, SELECTOR_MESSAGE)], SELECTOR_MESSAGE)
  .optional();

/** The schema of {@link PairsLayout}. */
export const pairsLayoutShape = {
  sourceColumn: selectorSchema,
  targetColumn: selectorSchema,
  sheet: selectorSchema,
  targetFile: z.string().min(1).optional(),
};

const optionsSchema = z.strictObject({ ...pairsLayoutShape, ...callOptionsShape });

const ZIP_SIGNATURE = '504b0304';
const OLE2_SIGNATURE = 'd0cf11e0';
const LAYOUT_HINT = 'Put a source and its target in each row, as two columns.';

/**
 * Reads pairs from TSV, CSV, xlsx, JSON Lines, JSON or two line-aligned text files, as Excel and
 * scripts save them. A row with an empty side is skipped, and reported with its line as a `skipped`
 * event to `onProgress`.
 * @throws {@link BuntaiError} `EMPTY_INPUT`, `MALFORMED_PAIR`, `AMBIGUOUS_COLUMNS`,
 *   `COUNT_MISMATCH`, `INVALID_OPTION` for a column or a sheet that does not exist, or an error of
 *   `readLines`.
 * @example
 * await readPairs('polite.csv'); // [{ source: '明日は休む。', target: '明日は休みます。' }, …]
 * await readPairs('dialects.xlsx', { sheet: '関西', sourceColumn: '標準語', targetColumn: 3 });
 * await readPairs('plain.txt', { targetFile: 'polite.txt' });
 */
export async function readPairs(path: string, options: ReadPairsOptions = {}): Promise<Pair[]> {
  return (await readPairTable(path, options)).pairs;
}

/** Like {@link readPairs}, but also returns each pair's line number and the chosen columns. */
export async function readPairTable(path: string, options: ReadPairsOptions): Promise<PairTable> {
  checkPath('path', path);
  const parsedOptions = parseOptions('readPairs', optionsSchema, options);
  const { sourceColumn, targetColumn, sheet, targetFile } = parsedOptions;
  if (targetFile !== undefined && (sourceColumn ?? targetColumn ?? sheet) !== undefined) {
    throw new BuntaiError(
      'INVALID_OPTION',
      '--target-file (targetFile) reads plain text, so it cannot be combined with ' +
        'sourceColumn, targetColumn or sheet.',
    );
  }
  const table = await (targetFile
    ? readAlignedFiles(path, targetFile, parsedOptions)
    : readTable(path, parsedOptions));
  if (table.pairs.length > 0) return table;
  const problem = `no row has both a source and a target. ${targetFile ? '' : LAYOUT_HINT}`;
  throw createFileError('EMPTY_INPUT', { path: getInputName(path) }, problem.trim());
}

/** Detects the format from the content, because a file extension may be absent or wrong. */
async function readTable(file: string, options: ReadPairsOptions): Promise<PairTable> {
  const { signal, sheet } = options;
  const path = getInputName(file);
  const chunks = await readChunks(file, signal);
  const extractor = new PairExtractor(path, options);
  const signature = Buffer.concat(chunks.slice(0, 4), 4).toString('hex');
  if (signature === ZIP_SIGNATURE) {
    // Loaded lazily, because the xlsx libraries take longer to load than most files take to read.
    const { parseWorkbook } =
      // eslint-disable-next-line @typescript-eslint/no-require-imports
      require('./formats/xlsx/parse-workbook') as typeof import('./formats/xlsx/parse-workbook');
    await parseWorkbook(Buffer.concat(chunks.splice(0)), path, extractor, options);
    return extractor.finish();
  }
  if (signature === OLE2_SIGNATURE) {
    const problem =
      'xls and password-protected workbooks are not supported. ' +
      'Save it as "Excel Workbook" (xlsx), with no password.';
    throw createFileError('UNSUPPORTED_FORMAT', { path }, problem);
  }
  if (sheet !== undefined) {
    throw createFileError(
      'INVALID_OPTION',
      { path },
      '--sheet (sheet) is set, but the file is not an xlsx workbook.',
    );
  }
  // A JSON document may be one line, so each parser checks the length of its own records.
  const lines = await decodeLines(chunks.splice(0), path, { signal, maxLength: Infinity });
  if (lines.every(isBlank))
    throw createFileError('EMPTY_INPUT', { path }, `the file is empty. ${LAYOUT_HINT}`);
  await (isJson(lines, path) ? parseJson : parseDelimited)(lines, path, extractor, signal);
  return extractor.finish();
}
