import type { ChildProcess } from 'node:child_process';
import { on } from 'node:events';
import { join } from 'node:path';
import { BuntaiError, getErrorCode, type ErrorCode, getErrorMessage } from '../core/errors';
import { PACKAGE_ROOT } from '../core/package';
import type { CallOptions, ProgressEvent } from '../core/progress';
import { type Fork, loadFork } from '../native/load-fork';

type WorkerMessage =
  { readonly event: ProgressEvent } | { readonly code: ErrorCode; readonly message: string };

/** The callbacks through which the parent process observes its workers. */
export interface WorkerListener {
  /** An error that it throws is passed to `onFailure`. */
  readonly onProgress?: (event: ProgressEvent) => void;
  readonly onFailure: (error: BuntaiError) => void;
}

/** The child processes with ranks 1 and up. The current process is rank 0, and they exit when it does. */
export class WorkerProcesses {
  private readonly children: ChildProcess[] = [];
  private readonly exitPromises: Promise<void>[] = [];
  private isTerminated = false;

  /** @param modulePath A module that calls {@link runWorker}, relative to `lib/` and without an extension. */
  static async start(
    modulePath: string,
    worldSize: number,
    listener: WorkerListener,
  ): Promise<WorkerProcesses> {
    return new WorkerProcesses(await loadFork(), modulePath, worldSize, listener);
  }

  private constructor(
    fork: Fork,
    modulePath: string,
    worldSize: number,
    { onFailure, onProgress }: WorkerListener,
  ) {
    const forwardProgress = (event: ProgressEvent): void => {
      try {
        onProgress?.(event);
      } catch (error) {
        onFailure(error as BuntaiError);
      }
    };
    for (let rank = 1; rank < worldSize; rank++) {
      const child = fork(join(PACKAGE_ROOT, 'dist', 'lib', `${modulePath}.js`), {
        execArgv: [],
        serialization: 'advanced',
        stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
      });
      const reportFailure = (code: ErrorCode, description: string): void => {
        if (!this.isTerminated)
          onFailure(new BuntaiError(code, `Rank ${rank} of ${worldSize} ${description}`));
      };
      const reportRankLost = (reason: string): void =>
        reportFailure('RANK_LOST', `${reason}, so all ranks stop.`);
      child.on('message', (workerMessage: WorkerMessage) => {
        if ('event' in workerMessage) forwardProgress(workerMessage.event);
        else if (workerMessage.code === 'ABORTED') reportRankLost('was aborted');
        // RANK_LOST means that another rank failed first, and that rank reports the root cause.
        else if (workerMessage.code !== 'RANK_LOST')
          reportFailure(workerMessage.code, `failed: ${workerMessage.message}`);
      });
      const exitPromise = new Promise<void>((resolve) => {
        child.on('error', (error) =>
          resolve(reportRankLost(`did not start (${getErrorMessage(error)})`)),
        );
        child.on('exit', (status, signal) => {
          if (status !== 0)
            reportRankLost(signal ? `was killed by ${signal}` : `exited with status ${status}`);
          resolve();
        });
      });
      this.children.push(child);
      this.exitPromises.push(exitPromise);
    }
  }

  /** Sends each worker a request. Send errors are ignored, because the `exit` handler reports a dead worker. */
  send(createRequest: (rank: number) => object): void {
    this.children.forEach((child, index) => child.send(createRequest(index + 1), () => {}));
  }

  /** Signals the workers and waits until they exit. On SIGTERM they save their checkpoints first. */
  async terminate(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    this.isTerminated = true;
    for (const child of this.children) child.kill(signal);
    await Promise.all(this.exitPromises);
  }
}

/** A worker's IPC channel to its parent process. */
export interface ParentChannel extends Required<CallOptions> {
  readonly receiveRequest: <T>() => Promise<T>;
}

/** The entry point of a worker process: runs `main`, reports any error to the parent, and exits. */
export function runWorker(main: (parent: ParentChannel) => Promise<unknown>): void {
  const abortController = new AbortController();
  const { signal } = abortController;
  // The terminal sends SIGINT to every process in the foreground group. Only the parent handles it.
  process.on('SIGINT', () => {});
  for (const name of ['SIGTERM', 'disconnect']) process.on(name, () => abortController.abort());
  const requests = on(process, 'message', { signal });
  const sendToParent = (workerMessage: WorkerMessage): Promise<unknown> =>
    new Promise((resolve) => process.send!(workerMessage, resolve));
  void main({
    signal,
    onProgress: (event) => void sendToParent({ event }),
    receiveRequest: async <T>() => ((await requests.next()).value as [T])[0],
  })
    .catch((error: unknown) => {
      const code = signal.aborted ? 'ABORTED' : (getErrorCode(error) ?? 'INTERNAL');
      return sendToParent({ code: code as ErrorCode, message: getErrorMessage(error) });
    })
    .finally(() => process.exit());
}
