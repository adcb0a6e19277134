import type { ModelDimensions, T5Architecture } from '../../native/engine-addon';
import { GENERATIVE_JOINT_CONFIG, type SupervisedConfig } from './presets';
import type { TrainingConfig } from './options';

/** The dimensions and the pre-training defaults of one T5 size. */
export interface T5Size extends ModelDimensions {
  readonly headSize: number;
  /** The default of the option `pieces`. */
  readonly maxPieceCount: number;
  /** The size of the text sample that SentencePiece trains on, which bounds its memory use. */
  readonly sampleCharacterCount: number;
  readonly maxSteps: number;
}

/** The values of the option `size`. `small` and `base` are those of T5 1.1. */
// prettier-ignore
export const T5_SIZES = {
  tiny:  { hiddenSize: 128, headCount: 4,  headSize: 32, feedForwardSize: 256,  encoderLayerCount: 2,  decoderLayerCount: 2,  maxPieceCount: 4000,   sampleCharacterCount: 1e6,  maxSteps: 10_000 },
  mini:  { hiddenSize: 256, headCount: 4,  headSize: 64, feedForwardSize: 512,  encoderLayerCount: 3,  decoderLayerCount: 2,  maxPieceCount: 8000,   sampleCharacterCount: 2e6,  maxSteps: 5000 },
  small: { hiddenSize: 512, headCount: 6,  headSize: 64, feedForwardSize: 1024, encoderLayerCount: 8,  decoderLayerCount: 8,  maxPieceCount: 32_000, sampleCharacterCount: 8e6,  maxSteps: 100_000 },
  base:  { hiddenSize: 768, headCount: 12, headSize: 64, feedForwardSize: 2048, encoderLayerCount: 12, decoderLayerCount: 12, maxPieceCount: 32_000, sampleCharacterCount: 16e6, maxSteps: 200_000 },
} as const satisfies Record<string, T5Size>;

/** The name of a size. */
export type SizeName = keyof typeof T5_SIZES;

/** The names of all sizes. */
export const SIZE_NAMES = Object.keys(T5_SIZES) as SizeName[];

/**
 * A new T5 has the gated feed-forward layers of T5 1.1 and the tied embeddings of T5 1.0. With tied
 * embeddings, the model learns to copy all tokens at once instead of each token separately.
 */
export function createT5Architecture(size: T5Size, vocabularySize: number): T5Architecture {
  const { hiddenSize, headCount, headSize, feedForwardSize, encoderLayerCount, decoderLayerCount } =
    size;
  const dimensions = {
    hiddenSize,
    headCount,
    headSize,
    feedForwardSize,
    encoderLayerCount,
    decoderLayerCount,
  };
  return {
    family: 't5',
    vocabularySize,
    ...dimensions,
    bucketCount: 32,
    maxDistance: 128,
    normEpsilon: 1e-6,
    activation: 'gelu-tanh',
    isGated: true,
    tieWordEmbeddings: true,
    scaleDecoderOutput: true,
  };
}

// The activations of this many tokens take about 1.3 GB in T5-base.
const BASE_MICRO_BATCH_TOKENS = 1024;
const BASE_HIDDEN_SIZE = 768;

/** A smaller `hiddenSize` takes less activation memory per token, and needs more tokens to saturate a device. */
function getMicroBatchTokens({ hiddenSize }: ModelDimensions): number {
  return Math.ceil(BASE_MICRO_BATCH_TOKENS * Math.max(1, (BASE_HIDDEN_SIZE / hiddenSize) ** 2));
}

const DEFAULT_LORA_RANK = 16;

/** The rank of the LoRA adapters, or 0 if all weights are trained. */
export function getLoraRank(options: { lora?: boolean; loraRank?: number }): number {
  return options.loraRank ?? (options.lora ? DEFAULT_LORA_RANK : 0);
}

/** The hyperparameters for fine-tuning a T5. If `loraRank` is above 0, only the adapters are trained. */
export function getFineTuningConfig(
  architecture: ModelDimensions,
  loraRank: number,
): SupervisedConfig {
  return {
    name: 'fine-tuning',
    trainerOptions: {
      dropout: 0.1,
      labelSmoothing: 0.1,
      weightDecay: 0.01,
      emaDecay: 0.998,
      maxGradientNorm: 1,
      loraRank,
      microBatchLimits: { maxTokens: getMicroBatchTokens(architecture) },
    },
    prefersBf16: true,
    learningRate: loraRank > 0 ? 2e-3 : 3e-4,
    warmupSteps: 30,
    maxEpochsWithoutImprovement: 3,
    stepsPerJob: 1,
    batchSize: 16,
    maxEpochs: 50,
    jointTraining: { ...GENERATIVE_JOINT_CONFIG, sentencesPerStep: 16 },
  };
}

/** The hyperparameters for pre-training a T5. */
export interface PretrainingConfig extends TrainingConfig {
  /** The text tokens per process and optimizer step. */
  readonly batchTokens: number;
  readonly stepsPerEpoch: number;
}

/** @param isPretrained True when the run continues from `base`. */
export function getPretrainingConfig(
  architecture: ModelDimensions,
  isPretrained: boolean,
): PretrainingConfig {
  const isLarge = architecture.hiddenSize > T5_SIZES.mini.hiddenSize;
  return {
    trainerOptions: {
      dropout: 0,
      weightDecay: 0,
      emaDecay: 0.99,
      maxGradientNorm: 1,
      scaleParameter: true,
      microBatchLimits: { maxTokens: getMicroBatchTokens(architecture) },
    },
    prefersBf16: true,
    learningRate: isPretrained ? 3e-3 : isLarge ? 1e-2 : 1.5e-2,
    warmupSteps: 100,
    decayFromStep: 1000,
    maxEpochsWithoutImprovement: 5,
    stepsPerJob: 1,
    batchTokens: isLarge && !isPretrained ? 16_384 : 1024,
    stepsPerEpoch: 200,
  };
}
