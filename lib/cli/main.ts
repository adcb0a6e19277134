#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { getErrorCode, getErrorMessage } from '../core/errors';
import { VERSION } from '../core/package';
import { preloadEngine } from '../native/load';
import { COMMANDS } from './command-registry';
import { checkDistinctFiles } from './options/distinct-files';
import { enforceCompleteWrites } from './output/standard-output';

const EXIT_FAILURE = 1;
const EXIT_USAGE_ERROR = 2;

function reportFailure(message: string, exitCode: number): void {
  process.stderr.write(`buntai: ${message}\n`);
  process.exitCode = exitCode;
}

/** Formats commander's usage errors as one line that ends with the command's `--help`. */
function configureUsageErrors(command: Command): void {
  const helpCommand = [command.parent?.name(), command.name(), '--help'].filter(Boolean).join(' ');
  command.configureOutput({
    outputError: (text) => {
      const message = text
        .replace(/^error: /, '')
        .replace(/\s+/g, ' ')
        .replace(/\.? $/, '');
      reportFailure(`${message}. See \`${helpCommand}\`.`, EXIT_USAGE_ERROR);
    },
  });
}

/**
 * Loads the full definition of the command that `args` select. The other commands get only a name
 * and a description, which is all that the top-level help needs.
 */
async function addCommands(program: Command, args: readonly string[]): Promise<void> {
  const [firstOperand, secondOperand] = args.filter((arg) => !arg.startsWith('-'));
  const isHelpRequest = firstOperand === 'help' || args.includes('--help') || args.includes('-h');
  for (const [name, { description, load, needsEngine }] of Object.entries(COMMANDS)) {
    if (name === (firstOperand === 'help' ? secondOperand : firstOperand)) {
      // LibTorch initializes on a background thread while this thread loads the command's modules.
      if (needsEngine && !isHelpRequest) await preloadEngine();
      load()(program);
    } else {
      program.command(name);
    }
    program.commands.at(-1)!.description(description);
  }
}

async function main(): Promise<void> {
  const program = new Command('buntai')
    .description('Train and run models that rewrite Japanese in another style, from few examples.')
    .version(VERSION, '-V, --version', 'Print the version number.')
    .helpOption('-h, --help', 'Print the help of the command.')
    .helpCommand('help [command]', 'Print the help of a command.')
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .hook('preAction', (_, command) => checkDistinctFiles(command))
    .exitOverride();
  await addCommands(program, process.argv.slice(2));
  for (const command of [program, ...program.commands]) configureUsageErrors(command);
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError)
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE_ERROR;
    else
      reportFailure(
        getErrorMessage(error),
        getErrorCode(error) === 'INVALID_OPTION' ? EXIT_USAGE_ERROR : EXIT_FAILURE,
      );
  }
}

enforceCompleteWrites();
process.stdout.on('error', (error: Error) => {
  // EPIPE means that a reader such as `head` closed the pipe, which is not a failure.
  if (getErrorCode(error) !== 'EPIPE') {
    reportFailure(`standard output cannot be written (${error.message}).`, EXIT_FAILURE);
  }
  process.exit();
});
void main();
