import { type CallOptions, reportProgress, throwIfAborted } from '../../core/progress';
import type { RunAbortController } from '../../distributed/abort-controller';
import type { ProcessGroup } from '../../distributed/process-group';
import { listSafetensors } from '../../huggingface/checkpoint/safetensors';
import type { StoredTensor } from '../../native/engine-addon';
import type { TimeBudget } from '../time-budget';
import type { LoopState } from '../trainer';
import type { CheckpointDirectory } from './directory';
import type { RunFingerprint } from './fingerprint';
import type { Checkpoint, TensorFile } from './format';

/** The two lower bounds on the time between periodic checkpoints. */
export const CHECKPOINT_INTERVAL = {
  minMs: 10_000,
  /** A multiple of the estimated duration of the save. */
  saveDurationMultiple: 30,
};

// The write throughput of a slow disk. The first save replaces it with a measurement.
const INITIAL_BYTES_PER_MS = 150_000;

/** The checkpoint state of one registered model. */
export interface ModelEntry {
  /** The last committed state of each stage that the model has started. */
  readonly stages: LoopState[];
  /** The value of `stages` in the checkpoint that the run resumes. */
  readonly resumedStages: readonly LoopState[];
  /** Absent while the model's tensors have unsaved changes. */
  tensorFile: TensorFile | undefined;
  readonly getByteSize: () => Promise<number>;
  readonly writeTensors: (path: string) => Promise<void>;
}

/** Present if the run saves checkpoints. */
export interface CheckpointConfig {
  readonly fingerprint: RunFingerprint;
  /** Only in rank 0. */
  readonly directory: CheckpointDirectory | undefined;
  readonly resumedCheckpoint: Checkpoint | undefined;
}

interface ManagerContext extends CallOptions {
  readonly processGroup: ProcessGroup;
  readonly timeBudget: TimeBudget;
  readonly abortController: RunAbortController;
}

/**
 * Tracks the committed state of every model in a run, and saves it periodically. A resumed run
 * repeats its control flow from the start, and skips the steps that `resumedStages` already covers.
 */
export class CheckpointManager {
  private readonly entries: ModelEntry[] = [];
  private readonly cachedValues: Record<string, unknown>;
  /** `inconsistent` from {@link beginUpdate} to {@link commit}, and permanently if the update fails. */
  private status: 'saved' | 'dirty' | 'inconsistent' = 'saved';
  private lastSaveMs: number;
  private bytesPerMs = INITIAL_BYTES_PER_MS;

  constructor(
    private readonly context: ManagerContext,
    private readonly config?: CheckpointConfig,
  ) {
    this.cachedValues = { ...config?.resumedCheckpoint?.cachedValues };
    this.lastSaveMs = context.timeBudget.getElapsedMs();
  }

  /** Adds a model. The order of registration matches it to a model in the resumed checkpoint. */
  registerModel(tensors: Pick<ModelEntry, 'getByteSize' | 'writeTensors'>): ModelEntry {
    const resumedModel = this.config?.resumedCheckpoint?.models[this.entries.length];
    const entry = {
      ...tensors,
      stages: [],
      resumedStages: resumedModel?.stages ?? [],
      tensorFile: resumedModel?.tensorFile,
    };
    this.entries.push(entry);
    return entry;
  }

  /** @throws {@link BuntaiError} `FILE_UNWRITABLE` if the model's tensors plus `extraBytes` do not fit. */
  async checkDiskSpace(entry: ModelEntry, extraBytes: number): Promise<void> {
    if (entry.resumedStages[0]?.isFinished) return;
    await this.config?.directory?.checkDiskSpace(
      (await entry.getByteSize()) + extraBytes,
      entry.tensorFile,
    );
  }

  /** A collective: the locations, on the disk of rank 0, of a resumed model's tensors. */
  listTensors({ tensorFile }: ModelEntry): Promise<StoredTensor[]> {
    return this.context.processGroup.runOnRankZero(() =>
      listSafetensors(this.config!.directory!.getFilePath(tensorFile!.name)),
    );
  }

  /** Computes a JSON-serializable value once per run. Checkpoints store it, so a resumed run reuses it. */
  async getOrCompute<T>(key: string, compute: () => Promise<T>): Promise<T> {
    if (!(key in this.cachedValues)) {
      this.cachedValues[key] = await compute();
      this.status = 'dirty';
    }
    return this.cachedValues[key] as T;
  }

  /** Defers an abort until the result is disposed. A run without checkpoints aborts immediately. */
  deferAbort(): Disposable {
    return this.config ? this.context.abortController.deferAbort() : { [Symbol.dispose]() {} };
  }

  /**
   * Marks the tensors of `entries` as being modified, which disables saving until {@link commit}.
   * @returns The result of {@link deferAbort}. Dispose of it after the commit.
   */
  beginUpdate(entries: readonly ModelEntry[]): Disposable {
    throwIfAborted(this.context.signal);
    this.status = 'inconsistent';
    for (const entry of entries) entry.tensorFile = undefined;
    return this.deferAbort();
  }

  /** Records `state` for the model's current stage, and saves a checkpoint if the interval has elapsed. */
  async commit({ stages }: ModelEntry, state: LoopState): Promise<void> {
    const lastState = stages.at(-1);
    if (lastState && !lastState.isFinished) stages.pop();
    stages.push(state);
    this.status = 'dirty';
    if (await this.isSaveDue()) await this.save();
  }

  /** Saves a checkpoint, if this rank has the directory and the state is both unsaved and consistent. */
  async save(): Promise<void> {
    const { directory, fingerprint } = this.config ?? {};
    if (!directory || !fingerprint || this.status !== 'dirty') return;
    const { timeBudget } = this.context;
    const elapsedMs = timeBudget.getElapsedMs();
    const byteCount = await this.countUnsavedBytes();
    for (const entry of this.getUnsavedEntries())
      entry.tensorFile = await directory.addTensorFile(entry.writeTensors);
    await directory.write({
      fingerprint,
      elapsedMs,
      cachedValues: this.cachedValues,
      models: this.entries,
    });
    this.status = 'saved';
    this.lastSaveMs = timeBudget.getElapsedMs();
    const durationMs = this.lastSaveMs - elapsedMs;
    if (byteCount > 0) this.bytesPerMs = byteCount / durationMs;
    reportProgress(this.context, {
      type: 'checkpoint',
      path: directory.path,
      seconds: durationMs / 1000,
    });
  }

  private async isSaveDue(): Promise<boolean> {
    const { minMs, saveDurationMultiple } = CHECKPOINT_INTERVAL;
    const intervalMs = this.context.timeBudget.getElapsedMs() - this.lastSaveMs;
    if (!this.config?.directory || intervalMs < minMs) return false;
    return (
      intervalMs >= (saveDurationMultiple * (await this.countUnsavedBytes())) / this.bytesPerMs
    );
  }

  private getUnsavedEntries(): ModelEntry[] {
    return this.entries.filter(({ stages, tensorFile }) => stages.length > 0 && !tensorFile);
  }

  private async countUnsavedBytes(): Promise<number> {
    let byteCount = 0;
    for (const { getByteSize } of this.getUnsavedEntries()) byteCount += await getByteSize();
    return byteCount;
  }
}
