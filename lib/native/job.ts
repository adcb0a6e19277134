import { BuntaiError, getErrorCode, getErrorMessage, type ErrorCode } from '../core/errors';
import { throwIfAborted } from '../core/progress';

/** A task on an addon's thread. It rejects with a plain `{ code, message }`; use {@link awaitJob}. */
export interface Job<T> extends Promise<T> {
  /** Cancels the job at its next cancellation point, or before it starts. */
  cancel(): void;
}

/** The exports common to both addons. */
export interface Addon {
  /** Stops and joins the addon's thread permanently. */
  shutdown(): void;
}

/**
 * Awaits `job`, and converts its rejection to a {@link BuntaiError}. Aborting `signal` cancels the job
 * and rejects immediately, even while the job is queued.
 */
export async function awaitJob<T>(job: Job<T>, signal?: AbortSignal): Promise<T> {
  let cancelJob = (): void => {};
  try {
    return await new Promise<T>((resolve, reject) => {
      cancelJob = () => {
        job.cancel();
        // The job may complete despite the cancellation, with a result that owns native memory.
        job.then((result) => (result as { dispose?: () => unknown })?.dispose?.()).catch(() => {});
        reject(new Error('aborted'));
      };
      job.then(resolve, reject);
      if (signal?.aborted) cancelJob();
      signal?.addEventListener('abort', cancelJob);
    });
  } catch (error) {
    throwIfAborted(signal);
    throw new BuntaiError(getErrorCode(error) as ErrorCode, getErrorMessage(error));
  } finally {
    signal?.removeEventListener('abort', cancelJob);
  }
}
