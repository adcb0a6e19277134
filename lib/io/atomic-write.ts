import { randomBytes } from 'node:crypto';
import { rename, rm, writeFile, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Returns a random hidden path in the directory of `path`, so a rename to `path` is atomic. */
export function getTemporaryPath(path: string): string {
  return join(dirname(path), `.buntai-${randomBytes(6).toString('hex')}`);
}

/**
 * Calls `callback` with a temporary sibling of `path`, then removes anything that remains there.
 */
export async function withTemporaryPath(
  path: string,
  callback: (temporaryPath: string) => Promise<void>,
): Promise<void> {
  const temporaryPath = getTemporaryPath(path);
  await callback(temporaryPath).finally(() => rm(temporaryPath, { recursive: true, force: true }));
}

/**
 * Writes `contents` to a temporary file, syncs it to disk and moves it to `path`.
 * @param commit Moves the complete temporary file to `path`. The default replaces an existing file.
 */
export function writeFileAtomic(
  path: string,
  contents: string | Uint8Array | Iterable<string>,
  commit: (temporaryPath: string, path: string) => Promise<void> = rename,
): Promise<void> {
  return withTemporaryPath(path, async (temporaryPath) => {
    await writeFile(temporaryPath, contents, { flag: 'wx', flush: true });
    await commit(temporaryPath, path);
  });
}

/** Calls `fsync` on a file, or on a directory to make its entries durable. */
export async function fsyncPath(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}
