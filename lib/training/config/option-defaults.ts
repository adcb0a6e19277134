import { isDeepStrictEqual } from 'node:util';
import { releaseResources } from '../../model/types';
import type { DeviceConfig } from '../../native/engine-addon';
import { awaitJob } from '../../native/job';
import { loadEngine } from '../../native/load';
import { readBaseModel } from '../model-factory';
import { listCandidatePresets, type TrainingDataset } from '../model-selection';
import { type TrainingConfig, TECHNIQUES, type TrainSettings } from './options';
import type { SupervisedConfig } from './presets';
import { createT5Architecture, T5_SIZES, getFineTuningConfig, getLoraRank } from './t5-presets';

/** Options by name. */
export type OptionValues = Readonly<Record<string, unknown>>;

/**
 * Replaces each unset option with the value that the run uses for it, and normalizes equivalent
 * values. Options with equal results train the same model.
 */
export type OptionResolver = (options: OptionValues) => OptionValues;

const MIN_VOCABULARY_SIZE = 3;

/** The defaults of the options that override a {@link TrainingConfig}. */
export async function getConfigDefaults(
  { trainerOptions, learningRate, warmupSteps, prefersBf16 }: TrainingConfig,
  deviceConfig: DeviceConfig,
): Promise<OptionValues> {
  const { optimizer = 'adamw', maxGradientNorm = 0, dropout } = trainerOptions;
  const precision = prefersBf16 && (await supportsBf16(deviceConfig)) ? 'bf16' : 'fp32';
  return { optimizer, maxGradientNorm, dropout, learningRate, warmupSteps, precision };
}

/** The engine reports this for a model's device, so a minimal model is created on it. */
async function supportsBf16({ device, threads }: DeviceConfig): Promise<boolean> {
  const engine = await loadEngine();
  const architecture = createT5Architecture(T5_SIZES.tiny, MIN_VOCABULARY_SIZE);
  const network = await awaitJob(engine.createModel(architecture, { device, threads }, 0));
  return awaitJob(network.supportsBf16()).finally(() => releaseResources(network));
}

/** The {@link OptionResolver} of a `train` call. */
export async function createTrainOptionResolver(
  dataset: TrainingDataset,
  settings: TrainSettings,
): Promise<OptionResolver> {
  const defaults = { dropDuplicates: false, ...(await getModelDefaults(dataset, settings)) };
  return (options) => {
    const resolvedOptions: Partial<TrainSettings> = { ...defaults, ...options };
    const loraRank = getLoraRank(resolvedOptions);
    const techniques =
      resolvedOptions.techniques &&
      TECHNIQUES.filter((name) => [resolvedOptions.techniques].flat().includes(name));
    return { ...resolvedOptions, lora: loraRank > 0, loraRank, techniques };
  };
}

async function getModelDefaults(
  dataset: TrainingDataset,
  settings: TrainSettings,
): Promise<OptionValues> {
  const getDefaults = async (config: SupervisedConfig): Promise<OptionValues> => ({
    ...(await getConfigDefaults(config, settings)),
    batchSize: config.batchSize,
    techniques: config.jointTraining.techniques,
  });
  if (settings.base !== undefined) {
    const { architecture, tokenizerFiles } = await readBaseModel(settings.base, settings);
    const { prefix, normalization } = tokenizerFiles.settings;
    const config = getFineTuningConfig(architecture, getLoraRank(settings));
    return { ...(await getDefaults(config)), prefix, normalization };
  }
  // An option overrides every candidate model, so it has a default only if all candidates have the same one.
  const presets = await listCandidatePresets(dataset, settings);
  const candidateDefaults = await Promise.all(presets.map(getDefaults));
  const commonEntries = Object.entries(candidateDefaults[0]!).filter(([name, value]) =>
    candidateDefaults.every((defaults) => isDeepStrictEqual(defaults[name], value)),
  );
  return { ...Object.fromEntries(commonEntries), preset: 'default', prefix: '' };
}
