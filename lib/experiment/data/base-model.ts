import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { computeFileChecksum } from '../../io/checksum';
import { createWriteError, createReadError } from '../../io/file-errors';
import { computeModelFingerprint } from '../../model/fingerprint';
import { Rewriter } from '../../inference/rewriter';
import { pretrain } from '../../training/pretrain';
import type { CorpusSplits } from './corpus-splits';
import { hashJson, createIfMissing } from '../artifact-cache';
import { resolveModelName, getRunOptions, type ExperimentContext } from '../runner/context';

/** Identifies a base model in `results.json`. */
export interface BaseModelRecord {
  /** The checksum of its weights, or of its pre-training options and text. */
  readonly checksum: string;
  /** The names of the pre-training files, or `['corpus']` for the corpus's sources. */
  readonly text?: readonly string[];
}

/** The T5 model that an experiment's recipes fine-tune. */
export interface BaseModel {
  readonly record: BaseModelRecord;
  /**
   * Returns the value for the `base` option of `train`, after pre-training the model if it is not
   * cached.
   * @throws `ArtifactPendingError` if another run is pre-training it.
   */
  readonly prepare: () => Promise<string>;
}

/** Relative to the data directory. */
const DEFAULT_TEXT_PATHS = ['wikipedia/sentences.txt', 'chat/sentences.txt'];

/** Validates and hashes the base model or its pre-training text. It trains nothing. */
export async function resolveBaseModel(
  context: ExperimentContext,
  splits: CorpusSplits,
): Promise<BaseModel> {
  const { config, configDirectory, dataDirectory, cache, deviceOptions, callOptions } = context;
  if (typeof config.base === 'string') {
    const name = resolveModelName(config.base, context);
    const model = await Rewriter.load(name, { ...deviceOptions, ...callOptions });
    const checksum = await computeModelFingerprint(model).finally(() => model.dispose());
    return { record: { checksum }, prepare: () => Promise.resolve(name) };
  }
  const { text, ...options } = config.base!;
  const textPaths =
    text?.map((path) => resolve(configDirectory, path)) ??
    (dataDirectory === undefined
      ? []
      : DEFAULT_TEXT_PATHS.map((path) => join(dataDirectory, path)).filter(existsSync));
  const corpusSentences = [...splits.trainPairs, ...splits.translatorPairs].map(
    ({ source }) => source,
  );
  const checksums = await Promise.all(
    textPaths.map((path) =>
      computeFileChecksum(path).catch((cause: unknown) =>
        Promise.reject(createReadError(path, cause)),
      ),
    ),
  );
  const inputs = { options, text: textPaths.length > 0 ? checksums : corpusSentences };
  const outputDirectory = cache.getStagePath('base', inputs);
  const pretrainBaseModel = async (): Promise<void> => {
    context.reportTask('pre-training');
    const files = textPaths.length > 0 ? textPaths : [`${outputDirectory}.txt`];
    if (textPaths.length === 0) {
      await writeFile(files[0]!, corpusSentences.join('\n')).catch((cause: unknown) =>
        Promise.reject(createWriteError(files[0]!, cause)),
      );
    }
    await (
      await pretrain({ ...options, ...getRunOptions(context), files, out: outputDirectory })
    ).dispose();
  };
  const textNames = textPaths.map((path) => join(basename(dirname(path)), basename(path)));
  return {
    record: { checksum: hashJson(inputs), text: textPaths.length > 0 ? textNames : ['corpus'] },
    prepare: () => createIfMissing(outputDirectory, pretrainBaseModel).then(() => outputDirectory),
  };
}
