import { z } from 'zod';
import { type Objective, OBJECTIVES } from '../augment/span-corruption';
import { BuntaiError } from '../core/errors';
import { parseOptions } from '../core/options';
import { reportProgress } from '../core/progress';
import { deriveSeed } from '../core/random';
import { TextCorpus } from '../data/text-corpus';
import { resolveDevice } from '../distributed/rank-info';
import type { Rewriter } from '../inference/rewriter';
import { releaseOnFailure, type T5Model } from '../model/types';
import { awaitJob } from '../native/job';
import { loadEngine } from '../native/load';
import { openSentencePiece } from '../tokenizers/sentencepiece/open-tokenizer';
import { MIN_PIECE_COUNT, trainSentencePiece } from '../tokenizers/sentencepiece/train-tokenizer';
import { computeFilesChecksum } from './checkpoint/fingerprint';
import { getConfigDefaults } from './config/option-defaults';
import { checkResume, type RunOptions, runOptionsShape } from './config/options';
import {
  createT5Architecture,
  getPretrainingConfig,
  SIZE_NAMES,
  type SizeName,
  T5_SIZES,
} from './config/t5-presets';
import { type FingerprintInputs, TrainingContext } from './context';
import type { Batch } from './data/pair-loader';
import { packBatches, sampleText, TextLoader } from './data/text-loader';
import { loadBaseModel, readBaseModel } from './model-factory';
import { type TrainedModel, Trainer, type TrainingTask } from './trainer';

/** The options of {@link pretrain}. */
export interface PretrainOptions extends RunOptions {
  /** Plain text files of any size, with one sentence or paragraph per line. */
  readonly files: string | readonly string[];
  /** Without `base`: the model size. Default: `'mini'` on a CPU, and `'small'` on a GPU. */
  readonly size?: SizeName;
  /** Without `base`: the maximum number of SentencePiece pieces, at least 300. Default: depends on `size`. */
  readonly pieces?: number;
  /** The target: `'restore'` is the whole sentence, and `'sentinel'` the masked spans, as in T5. Default: `'restore'`. */
  readonly objective?: Objective;
  /** The text tokens per process and optimizer step. Default: 16,384 for a new `small` or `base`, else 1,024. */
  readonly batchTokens?: number;
}

/** The schema of {@link PretrainOptions}, without `files`. */
export const pretrainOptionsShape = {
  size: z.enum(SIZE_NAMES).optional(),
  pieces: z.int().min(MIN_PIECE_COUNT).max(262_144).optional(),
  objective: z.enum(OBJECTIVES).default('restore'),
  batchTokens: z.int().min(1).max(131_072).optional(),
  ...runOptionsShape,
};

const pathSchema = z.string().min(1);
const optionsSchema = z.strictObject({
  files: z.union([pathSchema, pathSchema.array().min(1)], 'Expected a path or an array of paths'),
  ...pretrainOptionsShape,
});

/** The parsed {@link PretrainOptions}, without `files` and with `size` resolved. */
export interface PretrainSettings extends Omit<z.output<typeof optionsSchema>, 'files'> {
  readonly size: SizeName;
}

type Context = TrainingContext<PretrainSettings>;

/**
 * Trains a SentencePiece vocabulary and a T5 on plain text, or continues pre-training the T5 `base`.
 * The result is a `base` for {@link train}. The text is streamed, so memory is independent of its size.
 * @throws {@link BuntaiError} `EMPTY_INPUT`, or any error of {@link train}.
 * @example
 * const pretrained = await pretrain({ files: ['wikipedia.txt'], out: 'ja-t5', maxMinutes: 30 });
 * await pretrained.dispose();
 * await train({ pairs, base: 'ja-t5', out: 'polite' });
 */
export async function pretrain(options: PretrainOptions): Promise<Rewriter> {
  const { files, ...settings } = await resolveDevice(
    parseOptions('pretrain', optionsSchema, options),
  );
  checkResume('pretrain', settings);
  const { base } = settings;
  if (base !== undefined && (settings.size ?? settings.pieces) !== undefined) {
    const message =
      'pretrain: `base` determines the size and the vocabulary. Omit `size` and `pieces`.';
    throw new BuntaiError('INVALID_OPTION', message);
  }
  const isNewGpuModel = settings.device !== 'cpu' && base === undefined;
  const size = settings.size ?? (isNewGpuModel ? 'small' : 'mini');
  const paths = [files].flat();

  await using context = await TrainingContext.open<PretrainSettings>(
    'pretrain',
    { ...settings, size },
    { hasExplicitThreads: options.threads !== undefined },
  );
  try {
    // Reports an unreadable file from this rank, before the workers receive the paths.
    await TextCorpus.open(paths, context.settings);
    context.broadcastData(paths);

    const finishedModel = await context.startOrResume(
      getPretrainFingerprintInputs(paths, context.settings),
    );
    if (finishedModel) return finishedModel;

    const trainedModel = await pretrainModel(context, paths);
    return await context.finish(trainedModel);
  } catch (error) {
    throw await context.handleFailure(error);
  }
}

