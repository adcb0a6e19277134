// Times every job at several input sizes, and prints a Markdown table. Usage: node
// dist/bench/scaling.js --help
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { parsePositiveInteger } from '../lib/cli/options/flags';
import { getErrorMessage } from '../lib/core/errors';
import { train } from '../lib/training/train';
import { readCorpus } from './corpus';
import type { ScalingConfig, InputSize } from './scaling/inputs';
import { JOBS } from './scaling/jobs';
import { type Measurement, measureInChildProcess } from './scaling/measure';

interface ScalingFlags {
  readonly jobs: string[];
  readonly maxLines: number;
  readonly model?: string;
  readonly threads?: number;
  readonly cli: boolean;
}

const MODEL_PAIR_COUNT = 1000;

const formatSeconds = (value?: number): string => value?.toFixed(value < 1 ? 2 : 1) ?? '-';
const formatCompact = (value: number): string =>
  value.toLocaleString('en', { notation: 'compact' });

const COLUMNS: Record<string, (measurement: Measurement, size: InputSize) => string> = {
  Lines: (_, { lines, characters }) =>
    formatCompact(lines) + (characters ? `×${formatCompact(characters)}` : ''),
  'API, s': (measurement) => formatSeconds(measurement.seconds),
  'CPU, s': (measurement) => formatSeconds(measurement.cpuSeconds),
  'CLI, s': (measurement) => formatSeconds(measurement.cliSeconds),
  'Longest stall, ms': (measurement) => measurement.stallMs.toFixed(0),
  'Peak memory, MiB': (measurement) => measurement.peakMebibytes.toFixed(0),
};

function printRow(cells: readonly string[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

async function runScaling({ jobs, maxLines, model, threads, cli }: ScalingFlags): Promise<void> {
  const tempDirectory = await mkdtemp(join(tmpdir(), 'buntai-scaling-'));
  const corpusPath = join(tempDirectory, 'corpus.json');
  const config: ScalingConfig = {
    corpusPath,
    tempDirectory,
    model: model ?? join(tempDirectory, 'model'),
    threads,
  };
  try {
    const { train: corpusPairs } = await readCorpus(process.env.BUNTAI_DATA);
    await writeFile(corpusPath, JSON.stringify(corpusPairs, ['source', 'target']));
    if (model === undefined && jobs.some((name) => JOBS[name]!.needsModel)) {
      const pairs = corpusPairs.slice(0, MODEL_PAIR_COUNT);
      await (await train({ pairs, out: config.model, threads })).dispose();
    }
    const headings = ['Job', ...Object.keys(COLUMNS)];
    printRow(headings);
    printRow(headings.map(() => '---'));
    for (const job of jobs) {
      const sizes = JOBS[job]!.sizes.map((size) => ({
        ...size,
        lines: Math.min(size.lines, maxLines),
      }));
      const distinctSizes = [
        ...new Map(sizes.map((size) => [JSON.stringify(size), size])).values(),
      ];
      const measurements: Measurement[] = [];
      for (const size of distinctSizes) {
        const includeCli = cli && !(JOBS[job]!.timesCliOnce && measurements.length > 0);
        measurements.push(await measureInChildProcess({ job, size, config, includeCli }));
      }
      const cells = Object.values(COLUMNS).map((formatCell) =>
        measurements
          .map((measurement, index) => formatCell(measurement, distinctSizes[index]!))
          .join(' / '),
      );
      printRow([job, ...cells]);
    }
  } finally {
    await rm(tempDirectory, { recursive: true });
  }
}

new Command('scaling')
  .description(
    'Time each job at several input sizes. The text is SNOW T15 from the BUNTAI_DATA ' +
      'directory, or else the embedded sample. "100×1K" means 100 sentences of 1,000 ' +
      'characters. CLI times include process startup and reading the input files.',
  )
  .addOption(
    new Option('--jobs <names...>', 'Jobs to time.')
      .choices(Object.keys(JOBS))
      .default(Object.keys(JOBS), 'all'),
  )
  .option('--max-lines <n>', 'Maximum number of input lines.', parsePositiveInteger, 1_000_000)
  .option(
    '--model <directory>',
    'Model directory for the jobs that need one. Default: a model trained on ' +
      `${MODEL_PAIR_COUNT} pairs.`,
  )
  .option(
    '--threads <n>',
    'Number of CPU threads for the model. Default: the number of cores, up to 8.',
    parsePositiveInteger,
  )
  .option('--no-cli', 'Time only the API. Default: the CLI is timed too.')
  .action(runScaling)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(`scaling: ${getErrorMessage(error)}`);
    process.exitCode = 1;
  });
