import { reportProgress } from '../core/progress';
import { deriveSeed, toShuffled } from '../core/random';
import { type Pair, reversePair } from '../data/pair';
import { score } from '../metrics/score';
import { isEditModel } from '../model/types';
import { awaitJob } from '../native/job';
import type { SerializedVocabulary } from '../native/text-addon';
import type { TrainSettings } from './config/options';
import { getDefaultPreset, type Preset, PRESETS } from './config/presets';
import { getFineTuningConfig, getLoraRank } from './config/t5-presets';
import type { TrainingContext } from './context';
import { createSupervisedTask, type SupervisedTask } from './data/pair-loader';
import type { PairSplits } from './data/prepare-pairs';
import { reverseText, type UnpairedText } from './data/prepare-text';
import type { TrainingHooks } from './hooks';
import { createModel, finalizeProposer, loadBaseModel } from './model-factory';
import {
  addValidationScores,
  calibrateEditModel,
  computeSelectionScore,
  estimateStandardError,
} from './model-scoring';
import { hasDiverged, type TrainedModel, Trainer } from './trainer';
import { trainJointly } from './unpaired/joint-training';

/** The prepared data of a `train` call. */
export interface TrainingDataset extends PairSplits {
  readonly text?: UnpairedText;
}

interface CandidateModel extends TrainedModel {
  readonly selectionScore: number;
}

type Context = TrainingContext<TrainSettings>;

// If copying the source scores a lower chrF than this, `free` is trained as a second candidate.
// At a chrF of 19 the edit model still wins by a wide margin.
const MIN_COPY_CHRF = 15;
const COPY_SAMPLE_SIZE = 1000;

/** Trains the models that the settings and the data require, and returns the best one. */
export async function selectModel(
  context: Context,
  dataset: TrainingDataset,
  hooks: TrainingHooks = {},
): Promise<TrainedModel> {
  const { settings } = context;
  const selected =
    settings.base !== undefined || settings.preset === 'yasuno'
      ? await trainSingleModel(context, dataset, hooks)
      : await trainCandidates(context, dataset, hooks);
  // `finalizeProposer` learns from the held-out pairs, so the scores must be computed first.
  const model = hasDiverged(selected)
    ? selected.model
    : await addValidationScores(context, selected.model, dataset.valid);
  await finalizeProposer(model, dataset.heldOut, settings);
  if (model.reverse)
    await finalizeProposer(model.reverse, dataset.heldOut.map(reversePair), settings);
  return { model, history: selected.history };
}

/** Trains one model through all stages. Unpaired text does not affect its supervised stage. */
async function trainSingleModel(
  context: Context,
  dataset: TrainingDataset,
  hooks: TrainingHooks,
): Promise<TrainedModel> {
  const { settings, timeBudget } = context;
  const { text } = dataset;
  const preset = PRESETS[settings.preset ?? 'default'];
  timeBudget.remainingStageCount = text ? 3 : 1;

  const forward = await createTrainer(context, dataset, preset, hooks);
  await forward.runStage();
  if (!text || hasDiverged(forward)) return forward.getResult();
  const supervisedEpochCount = forward.history.epochs.length;

  const reverse = await createReverseTrainer(context, dataset, preset, hooks, forward);
  await reverse.runStage();
  const jointDivergedAtStep = await trainJointly(forward, reverse, text, settings);
  const isUnpairedTextUsed = (forward.history.best?.epoch ?? 0) > supervisedEpochCount;
  return attachReverseModel(forward.getResult(), reverse.getResult(), {
    text,
    isUnpairedTextUsed,
    jointDivergedAtStep,
  });
}

/**
 * Trains up to three candidates and selects one on the validation pairs: each preset on the pairs
 * alone, then the best preset again with the unpaired text.
 */
async function trainCandidates(
  context: Context,
  dataset: TrainingDataset,
  hooks: TrainingHooks,
): Promise<TrainedModel> {
  const { settings, timeBudget } = context;
  const { text, valid } = dataset;
  const pairDataset = { ...dataset, text: undefined };
  const [firstPreset, challengerPreset] = await listCandidatePresets(dataset, settings);
  const { techniques = firstPreset.jointTraining.techniques } = settings;
  const textStageCount = techniques.length > 0 ? 3 : 2;
  timeBudget.remainingStageCount = (challengerPreset ? 2 : 1) + (text ? textStageCount : 0);

  const trainer = await createTrainer(context, pairDataset, firstPreset, hooks);
  await trainer.runStage();
  let [best, bestPreset] = [await evaluateCandidate(trainer, valid), firstPreset];
  if (hasDiverged(best)) return best;

  if (challengerPreset) {
    reportProgress(settings, { type: 'stage', stage: 'free generation' });
    const challengerTrainer = await createTrainer(context, pairDataset, challengerPreset, hooks);
    await challengerTrainer.runStage();
    const challenger = await evaluateCandidate(challengerTrainer, valid);
    if (challenger.selectionScore > best.selectionScore)
      [best, bestPreset] = [challenger, challengerPreset];
  }
  if (!text) return best;

  reportProgress(settings, { type: 'stage', stage: 'with text' });
  const forward = await createTrainer(context, dataset, bestPreset, hooks);
  await forward.runStage();
  const reverse = await createReverseTrainer(context, dataset, bestPreset, hooks, forward);
  await reverse.runStage();
  const jointDivergedAtStep = await trainJointly(forward, reverse, text, settings);
  const reverseModel = await evaluateCandidate(reverse, valid.map(reversePair));
  const textCandidate = await evaluateCandidate(forward, valid);

  // Selection scores are noisy on a small validation set. The validation loss has less variance and
  // decreases if `text.target` matches the target style, so it decides within one standard error.
  // Source-style text alone also decreases it, but without improving the rewrites.
  const isFavoredByLoss = text.target.length > 0 && getBestLoss(textCandidate) < getBestLoss(best);
  const margin = (isFavoredByLoss ? 1 : -1) * estimateStandardError(valid.length);
  const isUnpairedTextUsed = textCandidate.selectionScore + margin > best.selectionScore;
  return attachReverseModel(isUnpairedTextUsed ? textCandidate : best, reverseModel, {
    text,
    isUnpairedTextUsed,
    jointDivergedAtStep,
  });
}

