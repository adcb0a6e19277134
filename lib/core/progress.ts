import { BuntaiError, getErrorMessage } from './errors';

/**
 * A stage of `train` after its first model: a free-generation candidate, a candidate that also uses
 * the unpaired text, the reverse model, and joint training of both directions.
 */
export type Stage = 'free generation' | 'with text' | 'reverse' | 'together';

/** A filter, identified by the option that enables it. */
export type FilterName =
  | 'dropDuplicates'
  | 'maxLengthDifference'
  | 'keepShare'
  | 'maxLengthRatio'
  | 'minChrf'
  | 'maxLoss'
  | 'keepLossShare';

/** A kind of defect in a table of pairs. */
export type DefectKind =
  | 'shifted'
  | 'exchanged'
  | 'unrelated'
  | 'swapped'
  | 'contradictory'
  | 'idColumn'
  | 'nothingToLearn';

/** A row that the diagnosis found defective. */
export interface DefectiveRow {
  /** 1-based line number. */
  readonly line: number;
  readonly kind: DefectKind;
  /** Human-readable, such as `its target is on line 8`. */
  readonly reason: string;
}

/** An event passed to `onProgress`, discriminated by `type`. */
export type ProgressEvent =
  /** An input row was skipped. `line` is 1-based. */
  | {
      readonly type: 'skipped';
      readonly path: string;
      readonly line: number;
      readonly reason: string;
    }
  /** The diagnosis removed the rows in `dropped` from the `total` pairs of `path`. */
  | {
      readonly type: 'diagnosis';
      readonly path: string;
      readonly dropped: readonly DefectiveRow[];
      readonly total: number;
    }
  /**
   * No sheet was specified, and `sheet` was selected. The sheets in `others` also contain tables.
   */
  | {
      readonly type: 'sheet';
      readonly path: string;
      readonly sheet: string;
      readonly others: readonly string[];
    }
  /** The lines that start in this byte range of a pre-training file are corrupt and are skipped. */
  | {
      readonly type: 'damaged';
      readonly path: string;
      readonly offset: number;
      readonly bytes: number;
      readonly reason: string;
    }
  /** Pre-training is about to train its vocabulary on a sample of `sentences` sentences. */
  | { readonly type: 'vocabulary'; readonly sentences: number }
  /** `done` of the `total` bytes of `file` are downloaded. */
  | {
      readonly type: 'download';
      readonly file: string;
      readonly done: number;
      readonly total: number;
    }
  /** `host` answered with HTTP status 429, and the request is retried after `seconds`. */
  | { readonly type: 'rateLimit'; readonly host: string; readonly seconds: number }
  /**
   * `filter` dropped `dropped` of its `total` input pairs. `threshold` is the limit that
   * `keepShare` or `keepLossShare` resolved to.
   */
  | {
      readonly type: 'filter';
      readonly filter: FilterName;
      readonly dropped: number;
      readonly total: number;
      readonly threshold?: number;
    }
  /** The loss is computed for `done` of `total` pairs. */
  | { readonly type: 'loss'; readonly done: number; readonly total: number }
  /**
   * `done` of the `total` distinct texts are translated into `to`, including `cached` cache hits.
   */
  | {
      readonly type: 'translate';
      readonly to: 'en' | 'ja';
      readonly done: number;
      readonly total: number;
      readonly cached: number;
    }
  /** An experiment starts a cell or a shared stage, with `done` of its `total` cells finished. */
  | { readonly type: 'task'; readonly task: string; readonly done: number; readonly total: number }
  /** An experiment moved another implementation's results into the directory `path`. */
  | { readonly type: 'archive'; readonly path: string }
  /** A launcher's `rank` has waited `seconds` for the others to connect at `address`. */
  | {
      readonly type: 'rendezvous';
      readonly rank: number;
      readonly worldSize: number;
      readonly address: string;
      readonly seconds: number;
    }
  /** Training resumes from a checkpoint that was saved after `seconds` of training. */
  | { readonly type: 'resume'; readonly seconds: number }
  /** A checkpoint was saved in the directory `path`. Saving took `seconds`. */
  | { readonly type: 'checkpoint'; readonly path: string; readonly seconds: number }
  /** A multi-stage training run starts `stage`. */
  | { readonly type: 'stage'; readonly stage: Stage }
  /** Training is about to take its first step. */
  | {
      readonly type: 'start';
      /** Absent in pre-training, which streams its text. */
      readonly trainPairs?: number;
      readonly validPairs: number;
      readonly parameters: number;
      readonly device: string;
      readonly precision: 'fp32' | 'bf16';
      /** Present in distributed training. `size` is the world size. */
      readonly ranks?: { readonly size: number; readonly backend: 'gloo' | 'nccl' };
    }
  /** A group of training steps finished. Early stopping may end training before `maxSteps`. */
  | {
      readonly type: 'step';
      readonly epoch: number;
      readonly step: number;
      readonly maxSteps: number;
      readonly loss: number;
    }
  /** An epoch was validated. `best` is true if its weights are saved as the best weights. */
  | {
      readonly type: 'epoch';
      readonly epoch: number;
      readonly step: number;
      readonly trainLoss: number;
      readonly validLoss: number;
      readonly best: boolean;
    }
  /** `done` of `total` texts are rewritten. */
  | { readonly type: 'rewrite'; readonly done: number; readonly total: number }
  /** `done` of the bootstrap's `total` resamples are scored. */
  | { readonly type: 'resample'; readonly done: number; readonly total: number }
  /** `done` of `total` sentences are scored. */
  | { readonly type: 'score'; readonly done: number; readonly total: number };

/** The options of every long-running function. */
export interface CallOptions {
  /** Aborting rejects the call with the code `ABORTED`. */
  readonly signal?: AbortSignal;
  /**
   * If it throws or rejects, the call stops and rejects with the code `CALLBACK_FAILED`. It is not
   * awaited, so a rejection after the call has settled is emitted as a process warning.
   */
  readonly onProgress?: (event: ProgressEvent) => unknown;
}

/** Passes `event` to `options.onProgress`, if it is set. */
export function reportProgress(options: CallOptions, event: ProgressEvent): void {
  try {
    const result = options.onProgress?.(event);
    // After the call has settled, an unhandled rejection would terminate the process.
    if (isThenable(result))
      Promise.resolve(result).catch((cause) =>
        process.emitWarning(createCallbackError(cause).message),
      );
  } catch (cause) {
    throw createCallbackError(cause);
  }
}

/** Whether `value` is a promise of any realm or library. */
export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Creates the `CALLBACK_FAILED` error for an `onProgress` that threw or rejected with `cause`. */
export function createCallbackError(cause: unknown): BuntaiError {
  return new BuntaiError('CALLBACK_FAILED', `onProgress threw: ${getErrorMessage(cause)}`, {
    cause,
  });
}

/** @throws {@link BuntaiError} `ABORTED` once `signal` is aborted. */
export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw createAbortError(signal);
}

/** Creates the `ABORTED` error, with `signal.reason` as its cause. */
export function createAbortError(signal: AbortSignal): BuntaiError {
  return new BuntaiError('ABORTED', 'The call was aborted.', { cause: signal.reason });
}
