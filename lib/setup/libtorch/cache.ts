import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { getCacheDirectory } from '../../io/cache-directory';
import { BuntaiError, getErrorMessage } from '../../core/errors';
import { inspectLibTorch, PINNED_VERSION, type LibTorch } from './libtorch';
import { withSetupLock } from '../lock';

function getCacheEntry(variant: string): string {
  const name = `libtorch-${PINNED_VERSION}-${variant}-${process.platform}-${process.arch}`;
  return join(getCacheDirectory(), name);
}

/** The pinned build of `variant` (`cpu`, `cu130`), if it is cached and complete. */
export function findCachedBuild(variant: string): LibTorch | undefined {
  const libTorch = inspectLibTorch(join(getCacheEntry(variant), 'torch'));
  return 'errorMessage' in libTorch ? undefined : libTorch;
}

/**
 * Returns the cached build of `variant`. On a cache miss, `fetchBuild` writes it to an empty
 * directory, which becomes the cache entry only if it is complete.
 */
export function ensureCachedBuild(
  variant: string,
  fetchBuild: (directory: string) => Promise<void>,
): Promise<LibTorch> {
  return withSetupLock(
    getCacheDirectory(),
    async () => findCachedBuild(variant) ?? addToCache(variant, fetchBuild),
  );
}

/**
 * Replaces the directory `entry` with the one that `populate` writes. The caller holds the setup
 * lock of the cache. The staging directory has a fixed name, so that the next run deletes the
 * gigabytes that a killed process leaves in it.
 */
export async function createCacheEntry<T>(
  entry: string,
  populate: (stagingDirectory: string) => Promise<T>,
): Promise<T> {
  const stagingDirectory = `${entry}.partial`;
  const removeTree = (path: string): Promise<void> => rm(path, { recursive: true, force: true });
  try {
    await removeTree(stagingDirectory);
    const result = await populate(stagingDirectory);
    await removeTree(entry);
    await rename(stagingDirectory, entry);
    return result;
  } finally {
    await removeTree(stagingDirectory);
  }
}

async function addToCache(
  variant: string,
  fetchBuild: (directory: string) => Promise<void>,
): Promise<LibTorch> {
  const entry = getCacheEntry(variant);
  try {
    return await createCacheEntry(entry, async (stagingDirectory) => {
      await mkdir(stagingDirectory);
      await fetchBuild(stagingDirectory);
      const libTorch = inspectLibTorch(join(stagingDirectory, 'torch'));
      if ('errorMessage' in libTorch) throw new Error(`the download ${libTorch.errorMessage}`);
      return { ...libTorch, directory: join(entry, 'torch') };
    });
  } catch (cause) {
    if (cause instanceof BuntaiError) throw cause;
    throw new BuntaiError(
      'SETUP_FAILED',
      `${entry}: LibTorch could not be unpacked: ${getErrorMessage(cause)}. ` +
        'Check the free disk space and try again, or set XDG_CACHE_HOME to another directory.',
      { path: entry, cause },
    );
  }
}
