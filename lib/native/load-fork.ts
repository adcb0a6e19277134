import { type ChildProcess, fork, type ForkOptions } from 'node:child_process';
import { loadTextAddon } from './load';

/** `child_process.fork`, without program arguments. */
export type Fork = (modulePath: string, options: ForkOptions) => ChildProcess;

/**
 * Returns a `fork` whose children are reaped even if the calling worker thread is terminated. Each
 * child must exit on its `disconnect` event.
 */
export async function loadFork(): Promise<Fork> {
  const addon = await loadTextAddon();
  return (modulePath, options) => {
    const child = fork(modulePath, options);
    const { pid } = child;
    if (pid !== undefined) {
      addon.trackChild(pid);
      child.once('exit', () => addon.untrackChild(pid));
    }
    return child;
  };
}
