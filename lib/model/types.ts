import type { GenerationConfig } from '../huggingface/checkpoint/types';
import type { ByMetric } from '../metrics/statistics/statistics-table';
import type { NativeModel, T5Architecture, WordArchitecture } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import type { NativeEditProcessor, NativeTokenizer } from '../native/text-addon';
import type { SentencePieceTokenizer } from '../tokenizers/sentencepiece/open-tokenizer';

/** The losses of one epoch, as mean cross-entropy per target token. */
export interface EpochRecord {
  readonly epoch: number;
  /** Optimizer steps up to the end of this epoch. */
  readonly step: number;
  readonly trainLoss: number;
  readonly validLoss: number;
}

/** The settings and results of the run that trained a model. */
export interface TrainingRecord {
  /** A preset's name, `fine-tuning` or `pre-training`. */
  readonly preset: string;
  /** The base model: a Hugging Face name, or the last component of a directory path. */
  readonly base?: string;
  readonly seed: number;
  /** The precision of matrix multiplications. */
  readonly precision: 'fp32' | 'bf16';
  /** Absent for pre-training, which streams its corpus. */
  readonly trainPairs?: number;
  readonly validPairs: number;
  /** The validation loss of `base`, before the first step. */
  readonly startLoss?: number;
  /** The epoch whose weights the model has. */
  readonly bestEpoch: number;
  readonly history: readonly EpochRecord[];
  /** Absent for pre-training, a reverse model and a run that diverged. */
  readonly validScores?: ValidationScores;
  /** Present if there was unpaired text. */
  readonly unpaired?: UnpairedRecord;
  /** The options that were set, as JSON, and the data checksums. Present if the run saved the model. */
  readonly inputs?: Readonly<Record<'settings' | 'checksums', Readonly<Record<string, string>>>>;
}

/** The scores of the trained model and of copying the input, on the same validation pairs. */
export interface ValidationScores {
  /** The number of validation pairs that were scored. */
  readonly pairs: number;
  readonly model: ByMetric<number>;
  readonly copy: ByMetric<number>;
}

/** The result of training on unpaired text. */
export interface UnpairedRecord {
  readonly sourceSentences: number;
  readonly targetSentences: number;
  /** False if the supervised-only model scored higher on the validation pairs, and was selected. */
  readonly used: boolean;
}

interface ModelBase {
  readonly network: NativeModel;
  /** Absent if buntai has not trained it. */
  readonly training?: TrainingRecord;
  /** The target-to-source model, if one was trained jointly. */
  readonly reverse?: Model;
}

/** A loaded word-level model, tokenized by MeCab. */
export interface WordModel extends ModelBase {
  readonly architecture: WordArchitecture;
  readonly tokenizer: NativeTokenizer;
}

/** A loaded model of the edit family. */
export interface EditModel extends WordModel {
  readonly tokenizer: NativeEditProcessor;
}

/** A loaded T5. */
export interface T5Model extends ModelBase {
  readonly architecture: T5Architecture;
  readonly tokenizer: SentencePieceTokenizer;
  /** The defaults for the search options that a call omits. */
  readonly generation: GenerationConfig;
}

/** A loaded model. */
export type Model = WordModel | T5Model;

/** Whether a loaded model, stored model or manifest has a T5 architecture. */
export function isT5<T extends Pick<Model, 'architecture'>>(
  model: T,
): model is Extract<T, Pick<T5Model, 'architecture'>> {
  return model.architecture.family === 't5';
}

/** Whether a model is of the edit family. */
export function isEditModel(model: Model): model is EditModel {
  return model.architecture.family === 'edit';
}

/** Returns the native resources of `model` and its reverse model. */
export function getModelResources(model: Model | undefined): NativeResource[] {
  return model ? [model.network, model.tokenizer, ...getModelResources(model.reverse)] : [];
}

/** An object that owns native memory. */
export interface NativeResource {
  dispose: NativeModel['dispose'];
}

/** Disposes `resources`, skipping undefined entries. */
export async function releaseResources(
  ...resources: readonly (NativeResource | undefined)[]
): Promise<void> {
  await Promise.all(
    resources.flatMap((resource) => (resource ? awaitJob(resource.dispose()) : [])),
  );
}

/** Runs `operation`, whose result takes ownership of `resources`. If it rejects, they are disposed. */
export async function releaseOnFailure<T>(
  resources: readonly NativeResource[],
  operation: () => Promise<T>,
): Promise<T> {
  try {
    return await operation();
  } catch (error) {
    await releaseResources(...resources);
    throw error;
  }
}