/** The presets that a run without `base` trains. */
export async function listCandidatePresets(
  { train }: TrainingDataset,
  { preset = 'default', seed, signal }: TrainSettings,
): Promise<[first: Preset] | [first: Preset, challenger: Preset]> {
  if (preset !== 'default') return [PRESETS[preset]];
  const sample = toShuffled(train, deriveSeed(seed, 'copying')).slice(0, COPY_SAMPLE_SIZE);
  const sources = sample.map(({ source }) => source);
  const targets = sample.map(({ target }) => target);
  const { chrf } = await score(sources, targets, { tokenizer: 'none', signal });
  const editPreset = getDefaultPreset(train.length);
  return chrf < MIN_COPY_CHRF ? [editPreset, PRESETS.free] : [editPreset];
}

/** Creates a trainer for the pairs of `dataset`, with a new model or a copy of `settings.base`. */
async function createTrainer(
  context: Context,
  dataset: TrainingDataset,
  preset: Preset,
  hooks: TrainingHooks,
  vocabulary?: SerializedVocabulary,
): Promise<Trainer<SupervisedTask>> {
  const { settings, processGroup } = context;
  const { base } = settings;
  const text = base === undefined && preset.extendsVocabularyWithText ? dataset.text : undefined;
  const corpus = { pairs: dataset.train, text, vocabulary };
  const model = context.trackResource(
    base === undefined
      ? await createModel(preset.architecture, corpus, settings)
      : await loadBaseModel(base, dataset.train, settings),
  );
  const config =
    base === undefined ? preset : getFineTuningConfig(model.architecture, getLoraRank(settings));
  const task = await createSupervisedTask(model, config, dataset, settings, processGroup.worldSize);
  if (hooks.skipSupervisedStage) return Trainer.create(context, model, { ...task, maxSteps: 0 });
  const stageCache = hooks.getStageCache?.({ corpus, valid: dataset.valid, config });
  return Trainer.create<SupervisedTask>(context, model, { ...task, stageCache });
}

/** Reports the `reverse` stage, and creates a trainer for the target-to-source direction. */
async function createReverseTrainer(
  context: Context,
  dataset: TrainingDataset,
  preset: Preset,
  hooks: TrainingHooks,
  { model }: Trainer,
): Promise<Trainer<SupervisedTask>> {
  reportProgress(context.settings, { type: 'stage', stage: 'reverse' });
  // The cycle feeds the output ids of one model to the other, so they must share a vocabulary.
  const vocabulary =
    'serializeVocabulary' in model.tokenizer && !isEditModel(model)
      ? await awaitJob(model.tokenizer.serializeVocabulary())
      : undefined;
  return createTrainer(context, reverseDataset(dataset), preset, hooks, vocabulary);
}

/** Releases the optimizer, calibrates an edit model, and computes the selection score on `validPairs`. */
async function evaluateCandidate(
  trainer: Trainer,
  validPairs: readonly Pair[],
): Promise<CandidateModel> {
  const { context } = trainer;
  await trainer.releaseOptimizer();
  const result = trainer.getResult();
  if (hasDiverged(result)) return { ...result, selectionScore: -Infinity };
  const model = isEditModel(result.model)
    ? await calibrateEditModel(context, result.model, validPairs)
    : result.model;
  return {
    ...result,
    model,
    selectionScore: await computeSelectionScore(context, model, validPairs),
  };
}

interface UnpairedResult {
  readonly text: UnpairedText;
  /** Whether the forward model's weights come from training with `text`. */
  readonly isUnpairedTextUsed: boolean;
  /** After this divergence both models have their best weights. */
  readonly jointDivergedAtStep: number | undefined;
}

/**
 * Combines both directions into one model. A reverse model whose supervised stage diverged is
 * omitted. Any divergence is recorded in the history, and fails the run after the model is saved.
 */
function attachReverseModel(
  { model, history }: TrainedModel,
  reverse: TrainedModel,
  { text, isUnpairedTextUsed, jointDivergedAtStep }: UnpairedResult,
): TrainedModel {
  const unpaired = {
    sourceSentences: text.source.length,
    targetSentences: text.target.length,
    used: isUnpairedTextUsed,
  };
  const divergedAtStep =
    history.divergedAtStep ?? reverse.history.divergedAtStep ?? jointDivergedAtStep;
  return {
    model: {
      ...model,
      reverse: hasDiverged(reverse) ? undefined : reverse.model,
      training: { ...model.training!, unpaired },
    },
    history: { ...history, divergedAtStep },
  };
}

function getBestLoss({ history }: TrainedModel): number {
  return history.best?.validLoss ?? Infinity;
}

function reverseDataset({ train, valid, heldOut, text }: TrainingDataset): TrainingDataset {
  return {
    train: train.map(reversePair),
    valid: valid.map(reversePair),
    heldOut: heldOut.map(reversePair),
    text: text && reverseText(text),
  };
}
