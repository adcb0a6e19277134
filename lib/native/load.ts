import { once } from 'node:events';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import nodeGypBuild from 'node-gyp-build';
import { BuntaiError, getErrorMessage } from '../core/errors';
import { memoizeAsync } from '../core/memoize';
import { PACKAGE_ROOT } from '../core/package';
import type { EngineAddon } from './engine-addon';
import type { Addon } from './job';
import type { TextAddon } from './text-addon';

/**
 * Calls `dlopen` on the addon at `path` in a worker thread; it and its libraries stay mapped.
 * LibTorch's initialization blocks the loading thread for a few tenths of a second.
 */
async function dlopenInWorker(path: string): Promise<void> {
  const code = "process.dlopen({ exports: {} }, require('node:worker_threads').workerData)";
  await once(new Worker(code, { eval: true, execArgv: [], workerData: path }), 'exit');
}

async function loadAddon<T extends Addon>(name: 'text' | 'engine'): Promise<T> {
  const directory = join(PACKAGE_ROOT, 'addons', name);
  let path: string;
  try {
    path = nodeGypBuild.resolve(directory);
  } catch (cause) {
    const message = `${directory}: the ${name} addon is not built. Run \`buntai setup\`.`;
    throw new BuntaiError('ADDON_MISSING', message, { path: directory, cause });
  }
  try {
    if (name === 'engine') {
      // `dlopen` holds a global lock, so loading the text addon later would block on the worker.
      await loadTextAddon().catch(() => {});
      await dlopenInWorker(path);
    }
    const addon = nodeGypBuild(directory) as T;
    process.on('exit', () => addon.shutdown());
    return addon;
  } catch (cause) {
    throw new BuntaiError(
      'ADDON_FAILED',
      `${path}: the ${name} addon is built but failed to load (${getErrorMessage(cause)}). ` +
        'Run `buntai setup` to rebuild it, or `buntai doctor` to list missing dependencies.',
      { path, cause },
    );
  }
}

/** The text addon, loaded on first use. It does not load LibTorch. */
export const loadTextAddon: () => Promise<TextAddon> = memoizeAsync(() =>
  loadAddon<TextAddon>('text'),
);

/** The engine addon, loaded on first use. */
export const loadEngine: () => Promise<EngineAddon> = memoizeAsync(() =>
  loadAddon<EngineAddon>('engine'),
);

/**
 * Starts {@link loadEngine}, and resolves once loading continues in the background. A load error is
 * ignored here, and thrown by the next `loadEngine` call.
 */
export async function preloadEngine(): Promise<void> {
  loadEngine().catch(() => {});
  await setImmediate();
}
