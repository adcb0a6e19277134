import { logStatus } from './log-status';
import { captureCommand, findFirstProgram, runCommand } from './subprocess';

// Uses find_spec because importing torch takes seconds. The empty entry of sys.path is the working
// directory.
const PRINT_TORCH_DIRECTORY = `
import sys
sys.path = [entry for entry in sys.path if entry]
from importlib.util import find_spec
print(find_spec("torch").submodule_search_locations[0])
`;

function findPython(): string | undefined {
  return findFirstProgram('python3', 'python');
}

/** The directory of the `torch` package that the Python on the `PATH` would import. */
export async function findPythonTorch(): Promise<string | undefined> {
  const python = findPython();
  if (python === undefined) return undefined;
  const result = await captureCommand([python, '-c', PRINT_TORCH_DIRECTORY]);
  return result.ok ? result.stdout.trim().split('\n').at(-1) : undefined;
}

/**
 * Runs pip with the user's configuration. It accepts only wheels, so no downloaded code is
 * executed.
 * @returns An error message, or `undefined` on success.
 */
export async function runPip(
  subcommand: 'download' | 'install',
  args: string[],
): Promise<string | undefined> {
  const python = findPython();
  if (python === undefined) return 'there is no Python on the PATH to run pip';
  const command = [python, '-m', 'pip', subcommand, '--only-binary', ':all:', ...args] as const;
  logStatus(command.join(' '));
  const result = await runCommand(command);
  return result.ok ? undefined : `pip ${result.exitDescription}`;
}
