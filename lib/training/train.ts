import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import { parseOptions } from '../core/options';
import { checkFilterOptions, type FilterOptions } from '../data/filters/filter-options';
import { checkPairs, type Pair } from '../data/pair';
import type { Rewriter } from '../inference/rewriter';
import { getMecabInfo } from '../tokenizers/mecab';
import { computeItemsChecksum } from './checkpoint/fingerprint';
import { createTrainOptionResolver } from './config/option-defaults';
import {
  checkResume,
  type RunOptions,
  type Technique,
  trainOptionsShape,
  type TrainSettings,
} from './config/options';
import { type PresetName, PRESETS } from './config/presets';
import { type FingerprintInputs, TrainingContext } from './context';
import { type PairOrigins, preparePairs } from './data/prepare-pairs';
import { prepareText } from './data/prepare-text';
import type { TrainingHooks } from './hooks';
import { selectModel, type TrainingDataset } from './model-selection';

/** The options of {@link train}. The filters do not apply to the validation pairs. */
export interface TrainOptions extends RunOptions, FilterOptions {
  /** The training examples. */
  readonly pairs: readonly Pair[];
  /** The validation pairs, for early stopping. Default: 10% of the distinct sources, at most 1,000, are held out. */
  readonly valid?: readonly Pair[];
  /** Drops defective rows of `pairs` and `valid` if they are few, and throws if they are many. Default: true. */
  readonly diagnose?: boolean;
  /** Unpaired text in the source style, as sentences or paragraphs. Default: none. */
  readonly sourceText?: readonly string[];
  /** Unpaired text in the target style. It improves the model more than `sourceText`. Default: none. */
  readonly targetText?: readonly string[];
  /** The training objectives for the unpaired text. Default: depends on the model family. */
  readonly techniques?: readonly Technique[];
  /** Without `base`: the architecture and the hyperparameters. Default: `'default'`. */
  readonly preset?: PresetName;
  /** The pairs in one forward pass. Default: the preset's, or 16 with `base`. */
  readonly batchSize?: number;
  /** The batches whose gradients are accumulated for one optimizer step. Default: 1. */
  readonly accumulation?: number;
  /** With `base`: the task prefix of each source, in training and in rewriting. Default: the base's. */
  readonly prefix?: string;
  /** With `base`: `'neologd'` if the base was pre-trained on NEologd-normalized text. Default: the base's. */
  readonly normalization?: 'none' | 'neologd';
  /** With `base`: trains only LoRA adapters, and merges them into the weights at the end. Default: false. */
  readonly lora?: boolean;
  /** The rank of the LoRA adapters, at most 256. Setting it implies `lora`. Default: 16. */
  readonly loraRank?: number;
}

// `prepareText` validates the elements, in chunks that do not block the event loop.
const textSchema = z.custom<unknown[]>(Array.isArray, 'expected an array of strings').optional();

const optionsSchema = z.strictObject({
  pairs: z.unknown().optional(),
  valid: z.unknown().optional(),
  diagnose: z.boolean().optional(),
  sourceText: textSchema,
  targetText: textSchema,
  ...trainOptionsShape,
});

type ParsedOptions = z.output<typeof optionsSchema>;

/**
 * Trains a new model on pairs, or fine-tunes the T5 `base`, and returns it with the weights that
 * performed best on the validation pairs.
 * @throws {@link BuntaiError} Before the first step: `UNUSABLE_PAIRS`, `TOO_FEW_PAIRS`, `INPUT_TOO_LARGE`,
 *   `OUTPUT_EXISTS`, `OUTPUT_BUSY`, `FILE_UNWRITABLE`, `RUN_MISMATCH`, `UNSUITABLE_BASE` or any error of
 *   `Rewriter.load`. Later: `RANK_LOST`, or `NON_FINITE_LOSS` after saving the best weights so far in `out`.
 * @example
 * const rewriter = await train({ pairs: await readPairs('polite.tsv'), out: 'polite' });
 * await rewriter.rewrite('明日は休む。'); // '明日は休みます。'
 */
export function train(options: TrainOptions): Promise<Rewriter> {
  return trainWithHooks(options, {});
}

/**
 * {@link train} with its internal parameters.
 * @param hooks Set by experiments.
 * @param origins Set by the CLI, so that messages name the input file and line.
 */
