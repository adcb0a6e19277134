import type { TrainingHistory } from './trainer';

/** A model and its optimizer at the end of the supervised stage, on disk. */
export interface CachedStage {
  readonly history: TrainingHistory;
  /** The safetensors file of the trainer state. */
  readonly path: string;
}

/** A finished supervised stage whose tensors are still in memory. */
export interface ComputedStage {
  readonly history: TrainingHistory;
  readonly write: (path: string) => Promise<void>;
}

/** Returns the cached stage. On a cache miss, stores the result of `compute` and returns `undefined`. */
export type StageCache = (
  compute: () => Promise<ComputedStage>,
) => Promise<CachedStage | undefined>;

/** The internal options of `train` that an experiment sets. */
export interface TrainingHooks {
  /** Returns the cache that all supervised stages with equal `inputs` share. */
  readonly getStageCache?: (inputs: unknown) => StageCache;
  /** Builds the vocabulary from the pairs, but runs no optimizer step on them. */
  readonly skipSupervisedStage?: boolean;
  /** Enables checkpoints for a run without `out`. The experiment removes the directory. */
  readonly checkpointDirectory?: string;
}
