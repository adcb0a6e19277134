import type { PeakPerformance, DeviceConfig, Precision } from '../lib/native/engine-addon';
import type { Corpus } from './corpus';
import type { BenchWorkspace } from './workspace';

/** The models and the workload sizes, named after the flags of `buntai bench`. */
export interface BenchSettings {
  /** A T5 fine-tuned on SNOW T15: a directory or a Hugging Face name. */
  readonly japaneseT5?: string;
  /** The T5 of the `translation` and `train-t5` suites: a directory or a Hugging Face name. */
  readonly t5: string;
  /** A directory whose `node_modules` contains `@huggingface/transformers`. */
  readonly transformersJs: string;
  readonly precisions: readonly Precision[];
  readonly rounds: number;
  /** The maximum number of training pairs. */
  readonly pairs: number;
  /** The maximum number of sentences in each workload. */
  readonly sentences?: number;
  /** The maximum number of optimizer steps in each training run. */
  readonly maxSteps?: number;
}

/** The settings and resources that all suites share. */
export interface BenchContext extends BenchSettings {
  readonly corpus: Corpus;
  readonly deviceConfig: DeviceConfig;
  /** `undefined` on a GPU. */
  readonly peakPerformance: PeakPerformance | undefined;
  readonly workspace: BenchWorkspace;
  /** Called with a description of each stage before it starts. */
  readonly onStage: (stage: string) => void;
}

/** Returns the first `count` items, or fewer if the `sentences` setting is smaller. */
export function takeSentences<T>(
  items: readonly T[],
  count: number,
  { sentences }: BenchSettings,
): T[] {
  return items.slice(0, Math.min(count, sentences ?? Infinity));
}
