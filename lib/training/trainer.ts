import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { iterateChunks } from '../core/iteration';
import { sum } from '../core/math';
import { reportProgress, throwIfAborted } from '../core/progress';
import { buildSafetensorsHeader, listSafetensors } from '../huggingface/checkpoint/safetensors';
import { countElements } from '../huggingface/checkpoint/tensor-layout';
import { ELEMENT_BYTES } from '../huggingface/checkpoint/types';
import { writeWeights } from '../model/save';
import { type EpochRecord, type Model, releaseResources } from '../model/types';
import type { Loss, NativeTrainer, StoredTensor, TensorShape } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import { checkRanksAgree, serializeSettings } from './checkpoint/fingerprint';
import type { ModelEntry } from './checkpoint/manager';
import { applyOverrides, type TrainingConfig } from './config/options';
import { getLearningRates } from './config/schedule';
import type { TrainingContext } from './context';
import { type Batch, collateBatch } from './data/pair-loader';
import type { SamplerState } from './data/text-loader';
import type { StageCache } from './hooks';
import type { ReverseTrainerState } from './unpaired/joint-training';

/** A source of training batches. An epoch is the sequence of steps between two validations. */
export interface DataLoader {
  /** At least one batch. `epoch` counts from 1, and batches beyond `remainingSteps` are ignored. */
  getEpochBatches(epoch: number, remainingSteps: number): Promise<readonly Batch[]>;
  /** Only a loader whose batches are not a function of `epoch` has state to checkpoint. */
  samplerState?: SamplerState;
}

/** The data and the hyperparameters that one model is trained with. */
export interface TrainingTask {
  /** Saved as `training.preset` in model.json. */
  readonly presetName: string;
  readonly config: TrainingConfig;
  readonly loader: DataLoader;
  readonly validBatches: readonly Batch[];
  readonly maxSteps: number;
  /** Absent for streamed text. */
  readonly trainPairCount?: number;
  readonly stageCache?: StageCache;
}

/** The validated epochs of one model, across all of its stages. */
export interface TrainingHistory {
  readonly epochs: readonly EpochRecord[];
  /** The epoch with the lowest validation loss. Absent if the first epoch diverged. */
  readonly best: EpochRecord | undefined;
  /** The step at which a non-finite loss was detected. */
  readonly divergedAtStep?: number;
}

/** The state of a stage between two native jobs. With the tensors, it is sufficient to resume. */
export interface LoopState {
  readonly history: TrainingHistory;
  /** The optimizer steps since the start of the model's first stage. */
  readonly step: number;
  /** Accumulated since the last validation. */
  readonly epochLoss: Loss;
  /** In the elapsed time of the run's `TimeBudget`. */
  readonly deadlineMs: number;
  readonly samplerState?: SamplerState;
  /** Only in the joint stage. */
  readonly reverseState?: ReverseTrainerState;
  /** True once the stage has ended and the best weights are restored. */
  readonly isFinished?: boolean;
}

/** A model whose `training` record is set, with its history. */
export interface TrainedModel {
  readonly model: Model;
  readonly history: TrainingHistory;
}

const ZERO_LOSS: Loss = { sum: 0, tokenCount: 0 };

/**
 * One model with its optimizer. {@link runStage} trains it on its task. The methods under "Loop
 * primitives" are public because `trainJointly` builds its loop over two trainers from them.
 */
export class Trainer<Task extends TrainingTask = TrainingTask> {
  /** The task's config with the user's overrides. The joint stage replaces it. */
  config: TrainingConfig;
  /** Owns the optimizer state and the best weights. */
  native!: NativeTrainer;
  /** The state of the current stage or, between stages, of the previous one. */
  state: LoopState = createLoopState({ epochs: [], best: undefined }, Infinity);

  private readonly checkpointEntry: ModelEntry;
  /** Set by {@link beginStage}. `entries` are those of all the models that the stage updates. */
  private stage!: { maxSteps: number; previousEpochCount: number; entries: readonly ModelEntry[] };
  /** The validation loss of `settings.base` before the first step. */
  private initialLoss: number | undefined;
  private isOptimizerReleased = false;

