import { type BuntaiError, getErrorCode } from '../core/errors';
import { createAbortError } from '../core/progress';

// A failure aborts the run after this time even if aborts are deferred. A step that is blocked on
// a lost rank fails well within it, and any other step can finish.
const FAILURE_GRACE_MS = 2000;

/** Aborts a run when the caller's signal aborts or another rank fails. */
export class RunAbortController {
  private readonly controller = new AbortController();
  /** The signal for all the operations of the run. */
  readonly signal: AbortSignal = this.controller.signal;
  private failure: BuntaiError | undefined;
  private hasDirectReport = false;
  private deferralCount = 0;
  private readonly abortIfPending = (): void => {
    if (this.deferralCount === 0 && (this.failure || this.callerSignal?.aborted))
      this.controller.abort(this.failure ?? this.callerSignal?.reason);
  };

  constructor(private readonly callerSignal: AbortSignal | undefined) {
    callerSignal?.addEventListener('abort', this.abortIfPending);
    this.abortIfPending();
  }

  /** @param isDirectReport True if the error came from the rank's IPC message or exit status. It overrides a heartbeat timeout. */
  reportFailure(error: BuntaiError, isDirectReport = false): void {
    if (!this.failure || (isDirectReport && !this.hasDirectReport))
      [this.failure, this.hasDirectReport] = [error, isDirectReport];
    setTimeout(() => this.controller.abort(), FAILURE_GRACE_MS).unref();
    this.abortIfPending();
  }

  /** Starts a critical section: `signal` does not abort until the result is disposed. */
  deferAbort(): Disposable {
    this.deferralCount++;
    return {
      [Symbol.dispose]: () => {
        this.deferralCount--;
        this.abortIfPending();
      },
    };
  }

  /** Replaces an `ABORTED` or `RANK_LOST` error with the abort or the rank failure that caused it. */
  getRootCause(error: unknown): unknown {
    const code = getErrorCode(error);
    if (code !== 'RANK_LOST' && code !== 'ABORTED') return error;
    // A launcher signals all ranks at once, and a rank may detect another's exit before its own signal.
    return this.callerSignal?.aborted
      ? createAbortError(this.callerSignal)
      : (this.failure ?? error);
  }

  close(): void {
    this.callerSignal?.removeEventListener('abort', this.abortIfPending);
  }
}
