import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { getErrorCode } from '../../core/errors';
import { type CallOptions, throwIfAborted } from '../../core/progress';
import { createFileError } from '../../io/file-errors';
import { downloadModel } from './download';
import { parseModelName } from './model-name';

/**
 * Resolves a model to a local directory. An existing path is returned unchanged. `owner/name` or
 * `owner/name@revision` is downloaded from the Hugging Face Hub into its standard cache.
 * @throws {@link BuntaiError} `NOT_A_MODEL`, `DOWNLOAD_FAILED`, `UNSUPPORTED_FORMAT`,
 *   `CORRUPT_MODEL`, `FILE_UNWRITABLE` or `ABORTED`.
 * @example
 * await findModel('google-t5/t5-small'); // '…/models--google-t5--t5-small/snapshots/df1b051c…'
 */
export async function findModel(
  nameOrDirectory: string,
  options: CallOptions = {},
): Promise<string> {
  throwIfAborted(options.signal);
  if (await mayExist(nameOrDirectory)) return nameOrDirectory;
  const createNotFoundError = (hint: string): Error => {
    const message = `this is not a model: there is no such directory. ${hint}`;
    return createFileError('NOT_A_MODEL', { path: nameOrDirectory }, message);
  };
  const name = parseModelName(nameOrDirectory);
  if (!name) {
    throw createNotFoundError(
      'Specify a directory, or a Hugging Face model as owner/name, such as google-t5/t5-small.',
    );
  }
  // If the directory `models` exists, `models/polit` is a mistyped path and is not sent to the Hub.
  const ownerStats = await stat(dirname(name.repository)).catch(() => undefined);
  if (ownerStats?.isDirectory() && name.revision === undefined) {
    throw createNotFoundError(
      `For the Hugging Face model of that name, specify ${nameOrDirectory}@main.`,
    );
  }
  return downloadModel(name, options);
}

/**
 * A path that gives `EACCES` counts as existing, so that its reader reports the permission error.
 */
function mayExist(path: string): Promise<boolean> {
  return stat(path).then(
    () => true,
    (error: unknown) => getErrorCode(error) === 'EACCES',
  );
}
