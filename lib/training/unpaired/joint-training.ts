import { addWordNoise } from '../../augment/word-noise';
import { getErrorCode } from '../../core/errors';
import { sum } from '../../core/math';
import { reportProgress } from '../../core/progress';
import { createRandomInt, deriveSeed, toShuffled } from '../../core/random';
import type { Loss } from '../../native/engine-addon';
import { awaitJob } from '../../native/job';
import type { CycleBatch } from '../../native/sequences';
import { splitAtWordBoundaries } from '../../tokenizers/mecab';
import type { TrainSettings } from '../config/options';
import type { JointTrainingConfig } from '../config/presets';
import { getLearningRates } from '../config/schedule';
import {
  type Batch,
  collateBatch,
  encodePairs,
  PROPOSAL_DROPOUT,
  type SupervisedTask,
} from '../data/pair-loader';
import { reverseText, type UnpairedText } from '../data/prepare-text';
import {
  addLosses,
  type DataLoader,
  getLastValidatedStep,
  getMeanLoss,
  hasDiverged,
  type Trainer,
  type TrainingHistory,
} from '../trainer';
import { encodeCycle } from './cycle-batch';

/** The loop state of the reverse model in the joint stage. It is part of the forward model's. */
export interface ReverseTrainerState {
  readonly history: TrainingHistory;
  readonly step: number;
  /** The mean loss of each step since the last validation. */
  readonly stepLosses: readonly number[];
}

/** The loss of a step in which either model diverged. It ends the stage. */
const NON_FINITE_LOSS: Loss = { sum: NaN, tokenCount: 0 };

/**
 * Trains both directions on unpaired text, with early stopping on the forward model's validation
 * loss. Each model ends with the weights of its own lowest validation loss, even after divergence.
 * It does nothing if no technique is enabled or if a supervised stage diverged.
 * @returns The forward model's step at which a loss of either model was non-finite, if any.
 */
export async function trainJointly(
  forward: Trainer<SupervisedTask>,
  reverse: Trainer<SupervisedTask>,
  text: UnpairedText,
  settings: TrainSettings,
): Promise<number | undefined> {
  const { jointTraining } = forward.task.config;
  const { seed, maxSteps = Infinity, techniques = jointTraining.techniques } = settings;
  if (techniques.length === 0 || hasDiverged(forward) || hasDiverged(reverse)) return undefined;
  const config = { ...jointTraining, techniques };
  reportProgress(settings, { type: 'stage', stage: 'together' });

  const forwardSupervisedBest = forward.history.best;
  const reverseSupervisedBest = reverse.history.best;
  for (const trainer of [forward, reverse]) await prepareTrainer(trainer, config);
  const directions = [
    new Direction(forward, text, config, deriveSeed(seed, 'forward')),
    new Direction(reverse, reverseText(text), config, deriveSeed(seed, 'backward')),
  ] as const;
  const stepsPerPass = Math.ceil(
    Math.max(text.source.length, text.target.length) / config.sentencesPerStep,
  );
  const loader = directions[0].createLoader(Math.min(stepsPerPass, config.maxStepsPerEpoch));
  const startStep = getLastValidatedStep(forward.history);
  const maxJointSteps = Math.min(maxSteps, config.maxPasses * stepsPerPass);

  await forward.beginStage(startStep + maxJointSteps, [forward, reverse]);
  let reverseState = forward.state.reverseState ?? {
    history: reverse.history,
    step: getLastValidatedStep(reverse.history),
    stepLosses: [],
  };
  if (!forward.state.isFinished) {
    while (!(await forward.shouldStop())) {
      for (const batch of await forward.getRemainingBatches(loader)) {
        using _deferral = forward.context.checkpoints.deferAbort();
        if (await forward.shouldEndEpoch()) break;
        using _update = forward.beginUpdate();
        const jointStep = forward.state.step - startStep;
        const result = await runJointStep(directions, batch, jointStep, reverseState);
        reverseState = result.reverseState;
        await forward.commitSteps(1, result.loss, { reverseState });
      }
      reverseState = await validateJointEpoch(forward, reverse, reverseState);
    }
    using _update = forward.beginUpdate();
    if (forward.history.best ?? forwardSupervisedBest) await forward.restoreBestWeights();
    if (reverseState.history.best ?? reverseSupervisedBest) await reverse.restoreBestWeights();
    await forward.commit({ isFinished: true });
  }

  const { epochs, best, divergedAtStep } = forward.history;
  forward.history = { epochs, best: best ?? forwardSupervisedBest };
  reverse.history = {
    epochs: reverseState.history.epochs,
    best: reverseState.history.best ?? reverseSupervisedBest,
  };
  return divergedAtStep;
}

