import { constants, type FileHandle, open, rm, stat } from 'node:fs/promises';
import { tryLock as tryLockDescriptor } from 'fs-native-extensions';

const OPEN_FLAGS = constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW;

/**
 * Creates the file `path` and takes an exclusive lock on it. The kernel releases the lock when its
 * process exits, even on SIGKILL. Disposing of the result releases it and removes the file.
 * @returns `undefined` if the lock is held, by this process or another.
 * @throws The file system's error if `path` cannot be opened or locked.
 */
export async function tryLock(path: string): Promise<AsyncDisposable | undefined> {
  for (;;) {
    await using cleanup = new AsyncDisposableStack();
    const file = cleanup.use(await open(path, OPEN_FLAGS));
    if (!tryLockDescriptor(file.fd)) return undefined;
    // The previous holder may have unlinked the file between `open` and the lock.
    if (!(await isLinkedAt(file, path))) continue;
    // An unlocked file that cannot be removed does not block the next holder.
    cleanup.defer(() => rm(path).catch(() => {}));
    return cleanup.move();
  }
}

/** Whether the lock on `path` is held. An I/O error gives `false`; `tryLock` reports it later. */
export async function isLocked(path: string): Promise<boolean> {
  try {
    await using lock = await tryLock(path);
    return lock === undefined;
  } catch {
    return false;
  }
}

async function isLinkedAt(file: FileHandle, path: string): Promise<boolean> {
  const linkedStats = await stat(path, { bigint: true, throwIfNoEntry: false });
  return linkedStats?.ino === (await file.stat({ bigint: true })).ino;
}
