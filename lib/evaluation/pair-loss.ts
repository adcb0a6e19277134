import { z } from 'zod';
import { iterateChunks } from '../core/iteration';
import { createArgumentError, parseOptions } from '../core/options';
import { type CallOptions, reportProgress } from '../core/progress';
import { withProgressGuard } from '../core/progress-guard';
import type { PairLoss } from '../data/filters/filter-options';
import { checkPairs, type Pair } from '../data/pair';
import {
  getLongerSideLength,
  MAX_SIDE_LENGTH,
  splitIntoSentencePairs,
} from '../data/sentence-pairs';
import { Rewriter } from '../inference/rewriter';
import { deviceOptionsShape, type PlacementOptions } from '../model/device-config';
import { loadModel } from '../model/load';
import { withTemporaryCopy } from '../model/save';
import { getModelResources, type Model, releaseResources } from '../model/types';
import type { NativeTrainer, TrainerOptions } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import { redactPrivateText } from '../text/private-text';

// This trainer takes no optimizer step, and Adafactor has the smallest optimizer state.
const VALIDATION_TRAINER_OPTIONS: TrainerOptions = {
  seed: 0,
  dropout: 0,
  weightDecay: 0,
  emaDecay: 0,
  optimizer: 'adafactor',
  microBatchLimits: { maxPairs: 16 },
};
// Enough for the tokenizer thread to stay ahead of the engine thread.
const MAX_CONCURRENT_PAIRS = 8;

const optionsSchema = z.strictObject(deviceOptionsShape);

/**
 * Returns a function that computes the loss of `model` on each pair, for the filters `maxLoss` and
 * `keepLossShare`. The loss is the mean cross-entropy per target token, in nats. Each call of that
 * function loads a copy of the model on the device in `options`, and frees it afterwards.
 * @param model A rewriter, a model directory or a Hugging Face name.
 * @example
 * await filterPairs(examples, { pairLoss: lossOf(rewriter), keepLossShare: 0.9 });
 */
export function lossOf(model: Rewriter | string, options: PlacementOptions = {}): PairLoss {
  if (typeof model === 'string' ? model === '' : !(model instanceof Rewriter)) {
    throw createArgumentError('model', 'a Rewriter, a directory or a Hugging Face name', model);
  }
  const deviceConfig = parseOptions('lossOf', optionsSchema, options);
  return withProgressGuard(
    async (pairs: readonly Pair[], { signal, onProgress }: CallOptions = {}) => {
      checkPairs('pairs', pairs);
      const loadAndComputeLosses = async (nameOrPath: string): Promise<number[]> => {
        const loadedModel = await loadModel(nameOrPath, { ...deviceConfig, signal, onProgress });
        const { network, tokenizer } = loadedModel;
        let trainer: NativeTrainer | undefined;
        try {
          trainer = await awaitJob(network.createTrainer(VALIDATION_TRAINER_OPTIONS), signal);
          return await computeLosses(pairs, { tokenizer, trainer, signal, onProgress });
        } finally {
          await releaseResources(trainer, ...getModelResources(loadedModel));
        }
      };
      return typeof model === 'string'
        ? loadAndComputeLosses(model)
        : withTemporaryCopy(model.getModel(), loadAndComputeLosses);
    },
  );
}

interface LossContext extends CallOptions, Pick<Model, 'tokenizer'> {
  readonly trainer: NativeTrainer;
}

async function computeLosses(pairs: readonly Pair[], context: LossContext): Promise<number[]> {
  const losses: number[] = [];
  for (const chunk of iterateChunks(pairs, MAX_CONCURRENT_PAIRS)) {
    losses.push(...(await Promise.all(chunk.map((pair) => computeMeanLoss(pair, context)))));
    reportProgress(context, { type: 'loss', done: losses.length, total: pairs.length });
  }
  return losses;
}

/** Redacts private text and splits `pair` into sentences, to match the model's inputs at inference. */
async function computeMeanLoss(
  pair: Pair,
  { tokenizer, trainer, signal }: LossContext,
): Promise<number> {
  const sentencePairs = splitIntoSentencePairs({
    source: redactPrivateText(pair.source),
    target: redactPrivateText(pair.target),
  });
  const isTooLong = (sentencePair: Pair): boolean =>
    getLongerSideLength(sentencePair) > MAX_SIDE_LENGTH;
  if (sentencePairs.length === 0 || sentencePairs.some(isTooLong)) return Infinity;
  const sources = sentencePairs.map(({ source }) => source);
  const targets = sentencePairs.map(({ target }) => target);
  const batch = await awaitJob(tokenizer.encodePairs(sources, targets), signal);
  const { sum, tokenCount } = await awaitJob(trainer.validate([batch]), signal);
  return sum / tokenCount;
}
