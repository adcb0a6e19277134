import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { VERSION } from '../core/package';
import { MODEL_FILES, REVERSE_PREFIX } from '../huggingface/checkpoint/model-files';
import { buildSafetensorsHeader } from '../huggingface/checkpoint/safetensors';
import { computeFileChecksum } from '../io/checksum';
import { createWriteError } from '../io/file-errors';
import type { NativeModel } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import { renderPlots } from '../plot/draw-plots';
import { buildLossPlot } from '../plot/loss-plot';
import { PLOT_WIDTH } from '../plot/plot';
import { getMecabInfo } from '../tokenizers/mecab';
import { type Destination, writeModelDirectory } from './directory';
import { FORMAT_VERSION, type Manifest, serializeManifest } from './manifest';
import { isEditModel, isT5, type Model } from './types';

/** Writes `model` and its reverse model to a model directory, atomically. */
export async function saveModel(model: Model, destination: Destination): Promise<void> {
  await writeModelDirectory(destination, async (directory) => {
    const directions = [
      { model, filePrefix: '' },
      ...(model.reverse ? [{ model: model.reverse, filePrefix: REVERSE_PREFIX }] : []),
    ];
    // Rendering takes longer than writing a small model, so both plots start before any write.
    const pendingPlots = directions.map(({ model }) => renderLossPlot(model));
    for (const [index, { model, filePrefix }] of directions.entries()) {
      const getPath = (name: string): string => join(directory, filePrefix + name);
      const manifest = serializeManifest(await writeWeightsAndTokenizer(model, getPath));
      await writeFile(getPath(MODEL_FILES.manifest), `${JSON.stringify(manifest, undefined, 2)}\n`);
      const svg = await pendingPlots[index];
      if (svg !== undefined) await writeFile(getPath(MODEL_FILES.lossPlot), svg);
    }
  });
}

/**
 * Saves `model` to a temporary directory, which is removed when `callback` settles. The copy omits
 * the reverse model and the training record, so no loss plot is rendered.
 */
export async function withTemporaryCopy<Result>(
  model: Model,
  callback: (directory: string) => Promise<Result>,
): Promise<Result> {
  const parentDirectory = await mkdtemp(join(tmpdir(), 'buntai-')).catch((cause: unknown) => {
    throw createWriteError(tmpdir(), cause);
  });
  try {
    const directory = join(parentDirectory, 'model');
    await saveModel(
      { ...model, training: undefined, reverse: undefined },
      { directory, overwrite: false },
    );
    return await callback(directory);
  } finally {
    await rm(parentDirectory, { recursive: true, force: true });
  }
}

/** Writes the weights of `network` to `path` as float32 safetensors. */
export async function writeWeights(path: string, network: NativeModel): Promise<void> {
  await writeFile(path, buildSafetensorsHeader(await awaitJob(network.getWeightShapes())));
  await awaitJob(network.appendWeights(path));
}

/** Ignores rendering errors: they must not fail a save, and the manifest stores the same losses. */
async function renderLossPlot({ training }: Model): Promise<string | undefined> {
  const plots = training
    ? [buildLossPlot(`Loss (${training.preset})`, training, PLOT_WIDTH.full)]
    : [];
  return (await renderPlots(plots).catch(() => []))[0];
}

/** Returns the manifest, which has the checksums of the written files. */
async function writeWeightsAndTokenizer(
  model: Model,
  getPath: (name: string) => string,
): Promise<Manifest> {
  const writeWithChecksum = async (name: string, data: Uint8Array | string): Promise<string> => {
    await writeFile(getPath(name), data);
    return computeFileChecksum(getPath(name));
  };
  await writeWeights(getPath(MODEL_FILES.weights), model.network);
  const weightsChecksum = await computeFileChecksum(getPath(MODEL_FILES.weights));
  const header = {
    format: 'buntai',
    formatVersion: FORMAT_VERSION,
    writtenBy: VERSION,
    hasReverse: model.reverse !== undefined,
  } as const;
  if (isT5(model)) {
    const { architecture, tokenizer, generation, training } = model;
    const checksums = {
      [MODEL_FILES.sentencePiece]: await writeWithChecksum(
        MODEL_FILES.sentencePiece,
        tokenizer.files.model,
      ),
      [MODEL_FILES.weights]: weightsChecksum,
    };
    return {
      ...header,
      architecture,
      tokenizer: tokenizer.files.settings,
      generation,
      checksums,
      training,
    };
  }
  const { architecture, tokenizer, training } = model;
  // The JSON contains no newline, so Git's line-ending conversion cannot invalidate its checksum.
  const vocabularyJson = JSON.stringify(await awaitJob(tokenizer.serializeVocabulary()));
  const checksums = {
    [MODEL_FILES.vocabulary]: await writeWithChecksum(MODEL_FILES.vocabulary, vocabularyJson),
    ...(isEditModel(model) && {
      [MODEL_FILES.proposerCounts]: await writeWithChecksum(
        MODEL_FILES.proposerCounts,
        await awaitJob(model.tokenizer.serializeCounts()),
      ),
    }),
    [MODEL_FILES.weights]: weightsChecksum,
  };
  const dictionaryEntries = (await getMecabInfo()).entries;
  return { ...header, architecture, dictionaryEntries, checksums, training };
}
