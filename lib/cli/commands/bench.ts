import { type Command, Option } from 'commander';
import { z } from 'zod';
import { type BenchReport, isUnavailable } from '../../../bench/results';
import type { BenchOptions } from '../../../bench/run-bench';
import { SUITE_NAMES } from '../../../bench/suite-names';
import { BuntaiError } from '../../core/errors';
import { precisionSchema } from '../../model/load';

import { addDeviceOptions, parsePositiveInteger, createListParser } from '../options/flags';

interface BenchFlags extends BenchOptions {
  readonly json?: boolean;
}

const QUICK_FLAGS = { rounds: 1, sentences: 32, pairs: 256, maxSteps: 8 };

/** Adds `buntai bench`, which fails if the outputs of buntai and of a peer library disagree. */
export function addBenchCommand(program: Command): void {
  const command = program
    .command('bench')
    .option(
      '--only <suites>',
      `Comma-separated suites to run, from: ${SUITE_NAMES.join(', ')}. Default: all.`,
      createListParser(z.enum(SUITE_NAMES).array().min(1)),
    )
    .addOption(
      new Option(
        '--precisions <names>',
        'Comma-separated weight precisions for the rewriting suites, from: ' +
          `${precisionSchema.options.join(', ')}.`,
      )
        .argParser(createListParser(precisionSchema.array().min(1)))
        .default(precisionSchema.options, 'all'),
    )
    .addOption(
      new Option(
        '--data <directory>',
        'Directory that contains snow-t15/. Default: BUNTAI_DATA if set, otherwise the ' +
          'embedded sample is the corpus.',
      ).env('BUNTAI_DATA'),
    )
    .option(
      '--japanese-t5 <model>',
      'T5 fine-tuned on SNOW T15: a directory or a Hugging Face name. Default: none, and ' +
        'the japanese-t5 suite is reported as missing.',
    )
    .option(
      '--t5 <model>',
      'T5 for the translation and train-t5 suites: a directory or a Hugging Face name. ' +
        'Default: google-t5/t5-small on a CPU, google-t5/t5-base on a GPU.',
    )
    .option(
      '--transformers-js <directory>',
      'Directory in which npm has installed @huggingface/transformers.',
      '.',
    )
    .option(
      '--keep <directory>',
      'Directory that caches converted and trained models for later runs. Default: they are ' +
        'deleted when the run ends.',
    )
    .option('--rounds <n>', 'Number of timed rounds for each library.', parsePositiveInteger, 3)
    .option('--pairs <n>', 'Maximum number of training pairs.', parsePositiveInteger, 10_000)
    .option(
      '--sentences <n>',
      'Maximum number of sentences in each workload. Default: no limit.',
      parsePositiveInteger,
    )
    .option(
      '--max-steps <n>',
      'Maximum number of optimizer steps in each training run. Default: no limit.',
      parsePositiveInteger,
    )
    .addOption(
      new Option(
        '--quick',
        `Change the defaults to --rounds ${QUICK_FLAGS.rounds} --sentences ${QUICK_FLAGS.sentences} ` +
          `--pairs ${QUICK_FLAGS.pairs} --max-steps ${QUICK_FLAGS.maxSteps}, for a short run. Default: off.`,
      ).implies(QUICK_FLAGS),
    )
    .option(
      '--json',
      'Print the results as JSON on standard output, and the tables on standard error. ' +
        'Default: tables on standard output.',
    )
    .action(runBenchCommand);
  addDeviceOptions(command);
}

async function runBenchCommand({ json, ...options }: BenchFlags): Promise<void> {
  // Loaded here, so that `--help` and usage errors do not load the suites.
  const { runBench } = await import('../../../bench/run-bench.js');
  const { formatEnvironment, formatSuite } = await import('../../../bench/format-results.js');
  const tableStream = json ? process.stderr : process.stdout;
  const report = await runBench(options, {
    onStart: (environment) => tableStream.write(`${formatEnvironment(environment)}\n\n`),
    onStage: (stage) => process.stderr.write(`${stage}\n`),
    onSuite: (suite) => tableStream.write(`${formatSuite(suite)}\n\n`),
  });
  if (json) process.stdout.write(`${JSON.stringify(report)}\n`);
  checkAgreement(report);
}

function checkAgreement({ suites }: BenchReport): void {
  for (const suite of suites) {
    for (const { name, peers } of suite.comparisons) {
      const peer = peers.find(
        (candidate) => !isUnavailable(candidate) && !candidate.agreement.agrees,
      );
      if (!peer) continue;
      const message =
        `${suite.name}, ${name}: the outputs of buntai and ${peer.name} disagree, so the ` +
        'speed ratio is invalid.';
      throw new BuntaiError('PEER_FAILED', message);
    }
  }
}
