import { constants, copyFile, link, lstat, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { BuntaiError, getErrorCode } from '../core/errors';
import { iterateChunks } from '../core/iteration';
import { createFileError, createWriteError } from '../io/file-errors';
import { createPairFormatter } from './formats/json/json-lines';
import type { Pair } from './pair';
import { withTemporaryPath, writeFileAtomic } from '../io/atomic-write';

/** The output file of {@link writePairs}. */
export interface PairsOutput {
  readonly path: string;
  /** Whether an existing file may be replaced. */
  readonly overwrite?: boolean;
}

const PAIRS_PER_WRITE = 1000;

/**
 * Checks that `output` is writable before any billed translation starts, and creates its directory.
 * @throws {@link BuntaiError} `INVALID_OPTION`, `OUTPUT_EXISTS` or `FILE_UNWRITABLE`.
 */
export function checkPairsOutput(output: PairsOutput): Promise<void> {
  return runCheckedWrite(output, () =>
    withTemporaryPath(output.path, (temporaryPath) => mkdir(temporaryPath)),
  );
}

/** Atomically writes `pairs` as JSON Lines that `readPairs` reads back exactly. */
export function writePairs(pairs: readonly Pair[], output: PairsOutput): Promise<void> {
  const commit = output.overwrite ? undefined : commitExclusive;
  return runCheckedWrite(output, () => writeFileAtomic(output.path, serializePairs(pairs), commit));
}

/** Fails if `path` was created since the check. Copies where the file system has no hard links. */
async function commitExclusive(temporaryPath: string, path: string): Promise<void> {
  await link(temporaryPath, path)
    .catch(() => copyFile(temporaryPath, path, constants.COPYFILE_EXCL))
    .catch((error: unknown) => {
      throw getErrorCode(error) === 'EEXIST' ? createOutputExistsError({ path }) : error;
    });
}

function* serializePairs(pairs: readonly Pair[]): Generator<string> {
  const formatPair = createPairFormatter(pairs);
  for (const chunk of iterateChunks(pairs, PAIRS_PER_WRITE))
    yield `${chunk.map(formatPair).join('\n')}\n`;
}

/**
 * Validates `output`, creates its directory, and calls `write`. I/O errors become
 * `FILE_UNWRITABLE`.
 */
async function runCheckedWrite(output: PairsOutput, write: () => Promise<void>): Promise<void> {
  const { path, overwrite } = output;
  // CSV cannot both preserve a text such as `=1+1` and prevent a spreadsheet from evaluating it.
  if (!/\.(jsonl|ndjson)$/i.test(path)) {
    const problem = 'pairs are written as JSON Lines. Use the file extension .jsonl.';
    throw createFileError('INVALID_OPTION', { path }, problem);
  }
  const stats = await lstat(path).catch(() => undefined);
  if (stats?.isDirectory()) {
    throw createFileError(
      'OUTPUT_EXISTS',
      { path },
      'the path is a directory. Specify a file path for the pairs.',
    );
  }
  if (stats && !overwrite) throw createOutputExistsError(output);
  try {
    await mkdir(dirname(path), { recursive: true });
    await write();
  } catch (cause) {
    throw cause instanceof BuntaiError ? cause : createWriteError(path, cause);
  }
}

function createOutputExistsError({ path }: PairsOutput): BuntaiError {
  const problem =
    'the file already exists. Specify another path, or replace it with `--overwrite`.';
  return createFileError('OUTPUT_EXISTS', { path }, problem);
}
