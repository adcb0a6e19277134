import { forEachYielding } from '../../core/iteration';
import { type CallOptions, reportProgress } from '../../core/progress';
import { createFileError } from '../../io/file-errors';
import type { PairTable } from '../pair-table';
import { getInputName } from '../encoding/read-bytes';
import { readLines } from '../read-lines';
import { isBlank } from '../columns/row';

/**
 * Truncates `files` to their common line count. Extra trailing lines must be blank.
 * @throws {@link BuntaiError} `COUNT_MISMATCH` if an extra line is not blank.
 */
export function alignLines(
  files: readonly string[][],
  paths: readonly string[],
  itemName: 'pair' | 'sentence',
): string[][] {
  const lineCounts = files.map(({ length }) => length);
  const minLineCount = Math.min(...lineCounts);
  if (files.every((lines) => lines.slice(minLineCount).every(isBlank)))
    return files.map((lines) => lines.slice(0, minLineCount));
  const mismatchIndex = lineCounts.findIndex((lineCount) => lineCount !== lineCounts[0]);
  throw createFileError(
    'COUNT_MISMATCH',
    { path: paths[mismatchIndex]! },
    `the line count is ${lineCounts[mismatchIndex]}, but that of ${paths[0]} is ` +
      `${lineCounts[0]}. Each file needs one line per ${itemName}, and blank lines are counted.`,
  );
}

/**
 * Reads pairs from two line-aligned text files. A line that is blank in only one of them is
 * reported as `skipped`.
 * @throws {@link BuntaiError} `COUNT_MISMATCH`, or an error of `readLines`.
 */
export async function readAlignedFiles(
  sourceFile: string,
  targetFile: string,
  options: CallOptions,
): Promise<PairTable> {
  const { signal } = options;
  const paths = { source: getInputName(sourceFile), target: getInputName(targetFile) };
  const files = [await readLines(sourceFile, { signal }), await readLines(targetFile, { signal })];
  const [sources = [], targets = []] = alignLines(files, [paths.source, paths.target], 'pair');
  const table: PairTable = { pairs: [], lineNumbers: [] };
  const addPair = (source: string, index: number): void => {
    const target = targets[index]!;
    if (isBlank(source) !== isBlank(target)) {
      const side = isBlank(source) ? 'source' : 'target';
      const reason = `the ${side} is empty`;
      reportProgress(options, { type: 'skipped', path: paths[side], line: index + 1, reason });
    } else if (!isBlank(source)) {
      table.pairs.push({ source, target });
      table.lineNumbers.push(index + 1);
    }
  };
  await forEachYielding(sources, addPair, signal);
  return table;
}
