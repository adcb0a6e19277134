import * as fs from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { BuntaiError, getErrorMessage } from '../../core/errors';
import { withTemporaryPath, writeFileAtomic } from '../../io/atomic-write';
import { createFileError } from '../../io/file-errors';
import { getHubCacheDirectory } from './settings';

/** Matches a Git object id (SHA-1) or a SHA-256 digest. */
export const HASH_PATTERN = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

/** The size in bytes of the regular file at `path`, following symbolic links, if it exists. */
export function getFileSize(path: string): Promise<number | undefined> {
  return fs.stat(path).then(
    (stats) => (stats.isFile() ? stats.size : undefined),
    () => undefined,
  );
}

/**
 * One repository's directory in the Hugging Face cache: file contents in `blobs/<hash>`, symbolic
 * links to them in `snapshots/<commit>/`, and each branch's commit in `refs/`. All writes are
 * atomic, so processes share the cache without a lock.
 */
export class RepositoryCache {
  private readonly directory: string;

  constructor(repository: string) {
    this.directory = join(getHubCacheDirectory(), `models--${repository.replace('/', '--')}`);
  }

  getSnapshotDirectory(commit: string): string {
    return join(this.directory, 'snapshots', commit);
  }

  /** The file names in the snapshot of `commit`, excluding dangling symbolic links. */
  async listFiles(commit: string): Promise<string[]> {
    const snapshotDirectory = this.getSnapshotDirectory(commit);
    const names = await fs.readdir(snapshotDirectory).catch(() => []);
    const sizes = await Promise.all(
      names.map((name) => getFileSize(join(snapshotDirectory, name))),
    );
    return names.filter((_, index) => sizes[index] !== undefined);
  }

  /** The commit that `revision` resolved to at its last download. */
  async resolveCommit(revision: string): Promise<string | undefined> {
    if (HASH_PATTERN.test(revision)) return revision;
    const commit = (await fs.readFile(this.getRefPath(revision), 'utf8').catch(() => '')).trim();
    return HASH_PATTERN.test(commit) ? commit : undefined;
  }

  async setCommit(revision: string, commit: string): Promise<void> {
    if ((await this.resolveCommit(revision)) === commit) return;
    const path = this.getRefPath(revision);
    await writeCacheEntry(path, () => writeFileAtomic(path, commit));
  }

  /**
   * Adds `file` to the snapshot of `commit`. `download` is called only if its blob is not cached.
   */
  async addFile(
    commit: string,
    file: { readonly name: string; readonly hash: string; readonly size: number },
    download: () => AsyncIterable<Uint8Array>,
  ): Promise<void> {
    const path = join(this.getSnapshotDirectory(commit), file.name);
    if ((await getFileSize(path)) === file.size) return;
    const blobPath = join(this.directory, 'blobs', file.hash);
    if ((await getFileSize(blobPath)) !== file.size) {
      await writeCacheEntry(blobPath, () =>
        withTemporaryPath(blobPath, async (temporaryPath) => {
          await fs.writeFile(temporaryPath, download(), { flush: true });
          await fs.rename(temporaryPath, blobPath);
        }),
      );
    }
    await writeCacheEntry(path, () =>
      withTemporaryPath(path, async (temporaryPath) => {
        // Windows allows only privileged users to create symbolic links.
        await fs
          .symlink(relative(dirname(path), blobPath), temporaryPath)
          .catch(() => fs.copyFile(blobPath, temporaryPath));
        await fs.rename(temporaryPath, path);
      }),
    );
  }

  private getRefPath(revision: string): string {
    return join(this.directory, 'refs', revision);
  }
}

/** Creates the parent directory of `path` and calls `write`. An I/O error is `FILE_UNWRITABLE`. */
async function writeCacheEntry(path: string, write: () => Promise<void>): Promise<void> {
  try {
    await fs.mkdir(dirname(path), { recursive: true });
    await write();
  } catch (cause) {
    if (cause instanceof BuntaiError) throw cause;
    const hint = 'Free disk space, or set HF_HUB_CACHE to another directory.';
    const message = `the file cannot be written (${getErrorMessage(cause)}). ${hint}`;
    throw createFileError('FILE_UNWRITABLE', { path, cause }, message);
  }
}