/**
 * Accumulates the cycle gradients of both directions, then runs one optimizer step for each model.
 * @param jointStep Counts from 0 at the start of the joint stage.
 * @returns The forward model's loss, which is non-finite if either model diverged.
 */
async function runJointStep(
  [forward, reverse]: readonly [Direction, Direction],
  forwardBatch: Batch,
  jointStep: number,
  reverseState: ReverseTrainerState,
): Promise<{ loss: Loss; reverseState: ReverseTrainerState }> {
  const { signal } = forward.trainer.context.settings;
  const cycleLoss = await forward.accumulateCycleGradients(reverse.trainer, jointStep);
  const reverseCycleLoss = await reverse.accumulateCycleGradients(forward.trainer, jointStep);

  const reverseJob = reverse.trainer.native.step(
    [collateBatch(await reverse.getBatch(jointStep))],
    getLearningRates(reverse.trainer.config, reverseState.step, 1),
  );
  const reverseLoss = getMeanLoss(addLosses(await awaitJob(reverseJob, signal), cycleLoss));

  const forwardJob = forward.trainer.native.step(
    [collateBatch(forwardBatch)],
    getLearningRates(forward.trainer.config, forward.trainer.state.step, 1),
  );
  const isReverseFinite = Number.isFinite(reverseLoss + (reverseCycleLoss?.sum ?? 0));
  return {
    loss: addLosses(
      await awaitJob(forwardJob, signal),
      isReverseFinite ? cycleLoss : NON_FINITE_LOSS,
    ),
    reverseState: {
      history: reverseState.history,
      step: reverseState.step + 1,
      stepLosses: [...reverseState.stepLosses, reverseLoss],
    },
  };
}

/** Validates both models and commits the epoch. A non-finite loss of either model ends the stage. */
async function validateJointEpoch(
  forward: Trainer,
  reverse: Trainer,
  previousState: ReverseTrainerState,
): Promise<ReverseTrainerState> {
  const history = await forward.validateEpoch();
  if (!history) {
    forward.markDiverged();
    return previousState;
  }
  const { step, stepLosses } = previousState;
  const trainLoss = sum(stepLosses) / stepLosses.length;
  const reverseHistory = await reverse.validateEpoch(previousState.history, step, trainLoss);
  const reverseState = { history: reverseHistory ?? previousState.history, step, stepLosses: [] };
  const divergedAtStep = reverseHistory ? undefined : forward.state.step;
  await forward.commitEpoch({ history: { ...history, divergedAtStep }, reverseState });
  return reverseState;
}

/** Switches a trainer from its supervised stage to the joint stage. */
async function prepareTrainer(trainer: Trainer, config: JointTrainingConfig): Promise<void> {
  if (config.resetsOptimizer) await trainer.resetOptimizer();
  else {
    // The supervised weights are the result only if the stage diverges before its first validation.
    await trainer.saveBestWeights();
    trainer.history = { ...trainer.history, best: undefined };
  }
  const learningRate = trainer.config.learningRate * config.learningRateScale;
  trainer.config = { ...trainer.config, learningRate, stepsPerJob: 1 };
}

/** One model with its data for the joint stage. `text.source` is in the style of the model's input. */
class Direction {
  private readonly sampleCycleSentences: BatchSampler<string>;
  private readonly sampleDenoisingSentences: BatchSampler<string>;
  private readonly samplePairs: BatchSampler<Batch[number]>;

  constructor(
    readonly trainer: Trainer<SupervisedTask>,
    text: UnpairedText,
    private readonly config: JointTrainingConfig,
    private readonly seed: number,
  ) {
    const { sentencesPerStep, pairsPerStep, techniques } = config;
    const denoisingBatchSize = techniques.includes('denoising') ? sentencesPerStep / 2 : 0;
    this.sampleCycleSentences = createBatchSampler(
      text.source,
      sentencesPerStep,
      deriveSeed(seed, 'reads'),
    );
    this.sampleDenoisingSentences = createBatchSampler(
      text.target,
      denoisingBatchSize,
      deriveSeed(seed, 'writes'),
    );
    this.samplePairs = createBatchSampler(
      trainer.task.examples,
      pairsPerStep,
      deriveSeed(seed, 'pairs'),
    );
  }

