import { getErrorCode } from '../core/errors';
import { sampleEvenly } from '../core/math';
import type { Pair } from '../data/pair';
import { getRewriteText, rewriteTexts } from '../inference/pipeline';
import { BatchScheduler } from '../inference/scheduler';
import { score, type SystemScores } from '../metrics/score';
import { type ByMetric, mapMetrics } from '../metrics/statistics/statistics-table';
import type { EditModel, Model } from '../model/types';
import { awaitJob } from '../native/job';
import type { TrainingContext } from './context';

// BLEU rewards copying the source and SARI rewards editing it. Between copying and a good model,
// SARI changes about four times as much as BLEU.
const SARI_WEIGHT = 0.25;
// The approximate standard deviation, per pair, of the difference in selection score between two similar models.
const SCORE_STANDARD_DEVIATION = 6;

// Added to the logit of each proposal. The scorer counts a proposal that differs from the reference
// as wrong, although it is often acceptable.
const PROPOSAL_BIAS = 0.4;
// Token-level edits occasionally produce a non-word, which BLEU and SARI barely penalize.
const MIN_TOKEN_EDIT_PENALTY = 0.3;
const CALIBRATION_GRID = [false, true].flatMap((allowTokenEdits) =>
  [0, 0.5, 1].map((networkWeight) => ({
    proposalBias: PROPOSAL_BIAS,
    networkWeight,
    allowTokenEdits,
  })),
);

// Decoding is far slower than computing the validation loss, especially for a T5 on a CPU.
const MAX_SCORED_PAIRS = 200;

/** BLEU + 0.25 × SARI on `validPairs`. A collective: every rank gets the same score. */
export async function computeSelectionScore(
  context: TrainingContext,
  model: Model,
  validPairs: readonly Pair[],
): Promise<number> {
  const { signal } = context.settings;
  const sources = validPairs.map(({ source }) => source);
  const targets = validPairs.map(({ target }) => target);
  const rewrites = await rewriteAcrossRanks(context, model, sources);
  const { bleu, sari } = await score(rewrites, targets, { sources, signal });
  return bleu + SARI_WEIGHT * sari!;
}

/** The standard error of the difference between two selection scores on `pairCount` pairs. */
export function estimateStandardError(pairCount: number): number {
  return SCORE_STANDARD_DEVIATION / Math.sqrt(pairCount);
}

/** Selects `networkWeight` and `allowTokenEdits` by grid search on `validPairs`. A collective. */
export async function calibrateEditModel(
  context: TrainingContext,
  model: EditModel,
  validPairs: readonly Pair[],
): Promise<EditModel> {
  const { signal } = context.settings;
  const standardError = estimateStandardError(validPairs.length);
  const penalizedScores: number[] = [];
  for (const calibration of CALIBRATION_GRID) {
    await awaitJob(model.tokenizer.setCalibration(calibration), signal);
    // Penalize networkWeight > 0 and allowTokenEdits by the standard error, because both overfit small data sets.
    const penalty =
      calibration.networkWeight * standardError +
      (calibration.allowTokenEdits ? Math.max(standardError / 2, MIN_TOKEN_EDIT_PENALTY) : 0);
    penalizedScores.push((await computeSelectionScore(context, model, validPairs)) - penalty);
  }
  const calibration = CALIBRATION_GRID[penalizedScores.indexOf(Math.max(...penalizedScores))]!;
  await awaitJob(model.tokenizer.setCalibration(calibration), signal);
  return { ...model, architecture: { ...model.architecture, calibration } };
}

/**
 * Adds the scores of the model and of the copy baseline to its training record. A collective. Call it
 * before the model learns from any validation pair.
 */
export async function addValidationScores(
  context: TrainingContext,
  model: Model,
  validPairs: readonly Pair[],
): Promise<Model> {
  const pairs = sampleEvenly(validPairs, MAX_SCORED_PAIRS);
  const sources = pairs.map(({ source }) => source);
  const targets = pairs.map(({ target }) => target);
  const rewrites = await rewriteAcrossRanks(context, model, sources);
  const scoreOptions = { sources, signal: context.settings.signal };
  const scores = await score(rewrites, targets, scoreOptions).catch((error: unknown) => {
    // Training a T5 must not require the MeCab dictionary.
    if (getErrorCode(error) !== 'DICTIONARY_UNUSABLE') throw error;
    return score(rewrites, targets, { ...scoreOptions, tokenizer: 'char' });
  });
  const pickMetrics = (system: SystemScores): ByMetric<number> =>
    mapMetrics((name) => system[name]!);
  const validScores = {
    pairs: pairs.length,
    model: pickMetrics(scores),
    copy: pickMetrics(scores.copy!),
  };
  return { ...model, training: { ...model.training!, validScores } };
}

/** Each rank decodes its shard of `sources`, and receives the rewrites of all shards. */
async function rewriteAcrossRanks(
  { processGroup, settings: { signal } }: TrainingContext,
  model: Model,
  sources: readonly string[],
): Promise<string[]> {
  const localShard = processGroup.getLocalShard(sources);
  const rewrites = await rewriteTexts(
    new BatchScheduler(model),
    localShard,
    { signal },
    getRewriteText,
  );
  return (await processGroup.allGather(rewrites)).flat();
}