/** The {@link FingerprintInputs} of a `pretrain` call. */
export function getPretrainFingerprintInputs(
  paths: readonly string[],
  settings: PretrainSettings,
): FingerprintInputs {
  return {
    computeChecksums: async () => ({ text: await computeFilesChecksum(paths, settings) }),
    async createOptionResolver() {
      const { base } = settings;
      const size = T5_SIZES[settings.size];
      const dimensions =
        base === undefined ? size : (await readBaseModel(base, settings)).architecture;
      const config = getPretrainingConfig(dimensions, base !== undefined);
      const defaults = {
        ...(await getConfigDefaults(config, settings)),
        batchTokens: config.batchTokens,
        maxSteps: size.maxSteps,
        pieces: size.maxPieceCount,
      };
      return (options) => ({ ...defaults, ...options });
    },
  };
}

/** Creates or loads the model, and trains it on the text files at `paths`. */
export async function pretrainModel(
  context: Context,
  paths: readonly string[],
): Promise<TrainedModel> {
  const { settings } = context;
  const { sampleCharacterCount } = T5_SIZES[settings.size];
  const corpus = await TextCorpus.open(paths, settings);
  const { sentences, validSentences } = await sampleText(
    corpus,
    sampleCharacterCount,
    settings.seed,
  );
  // `splice` empties `sentences`, so the sample can be garbage-collected during training.
  const model = context.trackResource(await createInitialModel(context, sentences.splice(0)));
  const task = await createPretrainingTask(context, model, corpus, validSentences);
  const trainer = await Trainer.create(context, model, task);
  await trainer.runStage();
  return trainer.getResult();
}

async function createInitialModel(
  { settings, checkpoints, processGroup }: Context,
  sentences: readonly string[],
): Promise<T5Model> {
  const size = T5_SIZES[settings.size];
  const { base, pieces = size.maxPieceCount, threads, seed, signal } = settings;
  if (base !== undefined) {
    const pairs = sentences.map((text) => ({ source: text, target: text }));
    return loadBaseModel(base, pairs, settings);
  }
  const engine = await loadEngine();
  // The vocabulary depends on `threads`, which may differ between ranks and in a resumed run.
  const tokenizerFiles = await checkpoints.getOrCompute('vocabulary', () =>
    processGroup.runOnRankZero(async () => {
      reportProgress(settings, { type: 'vocabulary', sentences: sentences.length });
      const files = await trainSentencePiece(sentences, { pieces, threads }, signal);
      return { ...files, model: Buffer.from(files.model).toString('base64') };
    }),
  );
  const tokenizer = await openSentencePiece({
    ...tokenizerFiles,
    model: Buffer.from(tokenizerFiles.model, 'base64'),
  });
  return releaseOnFailure([tokenizer], async () => {
    const architecture = createT5Architecture(size, tokenizer.info.vocabularySize);
    const network = await awaitJob(engine.createModel(architecture, settings, seed), signal);
    return { architecture, tokenizer, network, generation: {} };
  });
}

async function createPretrainingTask(
  { settings, processGroup }: Context,
  { architecture, tokenizer }: T5Model,
  corpus: TextCorpus,
  validSentences: ReadonlySet<string>,
): Promise<TrainingTask> {
  const { base, objective, maxSteps = T5_SIZES[settings.size].maxSteps, seed, signal } = settings;
  if (objective === 'sentinel' && tokenizer.info.sentinelIds.length === 0) {
    const message = `${base}: the vocabulary has no sentinel tokens. Set \`objective\` to \`restore\`.`;
    throw new BuntaiError('UNSUITABLE_BASE', message, { path: base });
  }
  const config = getPretrainingConfig(architecture, base !== undefined);
  const batchTokens = (settings.batchTokens ?? config.batchTokens) * processGroup.worldSize;
  const packingConfig = { tokenizer, objective, batchTokens, seed, signal };
  const validPackingConfig = { ...packingConfig, seed: deriveSeed(seed, 'validation') };
  const validBatches: Batch[] = [];
  for await (const batch of packBatches([[...validSentences]], validPackingConfig))
    validBatches.push(batch);
  const loader = new TextLoader(corpus, validSentences, packingConfig, config.stepsPerEpoch);
  return { presetName: 'pre-training', config, loader, validBatches, maxSteps };
}
