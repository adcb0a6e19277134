import { z } from 'zod';
import { BuntaiError } from '../../core/errors';
import { callOptionsShape, seedSchema } from '../../core/options';
import type { CallOptions } from '../../core/progress';
import { filterOptionsShape } from '../../data/filters/filter-options';
import { type PlacementOptions, deviceOptionsShape } from '../../model/device-config';
import { prefixSchema } from '../../model/load';
import type { DeviceConfig, TrainerOptions } from '../../native/engine-addon';
import { sentencePieceConfigSchema } from '../../tokenizers/sentencepiece/files';
import { PRESET_NAMES } from './presets';
import type { LearningRateSchedule } from './schedule';

/** The optimizer, learning-rate and early-stopping settings of one model. */
export interface TrainingConfig extends LearningRateSchedule {
  readonly trainerOptions: Omit<TrainerOptions, 'seed' | 'useBf16'>;
  /** Whether `precision` defaults to bf16 on a device that supports it. */
  readonly prefersBf16: boolean;
  /** Early stopping: a stage ends after this many epochs without a lower validation loss. */
  readonly maxEpochsWithoutImprovement: number;
  /** The optimizer steps per native job. Other calls, such as rewriting, can use the engine only between jobs. */
  readonly stepsPerJob: number;
}

/**
 * The training objectives for unpaired text. `'cycle'` is back-translation whose gradient also flows
 * into the model that generated the translation.
 */
export const TECHNIQUES = ['denoising', 'back-translation', 'cycle'] as const;

/** One of {@link TECHNIQUES}. */
export type Technique = (typeof TECHNIQUES)[number];

/** The options that `train` and `pretrain` share. */
export interface RunOptions extends PlacementOptions, CallOptions {
  /** A new or empty directory to save the model in. Default: the model is not saved. */
  readonly out?: string;
  /** Replaces an existing model in `out`, after training finishes. Default: false. */
  readonly overwrite?: boolean;
  /**
   * Continues from the checkpoint of an interrupted run with the same `out`, data and settings.
   * Without a checkpoint, training starts at step 0. Default: false.
   */
  readonly resume?: boolean;
  /**
   * The data-parallel processes on this machine, including this one. Each processes a full batch and,
   * on `'cuda'`, uses its own GPU. Default: 1, or the world size of a launcher such as `torchrun`.
   */
  readonly processes?: number;
  /** The T5 to start from: a directory or a Hugging Face model ID. Default: randomly initialized weights. */
  readonly base?: string;
  /** The same seed, data and thread count give the same model. Default: 0. */
  readonly seed?: number;
  /** The maximum number of optimizer steps in each training stage. */
  readonly maxSteps?: number;
  /** The time limit for optimizer steps. Validation and saving follow it. Default: no limit. */
  readonly maxMinutes?: number;
  /** The precision of matrix multiplications. Default: `'bf16'` for a T5 on hardware that supports it, else `'fp32'`. */
  readonly precision?: 'fp32' | 'bf16';
  /** Default: `'adamw'`. `'adafactor'` needs almost no memory for its state. */
  readonly optimizer?: 'adamw' | 'adafactor';
  /** The peak learning rate, at the end of the warm-up. Default: depends on the model. */
  readonly learningRate?: number;
  /** The steps over which the learning rate increases linearly from 0. Default: depends on the model. */
  readonly warmupSteps?: number;
  /** The threshold for gradient clipping by norm; 0 disables clipping. Default: 1 for a T5, else 0. */
  readonly maxGradientNorm?: number;
  /** The dropout probability, from 0 to 0.9. Default: depends on the model. */
  readonly dropout?: number;
}

/** The schema of {@link RunOptions}, to spread into the schema of `train` or `pretrain`. */
export const runOptionsShape = {
  out: z.string().min(1).optional(),
  overwrite: z.boolean().default(false),
  resume: z.boolean().default(false),
  processes: z.int().min(1).max(256).optional(),
  base: z.string().min(1).optional(),
  seed: seedSchema.default(0),
  maxSteps: z.int().min(1).optional(),
  maxMinutes: z.number().positive().optional(),
  precision: z.enum(['fp32', 'bf16']).optional(),
  optimizer: z.enum(['adamw', 'adafactor']).optional(),
  learningRate: z.number().positive().optional(),
  warmupSteps: z.int().min(0).optional(),
  maxGradientNorm: z.number().min(0).optional(),
  dropout: z.number().min(0).max(0.9).optional(),
  ...deviceOptionsShape,
  ...callOptionsShape,
};

/** {@link RunOptions} after parsing, with defaults applied. */
export type RunSettings = z.output<z.ZodObject<typeof runOptionsShape>>;

/** @throws {@link BuntaiError} `INVALID_OPTION` for `resume` without `out`. */
export function checkResume(functionName: string, { resume, out }: RunOptions): void {
  if (!resume || out !== undefined) return;
  const message = `${functionName}: \`resume\` requires \`out\`. Set it to the output directory of the interrupted run.`;
  throw new BuntaiError('INVALID_OPTION', message);
}

// Each job synchronizes the host with the GPU once.
const GPU_STEPS_PER_JOB = 16;
// A large limit is safe, because the engine halves a micro-batch that exceeds the GPU's memory.
const GPU_MICRO_BATCH_SCALE = 32;

function adaptToGpu(config: TrainingConfig): TrainingConfig {
  const { maxPairs, maxTokens } = config.trainerOptions.microBatchLimits ?? {};
  const microBatchLimits = { maxPairs, maxTokens: maxTokens && GPU_MICRO_BATCH_SCALE * maxTokens };
  return {
    ...config,
    trainerOptions: { ...config.trainerOptions, microBatchLimits },
    stepsPerJob: GPU_STEPS_PER_JOB,
  };
}

/** Adapts `defaults` to the device, and overrides its values with those that `options` sets. */
export function applyOverrides(
  defaults: TrainingConfig,
  options: RunOptions & DeviceConfig,
): TrainingConfig {
  const config = options.device === 'cpu' ? defaults : adaptToGpu(defaults);
  const { trainerOptions } = config;
  return {
    ...config,
    trainerOptions: {
      ...trainerOptions,
      optimizer: options.optimizer ?? trainerOptions.optimizer,
      maxGradientNorm: options.maxGradientNorm ?? trainerOptions.maxGradientNorm,
      dropout: options.dropout ?? trainerOptions.dropout,
    },
    learningRate: options.learningRate ?? config.learningRate,
    warmupSteps: options.warmupSteps ?? config.warmupSteps,
  };
}

/** The schema of the options of `train`, without the pairs and the unpaired text. */
export const trainOptionsShape = {
  preset: z.enum(PRESET_NAMES).optional(),
  techniques: z.enum(TECHNIQUES).array().optional(),
  batchSize: z.int().min(1).max(65_536).optional(),
  accumulation: z.int().min(1).max(1024).default(1),
  prefix: prefixSchema,
  normalization: sentencePieceConfigSchema.shape.normalization.optional(),
  lora: z.boolean().optional(),
  loraRank: z.int().min(1).max(256).optional(),
  ...filterOptionsShape,
  ...runOptionsShape,
};

/** The options of {@link trainOptionsShape} after parsing, with defaults applied. */
export type TrainSettings = z.output<z.ZodObject<typeof trainOptionsShape>>;