  /** Groups the batches of {@link getBatch} into the epochs that follow the supervised ones. */
  createLoader(stepsPerEpoch: number): DataLoader {
    const supervisedEpochCount = this.trainer.history.epochs.length;
    return {
      getEpochBatches: async (epoch) => {
        const firstStep = (epoch - 1 - supervisedEpochCount) * stepsPerEpoch;
        const batches: Batch[] = [];
        while (batches.length < stepsPerEpoch)
          batches.push(await this.getBatch(firstStep + batches.length));
        return batches;
      },
    };
  }

  /** Supervised pairs, followed by denoising pairs (noised sentence to original sentence). */
  async getBatch(jointStep: number): Promise<Batch> {
    const { model, context } = this.trainer;
    const { signal } = context.settings;
    const targets = this.sampleDenoisingSentences(jointStep);
    const randomInt = createRandomInt(deriveSeed(this.seed, `noise ${jointStep}`));
    const sources =
      targets.length > 0
        ? addWordNoise(await splitAtWordBoundaries(targets, signal), randomInt)
        : [];
    const denoisingPairs = sources.map((source, row) => ({ source, target: targets[row]! }));
    const denoisingExamples = await encodePairs(
      model.tokenizer,
      denoisingPairs,
      signal,
      PROPOSAL_DROPOUT,
    );
    return [...this.samplePairs(jointStep), ...denoisingExamples];
  }

  /**
   * Rewrites unpaired sentences with the current weights, and back-propagates the loss with which
   * `reconstructor` restores them. The next optimizer step of each model applies the gradients.
   */
  async accumulateCycleGradients(
    reconstructor: Trainer,
    jointStep: number,
  ): Promise<Loss | undefined> {
    const { trainer, config } = this;
    const { processGroup, settings } = trainer.context;
    const { signal } = settings;
    const sentences = this.sampleCycleSentences(jointStep);
    if (sentences.length === 0 || config.techniques.every((name) => name === 'denoising'))
      return undefined;
    const localShard = processGroup.getLocalShard(sentences);
    let cycleBatch: CycleBatch | undefined;
    let hasNonFiniteLogits = false;
    try {
      if (localShard.length > 0)
        cycleBatch = await encodeCycle(trainer.model, reconstructor.model, localShard, signal);
    } catch (error) {
      // Decoding reports non-finite logits as CORRUPT_MODEL. Here the previous step produced them.
      if (getErrorCode(error) !== 'CORRUPT_MODEL') throw error;
      hasNonFiniteLogits = true;
    }
    const localTokenCount = cycleBatch ? cycleBatch.backward.targets.offsets.at(-1)! : 0;
    // Each rank decodes its own shard, and all must end the stage at the same step.
    const [tokenCount = 0, divergedRankCount] = await processGroup.allReduceSum(
      localTokenCount,
      Number(hasNonFiniteLogits),
    );
    if (divergedRankCount !== 0) return NON_FINITE_LOSS;
    const options = {
      weight: config.cycleLossWeight * (localTokenCount / tokenCount),
      forwardGradientScale: config.techniques.includes('cycle') ? config.forwardGradientScale : 0,
    };
    const localLoss =
      cycleBatch &&
      (await awaitJob(
        trainer.native.accumulateCycleGradients(reconstructor.native, cycleBatch, options),
        signal,
      ));
    const [lossSum] = await processGroup.allReduceSum(localLoss ? localLoss.sum : 0);
    return { sum: lossSum!, tokenCount };
  }
}

/** Maps a step, counted from 0, to its batch. */
type BatchSampler<T> = (step: number) => T[];

/** Cycles through `items`, reshuffled for each pass. Without items, every batch is empty. */
function createBatchSampler<T>(
  items: readonly T[],
  batchSize: number,
  seed: number,
): BatchSampler<T> {
  const stepsPerPass = Math.ceil(items.length / batchSize);
  let shuffled = { pass: -1, items };
  return (step) => {
    if (items.length === 0 || batchSize === 0) return [];
    const pass = Math.floor(step / stepsPerPass);
    if (pass !== shuffled.pass)
      shuffled = { pass, items: toShuffled(items, deriveSeed(seed, `pass ${pass}`)) };
    const start = (step % stepsPerPass) * batchSize;
    return shuffled.items.slice(start, start + batchSize);
  };
}