export async function trainWithHooks(
  options: TrainOptions,
  hooks: TrainingHooks,
  origins?: PairOrigins,
): Promise<Rewriter> {
  const { pairs, valid, sourceText, targetText, pairLoss, diagnose, ...settings } =
    checkTrainOptions('train', options);
  // Copied before the first await, because the caller may modify its arrays during training.
  const inputPairs = checkPairs('pairs', pairs).slice();
  const validPairs = valid === undefined ? undefined : checkPairs('valid', valid).slice();
  const inputText = { source: sourceText?.slice(), target: targetText?.slice() };
  const { splitsSentences } = PRESETS[settings.preset ?? 'default'];
  const { checkpointDirectory } = hooks;
  if (checkpointDirectory === undefined) checkResume('train', settings);

  await using context = await TrainingContext.open<TrainSettings>('train', settings, {
    hasExplicitThreads: options.threads !== undefined,
    checkpointDirectory,
  });
  try {
    const pairSettings = { ...context.settings, pairLoss, splitsSentences, diagnose, origins };
    const splits = await preparePairs(inputPairs, validPairs, pairSettings);
    const dataset = {
      ...splits,
      text: await prepareText(inputText, splits.valid, context.settings),
    };
    context.broadcastData(dataset);

    const finishedModel = await context.startOrResume(
      getTrainFingerprintInputs(dataset, context.settings),
    );
    if (finishedModel) return finishedModel;

    const trainedModel = await selectModel(context, dataset, hooks);
    return await context.finish(trainedModel);
  } catch (error) {
    throw await context.handleFailure(error);
  }
}

/** The {@link FingerprintInputs} of a `train` call. */
export function getTrainFingerprintInputs(
  dataset: TrainingDataset,
  settings: TrainSettings,
): FingerprintInputs {
  const { train, valid, heldOut, text } = dataset;
  return {
    createOptionResolver: () => createTrainOptionResolver(dataset, settings),
    async computeChecksums() {
      const parts = {
        'training pairs': [...train, ...heldOut],
        'validation pairs': valid,
        'source-style text': text?.source ?? [],
        'target-style text': text?.target ?? [],
        'MeCab dictionary': settings.base === undefined ? [(await getMecabInfo()).entries] : [],
      };
      const checksums: Record<string, string> = {};
      for (const [name, items] of Object.entries<readonly unknown[]>(parts)) {
        if (items.length > 0) checksums[name] = await computeItemsChecksum(items, settings);
      }
      return checksums;
    },
  };
}

/** @throws {@link BuntaiError} for an invalid option or combination. The message starts with `functionName`. */
export function checkTrainOptions(functionName: string, options: TrainOptions): ParsedOptions {
  const parsedOptions = parseOptions(functionName, optionsSchema, options);
  checkOptionCombination(functionName, parsedOptions);
  checkFilterOptions(functionName, parsedOptions);
  return parsedOptions;
}

function checkOptionCombination(functionName: string, options: ParsedOptions): void {
  const throwInvalidOption = (message: string): never => {
    throw new BuntaiError('INVALID_OPTION', `${functionName}: ${message}.`);
  };
  const { base, preset, lora, loraRank, prefix, normalization } = options;
  if (base !== undefined && preset !== undefined) {
    throwInvalidOption(
      '`preset` creates a new model and `base` fine-tunes an existing one. Set only one of them',
    );
  }
  const { sourceText, targetText, techniques } = options;
  const hasText = sourceText !== undefined || targetText !== undefined;
  if (hasText && !(options.pairs as unknown[] | undefined)?.length) {
    throw new BuntaiError(
      'TOO_FEW_PAIRS',
      'train: `pairs` is empty, and unpaired text alone does not define a mapping between styles. ' +
        'Provide `pairs` as well; 100 are enough to start.',
    );
  }
  if (techniques && !hasText)
    throwInvalidOption(
      '`techniques` requires unpaired text. Set `sourceText` or `targetText`, or omit `techniques`',
    );
  if (preset === 'yasuno' && (targetText || techniques)) {
    throwInvalidOption(
      'the `yasuno` preset has a fixed cycle objective on source-style text. Omit `targetText` and `techniques`',
    );
  }
  if (lora === false && loraRank !== undefined)
    throwInvalidOption('`loraRank` cannot be set when `lora` is false');
  const t5Option = Object.entries({ lora, loraRank, prefix, normalization }).find(
    ([, value]) => value,
  );
  if (base === undefined && t5Option)
    throwInvalidOption(`\`${t5Option[0]}\` applies only to a T5. Set \`base\``);
}