  private constructor(
    readonly context: TrainingContext,
    readonly model: Model,
    readonly task: Task,
    private readonly precision: 'fp32' | 'bf16',
  ) {
    this.config = applyOverrides(task.config, context.settings);
    this.checkpointEntry = context.checkpoints.registerModel({
      getByteSize: async () => ELEMENT_BYTES.F32 * countTotalElements(await this.getStateShapes()),
      writeTensors: (path) => this.writeTensors(path),
    });
  }

  /**
   * Reports the `start` event and creates the optimizer.
   * @throws {@link BuntaiError} `RUN_MISMATCH` or `FILE_UNWRITABLE`.
   */
  static async create<Task extends TrainingTask>(
    context: TrainingContext,
    model: Model,
    task: Task,
  ): Promise<Trainer<Task>> {
    const { settings, processGroup, checkpoints } = context;
    const { network } = model;
    const precision =
      settings.precision ??
      (task.config.prefersBf16 && (await awaitJob(network.supportsBf16())) ? 'bf16' : 'fp32');
    const parameters = countTotalElements(await awaitJob(network.getWeightShapes()));
    const validPairs = task.validBatches.flat().length;
    // Gloo aborts the process if the tensor sizes of a collective differ between ranks.
    const sizes = serializeSettings({ parameters, validPairs });
    await checkRanksAgree(processGroup, { settings: sizes, checksums: {} });
    const backend = processGroup.native && (await awaitJob(processGroup.native.getBackendName()));
    reportProgress(settings, {
      type: 'start',
      trainPairs: task.trainPairCount,
      validPairs,
      parameters,
      device: settings.device,
      precision,
      ...(backend && { ranks: { size: processGroup.worldSize, backend } }),
    });

    const trainer = new Trainer(context, model, task, precision);
    await trainer.createNativeTrainer();
    // The first validation adds a copy of the best weights to the state.
    await checkpoints.checkDiskSpace(trainer.checkpointEntry, ELEMENT_BYTES.F32 * parameters);
    if (settings.base !== undefined) trainer.initialLoss = await trainer.validate();
    return trainer;
  }

  get history(): TrainingHistory {
    return this.state.history;
  }

  set history(history: TrainingHistory) {
    this.state = { ...this.state, history };
  }

  /**
   * Trains on the task until {@link shouldStop}, and restores the best weights. A resumed run
   * continues from its checkpoint.
   */
  async runStage({ useCache = true } = {}): Promise<void> {
    const { maxSteps, stageCache } = this.task;
    if (useCache && stageCache && !this.checkpointEntry.resumedStages[0]?.isFinished)
      return this.runCachedStage(stageCache);

    await this.beginStage(maxSteps);
    if (this.state.isFinished) return;
    while (!(await this.shouldStop())) {
      await this.runEpoch();
      const history = await this.validateEpoch();
      if (history) await this.commitEpoch({ history });
      else this.markDiverged();
    }
    using _update = this.beginUpdate();
    if (this.history.best) await this.restoreBestWeights();
    await this.commit({ isFinished: true });
  }

  /** Runs the remaining steps of the current epoch, `config.stepsPerJob` in each native job. */
  private async runEpoch(): Promise<void> {
    const epochBatches = await this.getRemainingBatches(this.task.loader);
    for (const batches of iterateChunks(epochBatches, this.config.stepsPerJob)) {
      using _deferral = this.context.checkpoints.deferAbort();
      if (await this.shouldEndEpoch()) break;
      using _update = this.beginUpdate();
      const learningRates = getLearningRates(this.config, this.state.step, batches.length);
      const job = this.native.step(batches.map(collateBatch), learningRates);
      await this.commitSteps(batches.length, await awaitJob(job, this.signal));
    }
  }

