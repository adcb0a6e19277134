import type { Command } from 'commander';
import { exportModel, type ExportOptions } from '../../model/export';
import { runInterruptibly } from '../interrupt';

/** Adds `buntai export`. */
export function addExportCommand(program: Command): void {
  program
    .command('export')
    .argument('<model>', 'T5 to export: a directory or a Hugging Face name.')
    .requiredOption(
      '--out <directory>',
      'Output directory for the checkpoint. It must be new or empty.',
    )
    .action(async (model: string, flags: ExportOptions) => {
      await runInterruptibly(flags.out, (callOptions) =>
        exportModel(model, { ...flags, ...callOptions }),
      );
      process.stdout.write(`Exported ${model} to ${flags.out}.\n`);
    });
}
