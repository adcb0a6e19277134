import type { Command } from 'commander';
import { PACKAGE_ROOT } from '../../core/package';
import type { SetupOptions } from '../../setup/setup';

/** Adds `buntai setup`. */
export function addSetupCommand(program: Command): void {
  program
    .command('setup')
    .option(
      '--cuda',
      'Use a CUDA build of LibTorch, downloading one (several GB) if needed. Default: off.',
    )
    .option(
      '--no-system-packages',
      'If system packages are missing, fail and print the command that installs them. ' +
        'Default: run that command.',
    )
    .action(async (options: SetupOptions) => {
      // Loaded here, so that `--help` does not load the setup dependencies.
      const { runSetup: setUp } = await import('../../setup/setup.js');
      await setUp(PACKAGE_ROOT, options);
    });
}