  /** Returns the mean loss per token on the validation batches. */
  private async validate(): Promise<number> {
    let totalLoss = ZERO_LOSS;
    for (const batches of iterateChunks(this.task.validBatches, this.config.stepsPerJob)) {
      const job = this.native.validate(batches.map(collateBatch));
      totalLoss = addLosses(totalLoss, await awaitJob(job, this.signal));
    }
    return getMeanLoss(totalLoss);
  }

  /** Returns the model with its training record. */
  getResult(): TrainedModel {
    const { base, seed } = this.context.settings;
    const { initialLoss, precision, task } = this;
    const { epochs, divergedAtStep } = this.history;
    // A diverged run has a best epoch only if that epoch improved on the base model.
    const hasUsableWeights =
      divergedAtStep === undefined ||
      (this.history.best?.validLoss ?? Infinity) < (initialLoss ?? Infinity);
    const best = hasUsableWeights ? this.history.best : undefined;
    const training = {
      preset: task.presetName,
      // Models are distributed, so the record must not disclose the local path of `base`.
      base: base !== undefined && existsSync(base) ? basename(resolve(base)) : base,
      seed,
      precision,
      trainPairs: task.trainPairCount,
      validPairs: task.validBatches.flat().length,
      startLoss: Number.isFinite(initialLoss) ? initialLoss : undefined,
      bestEpoch: best?.epoch ?? 0,
      history: epochs,
    };
    return { model: { ...this.model, training }, history: { epochs, best, divergedAtStep } };
  }

  /** Frees the optimizer state and the trainer's copies of the weights. */
  async releaseOptimizer(): Promise<void> {
    this.isOptimizerReleased = true;
    await releaseResources(this.native);
  }

  /** Replaces the optimizer with a new one, and saves the current weights as the best weights. */
  async resetOptimizer(): Promise<void> {
    await this.releaseOptimizer();
    await this.createNativeTrainer();
    this.isOptimizerReleased = false;
    await this.saveBestWeights();
  }

  saveBestWeights(): Promise<void> {
    return awaitJob(this.native.saveBestWeights(), this.signal);
  }

  restoreBestWeights(): Promise<void> {
    return awaitJob(this.native.restoreBestWeights(), this.signal);
  }

  // Loop primitives

  /**
   * Initializes `state` for the model's next stage, from the checkpoint if that contains the stage.
   * @param maxSteps Includes the steps of the previous stages.
   * @param trainers All the trainers whose tensors the stage updates.
   */
  async beginStage(maxSteps: number, trainers: readonly Trainer[] = [this]): Promise<void> {
    const { checkpoints, timeBudget } = this.context;
    const { stages, resumedStages } = this.checkpointEntry;
    const entries = trainers.map(({ checkpointEntry: entry }) => entry);
    this.stage = { maxSteps, previousEpochCount: this.history.epochs.length, entries };
    this.state = createLoopState(this.history, timeBudget.allocateStageDeadline());
    const resumedState = resumedStages[stages.length];
    if (!resumedState) return;
    for (const trainer of trainers)
      await trainer.loadTensors(await checkpoints.listTensors(trainer.checkpointEntry));
    this.task.loader.samplerState = resumedState.samplerState;
    stages.push(resumedState);
    this.state = resumedState;
  }

  /** True after divergence, at `maxSteps`, on early stopping, or past the stage's deadline. */
  async shouldStop(): Promise<boolean> {
    const { maxSteps, previousEpochCount } = this.stage;
    const { epochs, best, divergedAtStep } = this.history;
    const lastValidatedStep = getLastValidatedStep(this.history);
    if (divergedAtStep !== undefined || lastValidatedStep >= maxSteps) return true;
    const epochsWithoutImprovement = epochs.length - Math.max(best?.epoch ?? 0, previousEpochCount);
    if (epochsWithoutImprovement >= this.config.maxEpochsWithoutImprovement) return true;
    // The deadline skips neither a stage's first epoch nor the validation of a resumed, partial epoch.
    const isBetweenEpochs =
      epochs.length > previousEpochCount && this.state.step === lastValidatedStep;
    return isBetweenEpochs && this.isPastDeadline();
  }

