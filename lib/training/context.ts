import { existsSync } from 'node:fs';
import { BuntaiError } from '../core/errors';
import { getImplementationId } from '../core/implementation';
import { memoizeAsync } from '../core/memoize';
import { reportProgress } from '../core/progress';
import { RunAbortController } from '../distributed/abort-controller';
import { DistributedLauncher } from '../distributed/launcher';
import { ProcessGroup } from '../distributed/process-group';
import {
  getRankDeviceConfig,
  getRankInfo,
  type RankInfo,
  resolveDevice,
} from '../distributed/rank-info';
import { Rewriter } from '../inference/rewriter';
import { saveModel } from '../model/save';
import {
  getModelResources,
  type Model,
  type NativeResource,
  releaseResources,
} from '../model/types';
import {
  checkRanksAgree,
  computeBaseChecksum,
  type RunFingerprint,
  serializeSettings,
} from './checkpoint/fingerprint';
import { type CheckpointConfig, CheckpointManager } from './checkpoint/manager';
import { ModelOnRankZeroError, OutputDirectory } from './checkpoint/output-directory';
import type { OptionResolver } from './config/option-defaults';
import type { RunSettings } from './config/options';
import { TimeBudget } from './time-budget';
import type { TrainedModel, TrainingHistory } from './trainer';

type Command = 'train' | 'pretrain';

/** The options of {@link TrainingContext.open}. */
export interface ContextOptions {
  /** False if `settings.threads` is a default, which is then capped at this rank's fraction of the cores. */
  readonly hasExplicitThreads: boolean;
  /** Default: derived from `settings.processes` and the environment variables. */
  readonly rankInfo?: RankInfo;
  /** Enables checkpoints for a run without `out`. The caller removes the directory. */
  readonly checkpointDirectory?: string;
}

/** The first IPC message from rank 0 to a worker. The second one carries the data. */
export interface WorkerRequest {
  readonly command: Command;
  readonly settings: RunSettings;
  readonly hasExplicitThreads: boolean;
  readonly rankInfo: RankInfo;
}

/**
 * The data-dependent inputs of a {@link RunFingerprint}. They are lazy because they are expensive,
 * and a single process without checkpoints needs neither.
 */
export interface FingerprintInputs {
  /** One checksum for each part of the data. The keys are stored, and appear in error messages. */
  readonly computeChecksums: () => Promise<RunFingerprint['checksums']>;
  readonly createOptionResolver: () => Promise<OptionResolver>;
}

/**
 * The state that the stages of one run share: settings, process group, checkpoint manager, time
 * budget and native resources. Every rank calls `open`, `startOrResume` and `finish`, in that order, and
 * passes any error to `handleFailure`.
 */
export class TrainingContext<S extends RunSettings = RunSettings> implements AsyncDisposable {
  /** With this rank's `device` and `threads`. Its `signal` also aborts when another rank fails. */
  readonly settings: S;
  readonly timeBudget: TimeBudget;
  processGroup: ProcessGroup = ProcessGroup.SINGLE_PROCESS;
  /** Set by {@link startOrResume}. */
  checkpoints!: CheckpointManager;

  private readonly abortController: RunAbortController;
  private readonly launcher: DistributedLauncher;
  private readonly resources = new Set<NativeResource>();
  /** Only in rank 0, and only if checkpoints are enabled. */
  private outputDirectory: OutputDirectory | undefined;
  private fingerprint: RunFingerprint | undefined;
  /** True from {@link startOrResume} until the model is saved. A failure in that interval saves a checkpoint. */
  private isTraining = false;

  private constructor(
    private readonly command: Command,
    private readonly userSettings: S,
    private readonly rankInfo: RankInfo,
    private readonly options: ContextOptions,
  ) {
    this.abortController = new RunAbortController(userSettings.signal);
    this.settings = {
      ...userSettings,
      ...getRankDeviceConfig(rankInfo, userSettings, options.hasExplicitThreads),
      signal: this.abortController.signal,
    };
    this.timeBudget = new TimeBudget(userSettings.maxMinutes);
    this.launcher = new DistributedLauncher(this.abortController, 'training/worker-main');
  }

