import type { Command } from 'commander';

/** A command's registration. Its modules are loaded only if the command line selects it. */
export interface CommandEntry {
  readonly description: string;
  /** Loads the function that adds the command, with its arguments and flags, to the program. */
  readonly load: () => (program: Command) => void;
  /** Whether the command always needs LibTorch, so that `main.ts` can preload the engine. */
  readonly needsEngine?: boolean;
}

/* eslint-disable @typescript-eslint/no-require-imports -- `import()` would also start the ESM loader */

/** The commands by name, in the order in which `--help` lists them. */
export const COMMANDS: Readonly<Record<string, CommandEntry>> = {
  train: {
    description: 'Train a model on source-target pairs, or fine-tune a T5, and save it.',
    load: () => (require('./commands/train') as typeof import('./commands/train')).addTrainCommand,
    needsEngine: true,
  },
  rewrite: {
    description: 'Rewrite text with a model, printing one output line for each input line.',
    load: () =>
      (require('./commands/rewrite') as typeof import('./commands/rewrite')).addRewriteCommand,
    needsEngine: true,
  },
  evaluate: {
    description: 'Evaluate a model on test pairs and compare it with the copy baseline.',
    load: () =>
      (require('./commands/evaluate') as typeof import('./commands/evaluate')).addEvaluateCommand,
    needsEngine: true,
  },
  score: {
    description: 'Score hypotheses against references with BLEU, chrF, METEOR and SARI.',
    load: () => (require('./commands/score') as typeof import('./commands/score')).addScoreCommand,
  },
  data: {
    description:
      'Print the statistics of a file of pairs, and the rows that are skipped or dropped.',
    load: () => (require('./commands/data') as typeof import('./commands/data')).addDataCommand,
  },
  augment: {
    description: 'Augment pairs with new sources by round-trip translation through English.',
    load: () =>
      (require('./commands/augment') as typeof import('./commands/augment')).addAugmentCommand,
  },
  pretrain: {
    description: 'Pre-train a SentencePiece vocabulary and a T5 on plain text, for `train --base`.',
    load: () =>
      (require('./commands/pretrain') as typeof import('./commands/pretrain')).addPretrainCommand,
    needsEngine: true,
  },
  export: {
    description: 'Export a T5 as a checkpoint that transformers loads and CTranslate2 converts.',
    load: () =>
      (require('./commands/export') as typeof import('./commands/export')).addExportCommand,
  },
  experiment: {
    description: 'Run or resume a grid of training runs, and write its results and report.',
    load: () =>
      (require('./commands/experiment') as typeof import('./commands/experiment'))
        .addExperimentCommand,
  },
  bench: {
    description: 'Benchmark rewriting, training and scoring against other libraries.',
    load: () => (require('./commands/bench') as typeof import('./commands/bench')).addBenchCommand,
  },
  setup: {
    description:
      'Install missing system packages, download LibTorch if needed, and build the addons.',
    load: () => (require('./commands/setup') as typeof import('./commands/setup')).addSetupCommand,
  },
  doctor: {
    description: 'Check each component of the installation, and print how to fix any that fails.',
    load: () =>
      (require('./commands/doctor') as typeof import('./commands/doctor')).addDoctorCommand,
  },
};