  /** The batches of the current epoch from `state.step` up to `maxSteps`. */
  async getRemainingBatches(loader: DataLoader): Promise<readonly Batch[]> {
    const epochStartStep = getLastValidatedStep(this.history);
    const remainingSteps = this.stage.maxSteps - epochStartStep;
    const batches = await loader.getEpochBatches(this.history.epochs.length + 1, remainingSteps);
    return batches.slice(this.state.step - epochStartStep, remainingSteps);
  }

  /**
   * True if the loss is non-finite, or if the deadline has passed and the epoch has at least one step.
   * Defer aborts from before this collective until the commit, so that all ranks complete the same job.
   */
  async shouldEndEpoch(): Promise<boolean> {
    if (!Number.isFinite(this.state.epochLoss.sum)) return true;
    throwIfAborted(this.signal);
    return (await this.isPastDeadline()) && this.state.step > getLastValidatedStep(this.history);
  }

  /**
   * Validates the weights, and saves them if they are the best so far. It is idempotent, so an abort
   * before {@link commitEpoch} leaves the state resumable.
   * @returns `history` with the epoch appended, or `undefined` if either loss is non-finite.
   */
  async validateEpoch(
    { epochs, best } = this.history,
    step = this.state.step,
    trainLoss = getMeanLoss(this.state.epochLoss),
  ): Promise<TrainingHistory | undefined> {
    const validLoss = Number.isFinite(trainLoss) ? await this.validate() : NaN;
    if (!Number.isFinite(validLoss)) return undefined;
    const record = { epoch: epochs.length + 1, step, trainLoss, validLoss };
    const isBest = validLoss < (best?.validLoss ?? Infinity);
    if (isBest) await this.saveBestWeights();
    return { epochs: [...epochs, record], best: isBest ? record : best };
  }

  /** Makes {@link shouldStop} end the stage. */
  markDiverged(): void {
    this.history = { ...this.history, divergedAtStep: this.state.step };
  }

  /** Call before modifying the tensors, and {@link commit} before disposing of the result. */
  beginUpdate(): Disposable {
    return this.context.checkpoints.beginUpdate(this.stage.entries);
  }

  /** Applies `changes` to `state`, and makes the result the state that a checkpoint saves. */
  async commit(changes: Partial<LoopState>): Promise<void> {
    this.state = { ...this.state, ...changes, samplerState: this.task.loader.samplerState };
    await this.context.checkpoints.commit(this.checkpointEntry, this.state);
  }

  /** Commits one job of `stepCount` optimizer steps, and reports the `step` event. */
  async commitSteps(stepCount: number, jobLoss: Loss, changes?: Partial<LoopState>): Promise<void> {
    const step = this.state.step + stepCount;
    await this.commit({ ...changes, step, epochLoss: addLosses(this.state.epochLoss, jobLoss) });
    const loss = getMeanLoss(jobLoss);
    if (!Number.isFinite(loss)) return;
    const epoch = this.history.epochs.length + 1;
    const { maxSteps } = this.stage;
    reportProgress(this.context.settings, { type: 'step', epoch, step, maxSteps, loss });
  }

  /** Commits the result of {@link validateEpoch}, and reports the `epoch` event. */
  async commitEpoch(changes: Pick<LoopState, 'history' | 'reverseState'>): Promise<void> {
    using _update = this.beginUpdate();
    await this.commit({ ...changes, epochLoss: ZERO_LOSS });
    const record = this.history.epochs.at(-1)!;
    const best = this.history.best!.epoch === record.epoch;
    reportProgress(this.context.settings, { type: 'epoch', ...record, best });
  }

  private get signal(): AbortSignal | undefined {
    return this.context.settings.signal;
  }

  /** A collective: the clocks differ between ranks, so it is true in all if it is true in any. */
  private async isPastDeadline(): Promise<boolean> {
    const { processGroup, timeBudget } = this.context;
    const isLocallyPast = timeBudget.getElapsedMs() > this.state.deadlineMs;
    const [expiredRankCount] = await processGroup.allReduceSum(Number(isLocallyPast));
    return expiredRankCount! > 0;
  }

