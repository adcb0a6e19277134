import { forEachYielding, iterateChunks, iterateTextChunks } from '../../core/iteration';
import { deriveSeed, shuffleIncrementally, toShuffled } from '../../core/random';
import type { Pair } from '../../data/pair';
import type { Model } from '../../model/types';
import { awaitJob } from '../../native/job';
import {
  type EncodedPairs,
  getSequence,
  joinSequences,
  type Sequences,
} from '../../native/sequences';
import type { NativeTokenizer } from '../../native/text-addon';
import type { TrainSettings } from '../config/options';
import type { SupervisedConfig } from '../config/presets';
import type { TrainingTask } from '../trainer';
import type { PairSplits } from './prepare-pairs';

/** One encoded pair, as a reference to a row of `chunk`. */
export interface Example {
  readonly chunk: EncodedPairs;
  readonly row: number;
  /** Source tokens plus target tokens. */
  readonly tokenCount: number;
}

/** The examples of one optimizer step. */
export type Batch = readonly Example[];

/** A task whose data is a list of pairs. */
export interface SupervisedTask extends TrainingTask {
  readonly config: SupervisedConfig;
  readonly examples: readonly Example[];
}

/**
 * The fraction of training pairs that an edit model sees without proposals, so that it also learns
 * to make grammatical edits token by token.
 */
export const PROPOSAL_DROPOUT = 0.25;

// Sorting by length within buckets of this many batches limits padding, and keeps the batches random.
const BATCHES_PER_BUCKET = 16;

/** Encodes the pairs. One step consumes `batchSize * accumulation * worldSize` training pairs. */
export async function createSupervisedTask(
  { tokenizer }: Model,
  config: SupervisedConfig,
  splits: PairSplits,
  settings: TrainSettings,
  worldSize: number,
): Promise<SupervisedTask> {
  const { seed, signal } = settings;
  const { batchSize = config.batchSize, accumulation, maxSteps = Infinity } = settings;
  const globalBatchSize = batchSize * accumulation * worldSize;
  const microBatchLimits = { ...config.trainerOptions.microBatchLimits, maxPairs: batchSize };
  const examples = await encodePairs(tokenizer, splits.train, signal, PROPOSAL_DROPOUT);
  const validExamples = await encodePairs(tokenizer, splits.valid, signal);
  return {
    presetName: config.name,
    config: { ...config, trainerOptions: { ...config.trainerOptions, microBatchLimits } },
    examples,
    trainPairCount: examples.length,
    loader: {
      getEpochBatches: (epoch) =>
        createBatches(examples, globalBatchSize, deriveSeed(seed, `epoch ${epoch}`), signal),
    },
    validBatches: await createBatches(validExamples, batchSize * worldSize, seed, signal),
    maxSteps: Math.min(maxSteps, config.maxEpochs * Math.ceil(examples.length / globalBatchSize)),
  };
}

/** The length-bucketed batches of one epoch, shuffled by `seed`. */
export async function createBatches(
  examples: readonly Example[],
  batchSize: number,
  seed: number,
  signal?: AbortSignal,
): Promise<Batch[]> {
  const batches: Batch[] = [];
  function* fillBatches(): Generator<void> {
    const shuffledExamples = [...examples];
    yield* shuffleIncrementally(shuffledExamples, seed);
    for (const bucket of iterateChunks(shuffledExamples, BATCHES_PER_BUCKET * batchSize)) {
      bucket.sort((left, right) => left.tokenCount - right.tokenCount);
      batches.push(...iterateChunks(bucket, batchSize));
      yield;
    }
  }
  await forEachYielding(fillBatches(), () => {}, signal);
  return toShuffled(batches, seed);
}

/** Concatenates the examples of `batch` into the typed arrays that the engine takes. */
export function collateBatch(batch: Batch): EncodedPairs {
  const collateSide = (side: keyof EncodedPairs): Sequences =>
    joinSequences(
      batch.map(({ chunk, row }) => getSequence(chunk[side], row)),
      batch[0]?.chunk[side].columnCount,
    );
  return { sources: collateSide('sources'), targets: collateSide('targets') };
}

/** Encodes `pairs`, in order. Set `proposalDropout` only for training examples. */
export async function encodePairs(
  tokenizer: Pick<NativeTokenizer, 'encodePairs'>,
  pairs: readonly Pair[],
  signal?: AbortSignal,
  proposalDropout = 0,
): Promise<Example[]> {
  const examples: Example[] = [];
  for (const [sources, targets] of iteratePairChunks(pairs)) {
    const chunk = await awaitJob(tokenizer.encodePairs(sources, targets, proposalDropout), signal);
    examples.push(...splitIntoExamples(chunk));
  }
  return examples;
}

/** One example for each row of `chunk`. */
export function splitIntoExamples(chunk: EncodedPairs): Example[] {
  const getTokenOffset = (row: number): number =>
    chunk.sources.offsets[row]! + chunk.targets.offsets[row]!;
  const length = chunk.sources.offsets.length - 1;
  return Array.from({ length }, (_, row) => ({
    chunk,
    row,
    tokenCount: getTokenOffset(row + 1) - getTokenOffset(row),
  }));
}

/** Yields chunks that are small enough to pass to a tokenizer without blocking the event loop. */
export function* iteratePairChunks(
  pairs: readonly Pair[],
): Generator<[sources: string[], targets: string[]]> {
  const countCharacters = ({ source, target }: Pair): number => source.length + target.length;
  for (const chunk of iterateTextChunks(pairs, countCharacters)) {
    yield [chunk.map(({ source }) => source), chunk.map(({ target }) => target)];
  }
}
