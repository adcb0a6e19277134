import { join } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import type { CallOptions } from '../../core/progress';
import type { Selection } from '../../experiment/config/cells';
import { BUILT_IN_EXPERIMENTS } from '../../experiment/config/read-config';
import { buildScoresTable } from '../../experiment/results/results-page';
import {
  type ExperimentOptions,
  runExperiment,
  selectionSchema,
} from '../../experiment/run-experiment';
import { formatTableColumns } from '../../report/html/table';
import { runOptionsShape } from '../../training/config/options';
import { addDeviceOptions, createIntegerParser } from '../options/flags';
import { runInterruptibly } from '../interrupt';
import { padColumn, joinColumns } from '../output/table';

/** Adds `buntai experiment`. */
export function addExperimentCommand(program: Command): void {
  const command = program
    .command('experiment')
    .argument(
      '<experiment>',
      `A built-in experiment (${BUILT_IN_EXPERIMENTS.join(', ')}), or the path of a JSON ` +
        'experiment file.',
    )
    .requiredOption(
      '--out <directory>',
      'Output directory: a new one, or that of an earlier run to resume.',
    )
    .option(
      '--data <directory>',
      'Directory of corpora. Default: BUNTAI_DATA if set, otherwise the corpora are ' +
        'downloaded.',
    )
    .option(
      '--quick',
      'Run the reduced `quick` configuration of the experiment. Default: the full one.',
    )
    .option(
      '--base <model>',
      'T5 to fine-tune, instead of pre-training one: a directory or a Hugging Face name. ' +
        "Default: the experiment's `base`.",
    )
    .option(
      '--only <axis=values>',
      'Run only the grid cells with these comma-separated values on an axis, such as ' +
        'pairs=100,1000 or seed=0. Repeatable. Default: all cells.',
      parseSelection,
    )
    .option(
      '--processes <n>',
      'Number of worker processes that run the cells. Default: one for each GPU, or 1 on a ' +
        'CPU.',
      createIntegerParser(runOptionsShape.processes),
    )
    .option(
      '--resume',
      'Resume an interrupted run. This is the default, so the flag has no effect.',
    )
    .action(runExperimentCommand);
  addDeviceOptions(command);
}

/** Parses one `--only` value, and merges it into the selection from the earlier ones. */
function parseSelection(text: string, previous: Selection = {}): Selection {
  const [, axis = '', valueList = ''] = /^(\w+)=(.+)$/.exec(text) ?? [];
  const isStringAxis = ['pairing', 'filter', 'recipe'].includes(axis);
  const values = valueList
    .split(',')
    .map((value): unknown =>
      !isStringAxis && /^([1-9]\d*|0|true|false)$/.test(value) ? JSON.parse(value) : value,
    );
  const { data } = selectionSchema.safeParse({
    [axis]: [...(previous[axis as keyof Selection] ?? []), ...values],
  });
  if (data) return { ...previous, ...data };
  throw new InvalidArgumentError(
    'Expected AXIS=VALUES, where AXIS is one of ' +
      `${Object.keys(selectionSchema.shape).join(', ')} and VALUES are comma-separated ` +
      'values of that axis.',
  );
}

type ExperimentFlags = Omit<ExperimentOptions, keyof CallOptions> & { readonly resume?: boolean };

async function runExperimentCommand(
  name: string,
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- destructured to omit `resume`
  { resume, ...flags }: ExperimentFlags,
): Promise<void> {
  const { out } = flags;
  const { summaries, missing, credit } = await runInterruptibly(
    out,
    (callOptions) => runExperiment(name, { ...flags, ...callOptions }),
    () => `The finished cells and the checkpoints are in ${out}. To resume, run the same command`,
  );
  if (credit) process.stderr.write(`${credit}\n`);
  const columns = formatTableColumns(buildScoresTable(summaries)).map(({ cells, isNumber }) =>
    padColumn(cells, isNumber ? 'start' : 'end'),
  );
  const missingNote = missing.length > 0 ? ` Cells not run: ${missing.length}.` : '';
  process.stdout.write(
    `${joinColumns(columns)}\n\nSaved ${join(out, 'results.json')} and ${join(out, 'report.html')}.${missingNote}\n`,
  );
}
