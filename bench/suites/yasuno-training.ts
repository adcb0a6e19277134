import { join } from 'node:path';
import { listSafetensors } from '../../lib/huggingface/checkpoint/safetensors';
import type { Pair } from '../../lib/data/pair';
import { releaseResources } from '../../lib/model/types';
import { writeWeights } from '../../lib/model/save';
import type { ModelConfig } from '../../lib/native/engine-addon';
import { awaitJob } from '../../lib/native/job';
import { loadEngine } from '../../lib/native/load';
import type { NativeTokenizer } from '../../lib/native/text-addon';
import { encodePairs } from '../../lib/training/data/pair-loader';
import { createModel } from '../../lib/training/model-factory';
import { PRESETS } from '../../lib/training/config/presets';
import type { BenchContext } from '../bench-context';
import type { Comparison } from '../results';
import { type BackendCommand, createPythonCommand } from '../backends/backend-process';
import { getTrainingPairs } from './default-training';
import { compareSteps, MAX_STEP_PAIRS } from './training-steps';

/** The parameters from which the PyTorch backend builds its model and optimizer. */
export interface YasunoParameters {
  readonly config: ModelConfig;
  /** The safetensors file of the initial weights. */
  readonly weightsPath: string;
  readonly dropout: number;
  readonly learningRate: number;
}

/** The command that starts the PyTorch backend. */
export const PYTORCH_COMMAND: BackendCommand = createPythonCommand(
  'pytorch.py',
  'torch, numpy and safetensors',
);

const PRESET = PRESETS.yasuno;

/**
 * Creates an untrained `yasuno` model with the vocabulary of `pairs`. The caller releases the
 * tokenizer.
 */
export async function createYasunoModel(
  pairs: readonly Pair[],
  { deviceConfig, workspace }: BenchContext,
): Promise<{ tokenizer: NativeTokenizer; modelParameters: YasunoParameters }> {
  const { architecture, trainerOptions, learningRate } = PRESET;
  const { tokenizer, network } = await createModel(
    architecture,
    { pairs },
    { ...deviceConfig, seed: 0 },
  );
  const config = { ...architecture, ...(await awaitJob(tokenizer.getVocabularySizes())) };
  const weightsPath = join(workspace.tempDirectory, 'yasuno.safetensors');
  await writeWeights(weightsPath, network);
  await releaseResources(network);
  return {
    tokenizer,
    modelParameters: { config, weightsPath, dropout: trainerOptions.dropout, learningRate },
  };
}

/** Times optimizer steps of the `yasuno` model in float32. */
export async function benchYasunoSteps(context: BenchContext): Promise<Comparison[]> {
  const pairs = getTrainingPairs(context).slice(0, MAX_STEP_PAIRS);
  const { tokenizer, modelParameters } = await createYasunoModel(pairs, context);
  const examples = await encodePairs(tokenizer, pairs);
  await releaseResources(tokenizer);
  const [engine, tensors] = await Promise.all([
    loadEngine(),
    listSafetensors(modelParameters.weightsPath),
  ]);
  const comparison = await compareSteps(context, {
    config: modelParameters.config,
    examples,
    trainingConfig: PRESET,
    useBf16: false,
    stepCount: 96,
    warmupBatchCount: 4,
    loadModel: () =>
      awaitJob(engine.loadModel(modelParameters.config, context.deviceConfig, tensors)),
    peer: { name: 'PyTorch', backendCommand: PYTORCH_COMMAND, request: modelParameters },
  });
  return [comparison];
}