  /**
   * Joins the process group, spawning the other ranks if necessary, and locks the output directory.
   * @throws {@link BuntaiError} `INVALID_OPTION`, `OUTPUT_EXISTS`, `OUTPUT_BUSY` or `FILE_UNWRITABLE`.
   */
  static async open<S extends RunSettings>(
    command: Command,
    userSettings: S,
    options: ContextOptions,
  ): Promise<TrainingContext<S>> {
    const settings = await resolveDevice(userSettings);
    const rankInfo = options.rankInfo ?? getRankInfo(command, settings.processes, settings.device);
    const context = new TrainingContext(command, settings, rankInfo, options);
    try {
      await context.initialize();
      return context;
    } catch (error) {
      await using failedContext = context;
      throw await failedContext.handleFailure(error);
    }
  }

  /** Sends the prepared data to the ranks that this process spawned. */
  broadcastData(data: unknown): void {
    this.launcher.broadcastData(data);
  }

  /**
   * Checks that all ranks have the same fingerprint, and creates the checkpoint manager, from the
   * checkpoint on disk if `settings.resume` is set.
   * @returns The model in `out` if this run has already finished. Otherwise training must follow.
   * @throws {@link BuntaiError} `RUN_MISMATCH`.
   */
  async startOrResume(inputs: FingerprintInputs): Promise<Rewriter | undefined> {
    const { settings, processGroup, timeBudget, abortController, outputDirectory } = this;
    let checkpointConfig: CheckpointConfig | undefined;
    if (this.savesCheckpoints || processGroup.worldSize > 1) {
      const getResolver = memoizeAsync(inputs.createOptionResolver);
      const fingerprint = await this.computeFingerprint(inputs);
      if (processGroup.worldSize > 1) await this.checkRankSettings(fingerprint, getResolver);
      const checkpoint = await processGroup.runOnRankZero(() =>
        outputDirectory?.findResumePoint(fingerprint, getResolver),
      );
      if (checkpoint === 'finished') return this.loadFinishedModel();
      if (checkpoint) {
        reportProgress(settings, { type: 'resume', seconds: checkpoint.elapsedMs / 1000 });
        timeBudget.addElapsed(checkpoint.elapsedMs);
      }
      this.fingerprint = fingerprint;
      if (this.savesCheckpoints) {
        const directory = outputDirectory?.checkpointDirectory;
        checkpointConfig = { fingerprint, directory, resumedCheckpoint: checkpoint };
      }
    }
    this.checkpoints = new CheckpointManager(
      { ...settings, processGroup, timeBudget, abortController },
      checkpointConfig,
    );
    this.isTraining = true;
    return undefined;
  }

  /** Releases `resource` when the context is disposed, unless it is part of the final model. */
  trackResource<T extends Model | NativeResource>(resource: T): T {
    const owner: Model | NativeResource = resource;
    for (const part of 'network' in owner ? getModelResources(owner) : [owner])
      this.resources.add(part);
    return resource;
  }

  /**
   * Saves the model in `out`, if that is set, and transfers its ownership to the returned rewriter.
   * @throws {@link BuntaiError} `NON_FINITE_LOSS`, after saving the best weights before the divergence.
   */
  async finish({ model, history }: TrainedModel): Promise<Rewriter> {
    const { out } = this.settings;
    const hasDiverged = history.divergedAtStep !== undefined;
    if (out !== undefined) {
      // A diverged model has no fingerprint, so that `resume` does not treat its run as finished.
      if (!hasDiverged)
        model = { ...model, training: { ...model.training!, inputs: this.fingerprint } };
      await this.saveFinalModel(model, history, out);
    }
    this.isTraining = false;
    await this.processGroup.barrier();
    if (hasDiverged) throw createDivergenceError(history, out);
    for (const resource of getModelResources(model)) this.resources.delete(resource);
    return Rewriter.fromModel(model);
  }

