import { setImmediate } from 'node:timers/promises';
import { rethrowAllocationFailure } from './errors';
import { createCallbackError, type CallOptions, isThenable } from './progress';

type AsyncFunction = (...args: never[]) => Promise<unknown>;

/**
 * Makes a rejection of `onProgress` fail its call as a throw does: at the next event, or when the
 * call ends. The callback is not awaited, because it may itself await the call.
 */
export class ProgressCallbackGuard implements Disposable {
  private failure: { readonly cause: unknown } | undefined;
  private isAsync = false;
  private isDisposed = false;

  constructor(private readonly callback: CallOptions['onProgress']) {}

  /** The wrapped callback, to pass to the guarded call. */
  readonly onProgress: CallOptions['onProgress'] = (event) => {
    if (this.failure) throw this.failure.cause;
    const result = this.callback?.(event);
    if (!isThenable(result)) return undefined;
    this.isAsync = true;
    return Promise.resolve(result).catch((cause: unknown) => {
      if (this.isDisposed) throw cause;
      this.failure ??= { cause };
    });
  };

  /**
   * If the callback has rejected, disposes of `result`, which the caller never receives, and
   * throws.
   */
  async throwIfRejected(result?: unknown): Promise<void> {
    // The rejection for the last event may still be in the microtask queue.
    if (this.isAsync) await setImmediate();
    if (!this.failure) return;
    await (result as { dispose?: () => unknown } | undefined)?.dispose?.();
    throw createCallbackError(this.failure.cause);
  }

  [Symbol.dispose](): void {
    this.isDisposed = true;
  }
}

/** Runs `call` with `options.onProgress` wrapped in a {@link ProgressCallbackGuard}. */
export async function runWithProgressGuard<Options, T>(
  options: Options,
  call: (options: Options) => Promise<T>,
): Promise<T> {
  const { onProgress } = (options ?? {}) as CallOptions;
  if (typeof onProgress !== 'function') return call(options);
  using guard = new ProgressCallbackGuard(onProgress);
  const result = await call({ ...options, onProgress: guard.onProgress });
  await guard.throwIfRejected(result);
  return result;
}

/**
 * Wraps `call`, whose last argument is its options, in {@link runWithProgressGuard}. A failed
 * allocation in JavaScript becomes `OUT_OF_MEMORY`.
 */
export function withProgressGuard<F extends AsyncFunction>(call: F): F {
  const wrapper = (...args: never[]): Promise<unknown> =>
    runWithProgressGuard(args.pop() as never, (options) => call(...args, options)).catch(
      rethrowAllocationFailure,
    );
  return Object.defineProperty(wrapper, 'name', { value: call.name }) as F;
}
