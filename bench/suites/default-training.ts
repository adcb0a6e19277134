import type { Pair } from '../../lib/data/pair';
import type { Rewriter } from '../../lib/inference/rewriter';
import { train, type TrainOptions } from '../../lib/training/train';
import { type BenchContext, takeSentences } from '../bench-context';
import { compareBackends } from '../compare';
import type { Comparison } from '../results';
import { measureTime } from '../timing';

/** Returns the training pairs, limited by `--pairs`. */
export function getTrainingPairs({ corpus, pairs }: BenchContext): Pair[] {
  return corpus.train.slice(0, pairs);
}

/** Returns the validation pairs, limited by `--sentences`. */
export function getValidPairs(context: BenchContext): Pair[] {
  return takeSentences(context.corpus.valid, Infinity, context);
}

/** Runs `train` with the default preset. */
export function trainDefault(
  context: BenchContext,
  options: Pick<TrainOptions, 'out' | 'overwrite' | 'maxSteps'>,
): Promise<Rewriter> {
  const { deviceConfig, maxSteps } = context;
  const data = { pairs: getTrainingPairs(context), valid: getValidPairs(context) };
  return train({ ...data, ...deviceConfig, maxSteps, ...options });
}

/** Times one complete training run, and reports its elapsed time and its throughput in pairs. */
export async function benchDefaultTraining(context: BenchContext): Promise<Comparison[]> {
  const { rewriter, seconds } = await measureTime(async () => ({
    rewriter: await trainDefault(context, {}),
  }));
  const { history, trainPairs } = rewriter.training!;
  await rewriter.dispose();

  const singleRoundContext = { ...context, rounds: 1 };
  const buntai = { name: 'buntai', run: () => Promise.resolve({ seconds }) };
  const name = `A whole run on ${getTrainingPairs(context).length} pairs`;
  const elapsedTime = await compareBackends({ name, buntai }, singleRoundContext);
  // `maxSteps` can end the run within an epoch, so the number of pairs seen is unknown.
  if (context.maxSteps !== undefined) return [elapsedTime];
  const itemCount = { count: trainPairs! * history.length, unit: 'pairs' };
  return [
    elapsedTime,
    await compareBackends(
      { name: `Its ${history.length} epochs`, itemCount, buntai },
      singleRoundContext,
    ),
  ];
}
