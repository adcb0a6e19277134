import { type Command, Option } from 'commander';
import { getErrorCode } from '../../core/errors';
import type { CallOptions } from '../../core/progress';
import { METRIC_NAMES } from '../../metrics/statistics/statistics-table';
import type { ValidationScores } from '../../model/types';
import type { Rewriter } from '../../inference/rewriter';
import { METRIC_LABELS } from '../../report/sections/metric-labels';
import { readLauncherRankInfo } from '../../distributed/rank-info';
import { type RunOptions, runOptionsShape } from '../../training/config/options';
import { ModelOnRankZeroError } from '../../training/checkpoint/output-directory';
import { addDeviceOptions, createNumberParser, createIntegerParser } from './flags';
import { runInterruptibly } from '../interrupt';
import { padColumn, joinColumns } from '../output/table';

/** The flags that {@link addRunOptions} adds. */
export interface RunFlags extends Omit<RunOptions, keyof CallOptions> {
  readonly out: string;
}

/** The help's description of each default that differs between `train` and `pretrain`. */
type DefaultDescriptions = Readonly<
  Record<'maxSteps' | 'learningRate' | 'warmupSteps' | 'maxGradientNorm' | 'dropout', string>
>;

/** Adds the flags that `train` and `pretrain` share. */
export function addRunOptions(command: Command, defaults: DefaultDescriptions): Command {
  const createChoiceOption = (flag: string, help: string, choices: readonly string[]): Option =>
    new Option(flag, help).choices(choices);
  return addDeviceOptions(
    command
      .requiredOption(
        '--out <directory>',
        'Output directory for the model. It must be new or empty, unless --overwrite is given.',
      )
      .option(
        '--overwrite',
        'Replace a model in the --out directory. Default: an existing model is an error.',
      )
      .option(
        '--resume',
        'Resume from the checkpoint of an interrupted run of the same command, if there is ' +
          'one. Default: off.',
      )
      .option(
        '--processes <n>',
        'Number of data-parallel processes, each with its own batch. Default: 1, or the world ' +
          'size of a launcher such as torchrun.',
        createIntegerParser(runOptionsShape.processes),
      )
      .option(
        '--base <model>',
        'T5 to initialize from: a directory or a Hugging Face name. Default: random weights.',
      )
      .option(
        '--seed <n>',
        'Random seed. The same seed, data and thread count give the same model. Default: 0.',
        createIntegerParser(runOptionsShape.seed),
      )
      .option(
        '--max-steps <n>',
        'Maximum number of optimizer steps in each training stage. Default: ' +
          `${defaults.maxSteps}.`,
        createIntegerParser(runOptionsShape.maxSteps),
      )
      .option(
        '--max-minutes <n>',
        'Time limit in minutes, after which the model is validated and saved. Default: no ' +
          'limit.',
        createNumberParser(runOptionsShape.maxMinutes),
      )
      .addOption(
        createChoiceOption(
          '--precision <name>',
          'Precision of matrix products. Default: bf16 for a T5 on hardware that supports it, ' +
            'otherwise fp32.',
          runOptionsShape.precision.unwrap().options,
        ),
      )
      .addOption(
        createChoiceOption(
          '--optimizer <name>',
          'Optimizer algorithm. Default: adamw.',
          runOptionsShape.optimizer.unwrap().options,
        ),
      )
      .option(
        '--learning-rate <rate>',
        `Peak learning rate, reached after warmup. Default: ${defaults.learningRate}.`,
        createNumberParser(runOptionsShape.learningRate),
      )
      .option(
        '--warmup-steps <n>',
        'Number of steps over which the learning rate rises linearly from 0. Default: ' +
          `${defaults.warmupSteps}.`,
        createIntegerParser(runOptionsShape.warmupSteps),
      )
      .option(
        '--max-gradient-norm <norm>',
        'Clip the gradient norm to this value; 0 disables clipping. Default: ' +
          `${defaults.maxGradientNorm}.`,
        createNumberParser(runOptionsShape.maxGradientNorm),
      )
      .option(
        '--dropout <probability>',
        `Dropout probability, from 0 to 0.9. Default: ${defaults.dropout}.`,
        createNumberParser(runOptionsShape.dropout),
      ),
  );
}

/**
 * Runs `startTraining`, and prints a summary of the model saved in `out`. Under a launcher, the
 * ranks other than 0 print only `rendezvous` events.
 * @param notes Messages about the input data, for standard error. They are deferred until the first
 * event, so that a run with an invalid option or `out` prints only the error.
 */
export async function runTraining(
  { out, processes }: RunFlags,
  startTraining: (options: CallOptions) => Promise<Rewriter>,
  notes: readonly string[] = [],
): Promise<void> {
  const isRankZero = processes === 1 || !readLauncherRankInfo()?.rank;
  const pendingNotes = [...notes];
  const flushNotes = (): void => {
    for (const note of pendingNotes.splice(0)) process.stderr.write(`${note}\n`);
  };
  const training = runInterruptibly(
    out,
    ({ signal, onProgress }) => {
      const showEvent: CallOptions['onProgress'] = (event) => {
        if (isRankZero) flushNotes();
        return (isRankZero || event.type === 'rendezvous') && onProgress?.(event);
      };
      return startTraining({ signal, onProgress: showEvent });
    },
    ({ path }) => {
      if (!isRankZero) return 'Rank 0 reports the checkpoint, if one was saved';
      return path && `The checkpoint is in ${path}. To resume, run the same command with --resume`;
    },
  );
  if (!isRankZero) {
    await training.catch((error: unknown) => {
      if (!(error instanceof ModelOnRankZeroError)) throw error;
    });
    return;
  }
  const rewriter = await training.catch((error: unknown) => {
    if (getErrorCode(error) === 'UNUSABLE_PAIRS') flushNotes();
    throw error;
  });
  flushNotes();
  const { bestEpoch, history, startLoss, unpaired, validScores } = rewriter.training!;
  const { step, validLoss } = history[bestEpoch - 1]!;
  const baseLossNote = startLoss === undefined ? '' : ` (base model: ${startLoss.toFixed(3)})`;
  process.stdout.write(
    `Saved ${out}: epoch ${bestEpoch} of ${history.length} (step ${step}), with a validation loss ` +
      `of ${validLoss.toFixed(3)}${baseLossNote}.\n`,
  );
  if (unpaired && !unpaired.used) {
    process.stdout.write(
      'The unpaired text did not improve the validation score, so the model trained on the ' +
        'pairs alone was saved.\n',
    );
  }
  if (validScores) process.stdout.write(`\n${formatScores(validScores)}\n`);
}

function formatScores({ pairs, model, copy }: ValidationScores): string {
  const title = `${pairs} validation pair${pairs === 1 ? '' : 's'}`;
  const formatColumn = (label: string, scores: typeof model): string[] =>
    padColumn(
      [label, ...METRIC_NAMES.map((name) => scores[name].toFixed(METRIC_LABELS[name].digits))],
      'start',
    );
  return joinColumns([
    padColumn([title, ...METRIC_NAMES.map((name) => METRIC_LABELS[name].heading)], 'end'),
    formatColumn('model', model),
    formatColumn('copy input', copy),
  ]);
}
