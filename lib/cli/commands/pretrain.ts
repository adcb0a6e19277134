import { type Command, Option } from 'commander';
import { OBJECTIVES } from '../../augment/span-corruption';
import { pretrain, type PretrainOptions, pretrainOptionsShape } from '../../training/pretrain';
import { SIZE_NAMES, T5_SIZES } from '../../training/config/t5-presets';
import { createIntegerParser } from '../options/flags';
import { addRunOptions, type RunFlags, runTraining } from '../options/training-run';

function formatSizeDefaults(option: 'maxPieceCount' | 'maxSteps'): string {
  return SIZE_NAMES.map((size) => `${T5_SIZES[size][option]} for ${size}`).join(', ');
}

/** Adds `buntai pretrain`. */
export function addPretrainCommand(program: Command): void {
  const command = program
    .command('pretrain')
    .argument(
      '<text...>',
      'Plain text files of any size, with one sentence or paragraph on each line.',
    );
  addRunOptions(command, {
    maxSteps: `${formatSizeDefaults('maxSteps')}. With --base, the value for mini`,
    learningRate: '0.015 for tiny and mini, 0.01 for small and base, 0.003 with --base',
    warmupSteps: '100',
    maxGradientNorm: '1',
    dropout: '0',
  })
    .addOption(
      new Option(
        '--size <name>',
        'Size of a new model, without --base. Default: mini on a CPU, small on a GPU.',
      ).choices(SIZE_NAMES),
    )
    .option(
      '--pieces <n>',
      'Maximum size of a new SentencePiece vocabulary, without --base. Default: ' +
        `${formatSizeDefaults('maxPieceCount')}.`,
      createIntegerParser(pretrainOptionsShape.pieces),
    )
    .addOption(
      new Option(
        '--objective <name>',
        'Span-corruption target: the whole original sentence (restore), or only the masked ' +
          'spans, as in T5 (sentinel). Default: restore.',
      ).choices(OBJECTIVES),
    )
    .option(
      '--batch-tokens <n>',
      'Number of text tokens in one optimizer step, for each process. Default: 16384 for a ' +
        'new small or base model, otherwise 1024.',
      createIntegerParser(pretrainOptionsShape.batchTokens),
    )
    .action((files: string[], flags: RunFlags & Omit<PretrainOptions, 'files'>) =>
      runTraining(flags, (callOptions) => pretrain({ ...flags, ...callOptions, files })),
    );
}
