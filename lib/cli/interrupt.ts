import { BuntaiError, getErrorCode } from '../core/errors';
import type { CallOptions } from '../core/progress';
import { withProgress } from './output/progress';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
// npx forwards a SIGINT that the terminal also sends to this process, so a signal within this
// interval of the first one counts as a duplicate.
const DUPLICATE_SIGNAL_MS = 1000;

/**
 * Runs `operation` with a progress display, and aborts it on SIGINT or SIGTERM. A second signal
 * terminates the process immediately.
 * @param outputPath The path that `operation` writes.
 * @param describeSavedState Describes what the aborted operation saved, or returns `undefined`.
 */
export async function runInterruptibly<T>(
  outputPath: string,
  operation: (options: CallOptions) => Promise<T>,
  describeSavedState?: (error: BuntaiError) => string | undefined,
): Promise<T> {
  // An abort signal lets the operation save a checkpoint and remove its temporary files.
  const abortController = new AbortController();
  let firstSignalTime: number | undefined;
  const onSignal = (signalName: NodeJS.Signals): void => {
    abortController.abort();
    firstSignalTime ??= performance.now();
    if (performance.now() - firstSignalTime > DUPLICATE_SIGNAL_MS)
      process.off(signalName, onSignal).kill(process.pid, signalName);
  };
  for (const signalName of SIGNALS) process.on(signalName, onSignal);
  try {
    return await withProgress((onProgress) =>
      operation({ onProgress, signal: abortController.signal }),
    );
  } catch (error) {
    if (getErrorCode(error) !== 'ABORTED') throw error;
    const savedState =
      describeSavedState?.(error as BuntaiError) ?? `Nothing was saved in ${outputPath}`;
    throw new BuntaiError('ABORTED', `Interrupted. ${savedState}.`);
  } finally {
    if (!abortController.signal.aborted)
      for (const signalName of SIGNALS) process.off(signalName, onSignal);
  }
}
