import { type Command, Option } from 'commander';
import { readLines } from '../../data/read-lines';
import { TECHNIQUES, trainOptionsShape } from '../../training/config/options';
import { PRESET_NAMES } from '../../training/config/presets';
import { type TrainOptions, trainWithHooks } from '../../training/train';
import { addFilterOptions, type FilterFlags, parseFilterFlags } from '../options/filter-flags';
import { createListParser, createIntegerParser } from '../options/flags';
import {
  addPairsOptions,
  NO_DIAGNOSE_HELP,
  PAIRS_FORMAT_HELP,
  type PairsFlags,
  readPairsWithOrigin,
  type SecondFileFlags,
} from '../options/pairs-input';
import { addRunOptions, type RunFlags, runTraining } from '../options/training-run';

type FileFlag = 'valid' | 'sourceText' | 'targetText';
type TrainFlags = RunFlags &
  PairsFlags &
  SecondFileFlags<'valid'> &
  FilterFlags &
  Omit<TrainOptions, 'pairs' | FileFlag> &
  Partial<Record<FileFlag, string>>;

/** Adds `buntai train`. */
export function addTrainCommand(program: Command): void {
  const command = program
    .command('train')
    .argument('[pairs]', `Training pairs. ${PAIRS_FORMAT_HELP}`);
  addRunOptions(command, {
    maxSteps: 'no limit',
    learningRate: '0.002, or 0.001 for the yasuno preset, or 0.0003 with --base without LoRA',
    warmupSteps: '50 for the default preset, 200 for free, 0 for yasuno, 30 with --base',
    maxGradientNorm: '1 with --base, otherwise 0',
    dropout: '0.1',
  })
    .option(
      '--valid <file>',
      'File of validation pairs, for early stopping and model selection. Default: a tenth ' +
        'of the distinct sources, up to 1000, is held out.',
    )
    .option('--no-diagnose', NO_DIAGNOSE_HELP)
    .option('--source-text <file>', 'File of unpaired text in the source style. Default: none.')
    .option('--target-text <file>', 'File of unpaired text in the target style. Default: none.')
    .option(
      '--techniques <names>',
      'Comma-separated training techniques for unpaired text, from ' +
        `${TECHNIQUES.join(', ')}; or none. Default: none for the edit model, ` +
        'back-translation for the yasuno preset, otherwise denoising,cycle.',
      createListParser(trainOptionsShape.techniques),
    )
    .addOption(
      new Option(
        '--preset <name>',
        'Architecture and hyperparameters of a new model, without --base. Default: the preset ' +
          'named default.',
      ).choices(PRESET_NAMES),
    )
    .option(
      '--batch-size <n>',
      'Number of pairs in each batch. Default: 32, or 64 for the edit model on more than ' +
        '5000 pairs, or 16 with --base.',
      createIntegerParser(trainOptionsShape.batchSize),
    )
    .option(
      '--accumulation <n>',
      'Number of batches whose gradients are accumulated for one optimizer step. Default: 1.',
      createIntegerParser(trainOptionsShape.accumulation),
    )
    .option(
      '--prefix <text>',
      'Task prefix prepended to each source and saved with the model. Requires --base. ' +
        "Default: the base model's prefix.",
    )
    .addOption(
      new Option(
        '--normalization <name>',
        'Text normalization that the base model was pre-trained with. Requires --base. ' +
          "Default: the base model's setting.",
      ).choices(trainOptionsShape.normalization.unwrap().options),
    )
    .option(
      '--lora',
      'Train only LoRA adapters, and merge them into the weights at the end. Requires ' +
        '--base. Default: all weights are trained.',
    )
    .option(
      '--lora-rank <n>',
      'Rank of the LoRA adapters, from 1 to 256. Implies --lora. Default: 16.',
      createIntegerParser(trainOptionsShape.loraRank),
    )
    .action(runTrain);
  addPairsOptions(addFilterOptions(command), 'valid');
}

async function runTrain(
  path: string | undefined,
  flags: TrainFlags,
  command: Command,
): Promise<void> {
  const {
    sourceColumn,
    targetColumn,
    sheet,
    targetFile,
    validSheet,
    validTargetFile,
    ...otherFlags
  } = flags;
  const { valid, sourceText, targetText, lossModel, ...options } = otherFlags;
  const filters = parseFilterFlags({ ...options, lossModel }, command);
  // If only unpaired text is given, `train` reports the more specific error.
  if ((path ?? sourceText ?? targetText) === undefined)
    command.error("error: missing required argument 'pairs'");
  const files = [path, targetFile, valid, validTargetFile, sourceText, targetText];
  if (files.filter((file) => file === '-').length > 1) {
    command.error('error: only one file can come from standard input');
  }
  const validLayout = {
    sourceColumn,
    targetColumn,
    sheet: validSheet,
    targetFile: validTargetFile,
  };
  const readOptionalLines = async (file?: string): Promise<string[] | undefined> =>
    file === undefined ? file : readLines(file === '-' ? process.stdin : file);
  const inputs = {
    pairs:
      path === undefined
        ? path
        : await readPairsWithOrigin(path, { ...validLayout, sheet, targetFile }),
    valid:
      valid === undefined
        ? valid
        : await readPairsWithOrigin(valid, validLayout, { split: 'valid', fileFlag: 'valid' }),
  };
  const data = {
    pairs: inputs.pairs?.pairs ?? [],
    valid: inputs.valid?.pairs,
    sourceText: await readOptionalLines(sourceText),
    targetText: await readOptionalLines(targetText),
  };
  await runTraining(
    flags,
    (callOptions) =>
      trainWithHooks({ ...options, ...filters, ...callOptions, ...data }, {}, inputs),
    Object.values(inputs).flatMap((input) => input?.direction ?? []),
  );
}
