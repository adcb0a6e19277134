import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { withTemporaryPath } from '../io/atomic-write';
import { getCacheDirectory } from '../io/cache-directory';
import { computeFileChecksum } from '../io/checksum';
import { BuntaiError, getErrorMessage } from '../core/errors';
import { type CallOptions, reportProgress, throwIfAborted } from '../core/progress';
import { createFileError } from '../io/file-errors';
import { downloadFile } from '../io/download';
import { type CorpusName, RELEASE_BASE_URL, RELEASES } from './registry';

/** Whether the file at `path` has the checksum of the released workbook of the corpus `name`. */
export async function matchesRelease(name: CorpusName, path: string): Promise<boolean> {
  return (await computeFileChecksum(path).catch(() => undefined)) === RELEASES[name].sha256;
}

/**
 * Returns the path of a corpus's workbook in the user's cache, and downloads it if it is missing or
 * corrupt. The write is atomic, so processes share the cache without a lock.
 * @throws {@link BuntaiError} `DOWNLOAD_FAILED` or `FILE_UNWRITABLE`.
 */
export async function fetchRelease(name: CorpusName, options: CallOptions): Promise<string> {
  const { file, bytes: totalBytes, sha256 } = RELEASES[name];
  const path = join(getCacheDirectory(), 'corpora', file);
  if (await matchesRelease(name, path)) return path;
  const baseUrl = getBaseUrl();
  const onBytes = (downloadedBytes: number): void => {
    if (downloadedBytes > totalBytes)
      throw new Error(`the response is longer than the expected ${totalBytes} bytes`);
    reportProgress(options, { type: 'download', file, done: downloadedBytes, total: totalBytes });
  };
  try {
    await mkdir(dirname(path), { recursive: true });
    await withTemporaryPath(path, async (temporaryPath) => {
      await downloadFile(`${baseUrl}/${file}`, temporaryPath, { signal: options.signal, onBytes });
      const checksum = await computeFileChecksum(temporaryPath, options.signal);
      if (checksum !== sha256) throw new Error('checksum mismatch');
      await rename(temporaryPath, path);
    });
    return path;
  } catch (cause) {
    throwIfAborted(options.signal);
    if (cause instanceof BuntaiError) throw cause;
    // `fetch` wraps network errors, so an error with `syscall` comes from the file system.
    if ((cause as NodeJS.ErrnoException).syscall) {
      const hint = 'Free disk space, or set XDG_CACHE_HOME to another directory.';
      const message = `the file cannot be written (${getErrorMessage(cause)}). ${hint}`;
      throw createFileError('FILE_UNWRITABLE', { path, cause }, message);
    }
    const reason = getErrorMessage((cause as Error).cause ?? cause) || getErrorMessage(cause);
    throw createFileError(
      'DOWNLOAD_FAILED',
      { path: name, cause },
      `the download of ${baseUrl}/${file} failed (${reason}). Check the connection and any proxy, or ` +
        `save that file in DIRECTORY/${name}/ and set BUNTAI_DATA to DIRECTORY.`,
    );
  }
}

function getBaseUrl(): string {
  const baseUrl = (process.env.BUNTAI_CORPUS_MIRROR || RELEASE_BASE_URL).replace(/\/+$/, '');
  if (/^https?:\/\/[^/@]+(\/|$)/.test(baseUrl)) return baseUrl;
  throw new BuntaiError(
    'DOWNLOAD_FAILED',
    'BUNTAI_CORPUS_MIRROR must be an http or https URL with no user name or password.',
  );
}
