import { constants, existsSync } from 'node:fs';
import { access, mkdir, stat, writeFile } from 'node:fs/promises';
import { dirname, resolve, sep } from 'node:path';
import { createFileError, createWriteError } from '../../io/file-errors';
import { getFileSize } from '../../huggingface/hub/cache';
import { type Page, renderPage } from './page';
import type { Report } from '../types';

const WRITE_ERROR_MESSAGE = 'the report cannot be written';

/**
 * Checks that a report can be written at `path`, without creating anything, so that an invalid path
 * fails before a long computation.
 * @throws {@link BuntaiError} `FILE_UNWRITABLE`, or `OUTPUT_EXISTS` for a non-empty file without an
 *   HTML extension.
 */
export async function checkReportFile(path: string): Promise<void> {
  try {
    const absolutePath = resolve(path);
    let nearestExistingPath = absolutePath;
    while (!existsSync(nearestExistingPath)) nearestExistingPath = dirname(nearestExistingPath);
    const isDirectory = (await stat(nearestExistingPath)).isDirectory();
    if (path.endsWith(sep) || (nearestExistingPath === absolutePath && isDirectory))
      throw new Error('the path is a directory');
    if (nearestExistingPath !== absolutePath && !isDirectory)
      throw new Error(`${nearestExistingPath} is a file`);
    await access(nearestExistingPath, constants.W_OK);
  } catch (cause) {
    throw createWriteError(path, cause, WRITE_ERROR_MESSAGE);
  }
  // A mistyped command line must not overwrite a data file with a report.
  if (!/\.html?$/i.test(path) && (await getFileSize(path))) {
    const message =
      'the file exists, and a report overwrites only .html files. Choose another path.';
    throw createFileError('OUTPUT_EXISTS', { path }, message);
  }
}

/**
 * Renders `page`. If `path` is defined, writes it there, creating parent directories and
 * overwriting any existing file.
 * @throws {@link BuntaiError} `FILE_UNWRITABLE`.
 * @example
 * const table = { columns: ['Recipe', { heading: 'BLEU', digits: 2 }], rows: [['copy', 73.3]] };
 * await writePage('report.html', { title: 'Study', sections: [{ title: 'Scores', table }] });
 */
export async function writePage(
  path: string | undefined,
  page: Page,
  signal?: AbortSignal,
): Promise<Report> {
  const report = await renderPage(page, signal);
  if (path === undefined) return report;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, report.html);
  } catch (cause) {
    throw createWriteError(path, cause, WRITE_ERROR_MESSAGE);
  }
  return report;
}
