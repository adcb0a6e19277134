import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { BuntaiError, getErrorMessage } from '../core/errors';
import { tryLock } from '../io/file-lock';
import { logStatus } from './log-status';

const RETRY_INTERVAL_MS = 200;

async function acquireLock(directory: string): Promise<AsyncDisposable> {
  for (let attempt = 0; ; attempt++) {
    try {
      await mkdir(directory, { recursive: true });
      const lock = await tryLock(join(directory, 'setup.lock'));
      if (lock) return lock;
    } catch (cause) {
      throw new BuntaiError(
        'SETUP_FAILED',
        `${directory}: the directory is not writable (${getErrorMessage(cause)}). ` +
          'Run `buntai setup` as the owner of this directory.',
        { path: directory, cause },
      );
    }
    if (attempt === 0)
      logStatus(`waiting for another setup process to release the lock on ${directory}`);
    await setTimeout(RETRY_INTERVAL_MS);
  }
}

/** Runs `callback` while holding the setup lock of `directory`, which is created if necessary. */
export async function withSetupLock<T>(directory: string, callback: () => Promise<T>): Promise<T> {
  await using cleanup = new AsyncDisposableStack();
  cleanup.use(await acquireLock(directory));
  return await callback();
}