  /** Saves a checkpoint if training was interrupted, and returns the error that the run must throw. */
  async handleFailure(error: unknown): Promise<unknown> {
    // If this save fails, the previous checkpoint remains valid and `error` is still the one to report.
    if (this.isTraining) await this.checkpoints.save().catch(() => {});
    const cause = this.abortController.getRootCause(error);
    return this.outputDirectory?.addResumeHint(cause) ?? cause;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.abortController.close();
    await releaseResources(...this.resources);
    await this.launcher.close();
    await this.outputDirectory?.checkpointDirectory.close();
  }

  private get savesCheckpoints(): boolean {
    return (this.settings.out ?? this.options.checkpointDirectory) !== undefined;
  }

  private async initialize(): Promise<void> {
    const { command, settings } = this;
    const { hasExplicitThreads, checkpointDirectory } = this.options;
    const request: Omit<WorkerRequest, 'rankInfo'> = {
      command,
      settings: { ...this.userSettings, signal: undefined, onProgress: undefined },
      hasExplicitThreads,
    };
    this.processGroup = await this.launcher.initProcessGroup(this.rankInfo, settings, request);
    if (this.savesCheckpoints && this.processGroup.rank === 0)
      this.outputDirectory = await OutputDirectory.acquire(settings, checkpointDirectory);
  }

  private async computeFingerprint(inputs: FingerprintInputs): Promise<RunFingerprint> {
    const { command, settings } = this;
    const { base } = settings;
    return {
      settings: serializeSettings({ command, ...settings, processes: this.processGroup.worldSize }),
      checksums: {
        ...(await inputs.computeChecksums()),
        ...(base !== undefined && { base: await computeBaseChecksum(base, settings) }),
      },
    };
  }

  private async checkRankSettings(
    { settings, checksums }: RunFingerprint,
    getResolver: () => Promise<OptionResolver>,
  ): Promise<void> {
    // These are not stored, but ranks that differ in them would call different collectives.
    const runtimeSettings = serializeSettings({
      version: await getImplementationId(),
      gpu: this.settings.device !== 'cpu',
      saving: this.settings.out !== undefined,
    });
    const fingerprint = { settings: { ...runtimeSettings, ...settings }, checksums };
    await checkRanksAgree(this.processGroup, fingerprint, getResolver);
  }

  private async loadFinishedModel(): Promise<Rewriter> {
    const { out, device, threads } = this.settings;
    await this.processGroup.barrier();
    if (this.processGroup.rank > 0 && !existsSync(out!)) throw new ModelOnRankZeroError(out!);
    return Rewriter.load(out!, { device, threads, signal: this.userSettings.signal });
  }

  /** Rank 0 saves the model and deletes the checkpoint. If that fails, the other ranks fail too. */
  private async saveFinalModel(model: Model, history: TrainingHistory, out: string): Promise<void> {
    if (!this.outputDirectory) {
      // Pairs with the barrier of rank 0 below but, unlike a barrier, throws if rank 0 has exited.
      await this.processGroup.allReduceSum(0);
      return;
    }
    const { checkpointDirectory } = this.outputDirectory;
    if (history.best) {
      await saveModel(model, {
        directory: out,
        overwrite: this.settings.overwrite,
        // The next run removes the staging files that a killed process leaves there.
        stagingParentDirectory: checkpointDirectory.path,
      });
    }
    await checkpointDirectory.clear();
    await this.processGroup.barrier();
  }
}

function createDivergenceError(
  { best, divergedAtStep }: TrainingHistory,
  out: string | undefined,
): BuntaiError {
  const isSaved = best && out !== undefined;
  const saveStatus = isSaved
    ? `${out} holds the best weights before the divergence, from step ${best.step}`
    : 'Nothing was saved';
  return new BuntaiError(
    'NON_FINITE_LOSS',
    `Training diverged: the loss became non-finite at or before step ${divergedAtStep}. ${saveStatus}. ` +
      'Try a lower `--learning-rate`.',
    { path: isSaved ? out : undefined },
  );
}