  /** Loads the finished stage from `stageCache` or, on a cache miss, runs it and stores it there. */
  private async runCachedStage(stageCache: StageCache): Promise<void> {
    const cachedStage = await stageCache(async () => {
      await this.runStage({ useCache: false });
      return { history: this.history, write: this.checkpointEntry.writeTensors };
    });
    if (!cachedStage) return;
    using _update = this.context.checkpoints.beginUpdate([this.checkpointEntry]);
    await this.loadTensors(await listSafetensors(cachedStage.path));
    const { history } = cachedStage;
    await this.commit({ ...createLoopState(history, Infinity), history, isFinished: true });
  }

  private async createNativeTrainer(): Promise<void> {
    const { context, signal } = this;
    const { seed } = context.settings;
    const options = { ...this.config.trainerOptions, seed, useBf16: this.precision === 'bf16' };
    const native = context.trackResource(
      await awaitJob(this.model.network.createTrainer(options), signal),
    );
    const processGroup = context.processGroup.native;
    if (processGroup) await awaitJob(native.setProcessGroup(processGroup), signal);
    this.native = native;
  }

  /** The frozen weights equal those of `base` until the first stage ends and merges the LoRA adapters. */
  private get savesFrozenWeights(): boolean {
    return this.checkpointEntry.stages[0]?.isFinished === true;
  }

  private getStateShapes(): Promise<TensorShape[]> {
    if (this.isOptimizerReleased) return awaitJob(this.model.network.getWeightShapes());
    return awaitJob(this.native.getStateShapes(this.savesFrozenWeights));
  }

  private async writeTensors(path: string): Promise<void> {
    if (this.isOptimizerReleased) return writeWeights(path, this.model.network);
    await writeFile(path, buildSafetensorsHeader(await this.getStateShapes()));
    await awaitJob(this.native.appendState(path, this.savesFrozenWeights));
  }

  private loadTensors(tensors: readonly StoredTensor[]): Promise<void> {
    return awaitJob(this.native.loadState(tensors), this.signal);
  }
}

/** The step of the last epoch in `history`, or 0. */
export function getLastValidatedStep({ epochs }: TrainingHistory): number {
  return epochs.at(-1)?.step ?? 0;
}

/** Whether a trainer's or a trained model's loss became non-finite. */
export function hasDiverged({ history }: Pick<TrainedModel, 'history'>): boolean {
  return history.divergedAtStep !== undefined;
}

/** Adds the sums and the token counts. */
export function addLosses(left: Loss, right = ZERO_LOSS): Loss {
  return { sum: left.sum + right.sum, tokenCount: left.tokenCount + right.tokenCount };
}

/** The loss per token, or `sum` if there are no tokens. */
export function getMeanLoss({ sum, tokenCount }: Loss): number {
  return sum / Math.max(1, tokenCount);
}

/**
 * For benchmarks: one optimizer step for each batch, without validation or checkpoints.
 * @returns The mean loss per token.
 */
export async function runSteps(
  { trainer, config }: { readonly trainer: NativeTrainer; readonly config: TrainingConfig },
  batches: readonly Batch[],
  completedSteps: number,
): Promise<number> {
  let totalLoss = ZERO_LOSS;
  for (const jobBatches of iterateChunks(batches, config.stepsPerJob)) {
    const learningRates = getLearningRates(config, completedSteps, jobBatches.length);
    const job = trainer.step(jobBatches.map(collateBatch), learningRates);
    totalLoss = addLosses(totalLoss, await awaitJob(job));
    completedSteps += jobBatches.length;
  }
  return getMeanLoss(totalLoss);
}

function createLoopState({ epochs, best }: TrainingHistory, deadlineMs: number): LoopState {
  const history = { epochs, best };
  return { history, step: getLastValidatedStep(history), epochLoss: ZERO_LOSS, deadlineMs };
}

function countTotalElements(tensors: readonly TensorShape[]): number {
  return sum(tensors.map(({ shape }) => countElements(shape)));
}
