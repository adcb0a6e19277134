import { getErrorCode } from '../../lib/core/errors';
import type { Pair } from '../../lib/data/pair';
import { loadT5Model } from '../../lib/model/load';
import { releaseResources } from '../../lib/model/types';
import type { NativeModel } from '../../lib/native/engine-addon';
import { awaitJob } from '../../lib/native/job';
import { checkVocabularyCoverage } from '../../lib/tokenizers/sentencepiece/check-coverage';
import type { SentencePieceTokenizer } from '../../lib/tokenizers/sentencepiece/open-tokenizer';
import { encodePairs } from '../../lib/training/data/pair-loader';
import { getLearningRate } from '../../lib/training/config/schedule';
import { getFineTuningConfig } from '../../lib/training/config/t5-presets';
import type { BenchContext } from '../bench-context';
import type { Comparison } from '../results';
import { T5Files } from '../backends/t5-files';
import { TRANSFORMERS_COMMAND } from '../backends/t5-peers';
import { generateEnglishPairs, TO_GERMAN_PREFIX } from '../text/english';
import { getTrainingPairs } from './default-training';
import { compareSteps, MAX_STEP_PAIRS } from './training-steps';

const CPU_STEPS = { stepCount: 8, warmupBatchCount: 2 };
const GPU_STEPS = { stepCount: 100, warmupBatchCount: 20 };

/** Times T5 fine-tuning. Dropout and label smoothing are off, so that the losses are comparable. */
export async function benchT5Steps(context: BenchContext): Promise<Comparison[]> {
  const files = await T5Files.find(context.t5, context.workspace);
  const { architecture, tokenizer, network } = await loadT5Model(
    files.stored,
    context.deviceConfig,
  );
  const examples = await encodePairs(tokenizer, await selectPairs(tokenizer, context));
  const supportsBf16 = await awaitJob(network.supportsBf16());
  await releaseResources(tokenizer, network);
  const loadModel = async (): Promise<NativeModel> => {
    const model = await loadT5Model(files.stored, context.deviceConfig);
    await releaseResources(model.tokenizer);
    return model.network;
  };

  const defaultConfig = getFineTuningConfig(architecture, 0);
  const trainingConfig = {
    ...defaultConfig,
    trainerOptions: { ...defaultConfig.trainerOptions, dropout: 0, labelSmoothing: 0 },
  };
  const { weightDecay, maxGradientNorm } = trainingConfig.trainerOptions;
  const stepCounts = context.deviceConfig.device === 'cpu' ? CPU_STEPS : GPU_STEPS;
  const length = stepCounts.warmupBatchCount + stepCounts.stepCount;
  const learningRates = Array.from({ length }, (_, step) =>
    getLearningRate(trainingConfig, step + 1),
  );
  const modelDirectory = await files.getCheckpointDirectory();
  const comparisons: Comparison[] = [];
  for (const useBf16 of supportsBf16 ? [false, true] : [false]) {
    const request = { modelDirectory, useBf16, learningRates, weightDecay, maxGradientNorm };
    const workload = {
      config: architecture,
      examples,
      trainingConfig,
      useBf16,
      ...stepCounts,
      loadModel,
      peer: { name: 'transformers', backendCommand: TRANSFORMERS_COMMAND, request },
    };
    comparisons.push(await compareSteps(context, workload));
  }
  return comparisons;
}

/** Returns the corpus pairs if the vocabulary covers them, and English pairs otherwise. */
async function selectPairs(
  tokenizer: SentencePieceTokenizer,
  context: BenchContext,
): Promise<Pair[]> {
  const pairs = getTrainingPairs(context).slice(0, MAX_STEP_PAIRS);
  try {
    await checkVocabularyCoverage(tokenizer, pairs, '');
    return pairs;
  } catch (error) {
    if (getErrorCode(error) !== 'UNSUITABLE_BASE') throw error;
    return generateEnglishPairs().map(({ source, target }) => ({
      source: TO_GERMAN_PREFIX + source,
      target,
    }));
  }
}
