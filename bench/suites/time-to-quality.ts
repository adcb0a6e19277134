import { join } from 'node:path';
import type { Pair } from '../../lib/data/pair';
import { score } from '../../lib/metrics/score';
import { releaseResources } from '../../lib/model/types';
import { awaitJob } from '../../lib/native/job';
import { joinSequences, splitSequences } from '../../lib/native/sequences';
import { PRESETS } from '../../lib/training/config/presets';
import { collateBatch, encodePairs } from '../../lib/training/data/pair-loader';
import type { Agreement } from '../agreement';
import { BackendProcess } from '../backends/backend-process';
import { type BenchContext, takeSentences } from '../bench-context';
import { compareBackends, type Backend, tryStartPeer } from '../compare';
import { getTexts } from '../corpus';
import { type Comparison, isUnavailable } from '../results';
import { type Timing, measureTime } from '../timing';
import { trainDefault, getTrainingPairs, getValidPairs } from './default-training';
import { createYasunoModel, PYTORCH_COMMAND } from './yasuno-training';

type QualityScores = Readonly<Record<'bleu' | 'sari', number>>;
type SplitScores = Readonly<Record<'valid' | 'test', QualityScores>>;
type RewriteFunction = (sources: string[]) => Promise<string[]>;

// The `maxSteps` values for the default model, tried in this order.
const STEP_LIMITS = [1, 8, 16, 32, 64, 128, 256, 512];

/**
 * Compares the default model with Yasuno's recipe in PyTorch: the time to reach that recipe's
 * scores, and the time of a complete run.
 */
export async function benchTimeToQuality(context: BenchContext): Promise<Comparison[]> {
  const baseline = await tryStartPeer('PyTorch', () => trainBaseline(context));
  const completeRun = await trainDefaultModel(context.maxSteps, context);
  const compareRuns = (
    name: string,
    buntai: Backend<SplitScores>,
    mustReach: boolean,
  ): Promise<Comparison> => {
    const checkAgreement = (buntaiScores: SplitScores, baselineScores: SplitScores): Agreement => {
      const isReached = reachesTarget(buntaiScores.test, baselineScores.test);
      const detail = `buntai ${isReached ? 'reaches' : 'does not reach'} both test scores`;
      return { agrees: isReached || !mustReach, detail };
    };
    const peers = { backends: [baseline], checkAgreement };
    return compareBackends(
      { name, buntai, peers, computeQuality: ({ test }) => test },
      { ...context, rounds: 1 },
    );
  };

  const comparisons: Comparison[] = [];
  if (!isUnavailable(baseline)) {
    const shortestRun = (await findShortestRun(await baseline.run(), context)) ?? completeRun;
    comparisons.push(await compareRuns("To the recipe's BLEU and SARI", shortestRun, true));
  }
  const name = `A whole run on ${getTrainingPairs(context).length} pairs`;
  return [...comparisons, await compareRuns(name, completeRun, false)];
}

function reachesTarget(scores: QualityScores, targetScores: QualityScores): boolean {
  return scores.bleu >= targetScores.bleu && scores.sari >= targetScores.sari;
}

/**
 * Returns the run with the smallest step limit that reaches `targetScores`. The validation scores
 * select the limit. The test scores can only reject it, which increases buntai's time.
 */
async function findShortestRun(
  targetScores: SplitScores,
  context: BenchContext,
): Promise<Backend<SplitScores> | undefined> {
  for (const stepLimit of STEP_LIMITS.filter((steps) => steps < (context.maxSteps ?? Infinity))) {
    const backend = await trainDefaultModel(stepLimit, context);
    const { valid, test } = await backend.run();
    if (reachesTarget(valid, targetScores.valid) && reachesTarget(test, targetScores.test))
      return backend;
  }
  return undefined;
}

/** Times a complete `train` call, from the text pairs to the saved model. */
async function trainDefaultModel(
  maxSteps: number | undefined,
  context: BenchContext,
): Promise<Backend<SplitScores>> {
  const settings = maxSteps === undefined ? undefined : `maxSteps ${maxSteps}`;
  context.onStage(`  Training the default model${settings ? `, ${settings}` : ''}`);
  const out = join(context.workspace.tempDirectory, 'time-to-quality');
  const { rewriter, seconds } = await measureTime(async () => ({
    rewriter: await trainDefault(context, { out, overwrite: true, maxSteps }),
  }));
  const scores = await scoreSplits((sources) => rewriter.rewrite(sources), context);
  await rewriter.dispose();
  return { name: 'buntai', settings, run: () => Promise.resolve({ ...scores, seconds }) };
}

/**
 * Trains Yasuno's recipe in PyTorch. The peer receives token ids, and only its epochs are timed.
 */
async function trainBaseline(context: BenchContext): Promise<Backend<SplitScores>> {
  const { deviceConfig, maxSteps, onStage } = context;
  const { batchSize, maxEpochs, maxEpochsWithoutImprovement } = PRESETS.yasuno;
  const pairs = getTrainingPairs(context);
  const backend = await BackendProcess.start(PYTORCH_COMMAND, { threads: deviceConfig.threads });
  onStage("  Running Yasuno's recipe in PyTorch");
  const { tokenizer, modelParameters } = await createYasunoModel(pairs, context);
  const encodeToIds = async (split: readonly Pair[]): Promise<number[][][]> => {
    const { sources, targets } = collateBatch(await encodePairs(tokenizer, split));
    return [sources, targets].map(splitSequences);
  };
  const rewrite: RewriteFunction = async (texts) => {
    const sources = splitSequences(await awaitJob(tokenizer.encodeSources(texts)));
    const outputs = await backend.call<number[][]>('decode_greedy', { sources });
    return awaitJob(tokenizer.decode(texts, joinSequences(outputs)));
  };
  try {
    const { seconds, epochs } = await backend.call<Timing & { epochs: number }>(
      'train_to_convergence',
      {
        ...modelParameters,
        device: deviceConfig.device,
        pairs: await encodeToIds(pairs),
        valid: await encodeToIds(getValidPairs(context)),
        schedule: { batchSize, maxEpochs, maxEpochsWithoutImprovement, maxSteps },
      },
    );
    const result = { ...(await scoreSplits(rewrite, context)), seconds };
    const name = `PyTorch ${backend.version}`;
    return { name, settings: `stopped after epoch ${epochs}`, run: () => Promise.resolve(result) };
  } finally {
    await Promise.all([backend.close(), releaseResources(tokenizer)]);
  }
}

async function scoreSplits(rewrite: RewriteFunction, context: BenchContext): Promise<SplitScores> {
  const scorePairs = async (pairs: readonly Pair[]): Promise<QualityScores> => {
    const sources = getTexts(pairs, 'source');
    const { bleu, sari } = await score(await rewrite(sources), getTexts(pairs, 'target'), {
      sources,
    });
    return { bleu, sari: sari! };
  };
  const test = takeSentences(context.corpus.test, Infinity, context);
  return { valid: await scorePairs(getValidPairs(context)), test: await scorePairs(test) };
}
