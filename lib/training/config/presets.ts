import type { WordArchitecture } from '../../native/engine-addon';
import type { TrainingConfig, Technique } from './options';

/** The hyperparameters of the joint stage, which trains both directions on unpaired text. */
export interface JointTrainingConfig {
  readonly techniques: readonly Technique[];
  /** The unpaired sentences and the supervised pairs in one step of each direction. */
  readonly sentencesPerStep: number;
  readonly pairsPerStep: number;
  /** The weight of the reconstruction loss. The supervised loss has weight 1. */
  readonly cycleLossWeight: number;
  /** With `'cycle'`: the scale of the reconstruction gradient into the model that generated the rewrite. */
  readonly forwardGradientScale: number;
  /** Multiplies the learning rate of the supervised stage. */
  readonly learningRateScale: number;
  /** The maximum steps between two validations, and the maximum passes over the text. */
  readonly maxStepsPerEpoch: number;
  readonly maxPasses: number;
  /** If true, the optimizer state is reset, and the supervised weights remain a candidate for the best weights. */
  readonly resetsOptimizer: boolean;
}

/** The hyperparameters for training on pairs. */
export interface SupervisedConfig extends TrainingConfig {
  /** Saved as `training.preset` in model.json. */
  readonly name: string;
  /** The default of the option `batchSize`, in pairs. */
  readonly batchSize: number;
  readonly maxEpochs: number;
  readonly jointTraining: JointTrainingConfig;
}

/** The architecture and the hyperparameters of a model that is trained from scratch. */
export interface Preset extends SupervisedConfig {
  readonly architecture: WordArchitecture;
  /** Whether paragraph pairs are split into sentence pairs, which matches the input at inference. */
  readonly splitsSentences: boolean;
  /** Whether the tokenizer also learns from the unpaired text: its words and the proposer's counts. */
  readonly extendsVocabularyWithText: boolean;
}

/** The joint stage of a model that generates every output token, as opposed to editing the source. */
export const GENERATIVE_JOINT_CONFIG: JointTrainingConfig = {
  techniques: ['denoising', 'cycle'],
  sentencesPerStep: 32,
  pairsPerStep: 16,
  cycleLossWeight: 1,
  forwardGradientScale: 0.1,
  learningRateScale: 1,
  maxStepsPerEpoch: 200,
  maxPasses: 5,
  resetsOptimizer: true,
};

const COMMON_CONFIG = {
  prefersBf16: false,
  batchSize: 32,
  maxEpochs: 100,
  maxEpochsWithoutImprovement: 5,
  stepsPerJob: 8,
  splitsSentences: true,
  extendsVocabularyWithText: true,
};

const SMALL_DIMENSIONS = {
  hiddenSize: 128,
  headCount: 4,
  feedForwardSize: 256,
  encoderLayerCount: 2,
};

/** The values of the option `preset`. */
export const PRESETS = {
  /** {@link getDefaultPreset} scales it to the number of pairs. */
  default: {
    ...COMMON_CONFIG,
    name: 'default',
    architecture: { family: 'edit', ...SMALL_DIMENSIONS, decoderLayerCount: 1 },
    trainerOptions: { dropout: 0.1, weightDecay: 0.01, emaDecay: 0.99 },
    learningRate: 2e-3,
    warmupSteps: 50,
    // The proposer already learns from unpaired text, and no technique improves on that.
    jointTraining: {
      ...GENERATIVE_JOINT_CONFIG,
      techniques: [],
      sentencesPerStep: 64,
      pairsPerStep: 8,
      cycleLossWeight: 0.5,
      forwardGradientScale: 1,
      learningRateScale: 0.25,
      maxStepsPerEpoch: 50,
      maxPasses: 5,
    },
  },
  /** The second candidate of `default` when the targets have little overlap with the sources. */
  free: {
    ...COMMON_CONFIG,
    name: 'free',
    architecture: {
      family: 'free',
      ...SMALL_DIMENSIONS,
      decoderLayerCount: 2,
      placeholderCount: 12,
    },
    trainerOptions: { dropout: 0.1, labelSmoothing: 0.1, weightDecay: 0.01, emaDecay: 0.995 },
    learningRate: 2e-3,
    warmupSteps: 200,
    decayFromStep: 2000,
    maxEpochsWithoutImprovement: 3,
    jointTraining: GENERATIVE_JOINT_CONFIG,
  },
  /** The supervised model of Yasuno (Ryukoku University, 2024). */
  yasuno: {
    ...COMMON_CONFIG,
    name: 'yasuno',
    architecture: {
      family: 'transformer',
      hiddenSize: 240,
      headCount: 8,
      feedForwardSize: 100,
      encoderLayerCount: 2,
      decoderLayerCount: 2,
    },
    trainerOptions: { dropout: 0.1, weightDecay: 0, emaDecay: 0 },
    splitsSentences: false,
    // The cycle stage must start from exactly the model that training on the pairs alone produces.
    extendsVocabularyWithText: false,
    learningRate: 1e-3,
    warmupSteps: 0,
    // The argmax between the models blocks the gradient into the forward model, and this stage has
    // no pairs. Adam still steps, so the momentum from the supervised stage changes its weights.
    jointTraining: {
      techniques: ['back-translation'],
      sentencesPerStep: 32,
      pairsPerStep: 0,
      cycleLossWeight: 1,
      forwardGradientScale: 0,
      learningRateScale: 1,
      maxStepsPerEpoch: Infinity,
      maxPasses: 50,
      resetsOptimizer: false,
    },
  },
} as const satisfies Record<string, Preset>;

/** The name of a preset. */
export type PresetName = keyof typeof PRESETS;

/** The names of all presets. */
export const PRESET_NAMES = Object.keys(PRESETS) as PresetName[];

// An edit model converges after about this many training examples, summed over all epochs.
const EDIT_MODEL_EXAMPLE_BUDGET = 60_000;

/** The `default` preset for `pairCount` pairs. Larger data sets get larger batches and fewer epochs. */
export function getDefaultPreset(pairCount: number): Preset {
  const isLargeDataset = pairCount > 5000;
  return {
    ...PRESETS.default,
    architecture: {
      ...PRESETS.default.architecture,
      encoderLayerCount: pairCount > 20_000 ? 3 : 2,
    },
    batchSize: isLargeDataset ? 64 : 32,
    maxEpochsWithoutImprovement: isLargeDataset ? 2 : 5,
    maxEpochs: Math.max(8, Math.min(40, Math.round(EDIT_MODEL_EXAMPLE_BUDGET / pairCount))),
  };
}
