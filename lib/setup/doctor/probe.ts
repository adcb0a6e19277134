import { join } from 'node:path';
import type { ErrorCode } from '../../core/errors';
import type { Probes } from './probe-process';
import { captureCommand, getFailureMessage } from '../subprocess';

/** The result of a probe, or its error. `code` is absent if the process crashed. */
export type ProbeResult<Name extends keyof Probes> =
  Awaited<ReturnType<Probes[Name]>> | { readonly errorMessage: string; readonly code?: ErrorCode };

/** Runs a probe in a child process, because a corrupt addon or dictionary can crash it. */
async function runProbe<Name extends keyof Probes>(
  root: string,
  name: Name,
  ...args: string[]
): Promise<ProbeResult<Name>> {
  const script = join(root, 'dist', 'lib', 'setup', 'doctor', 'probe-process.js');
  const result = await captureCommand([process.execPath, script, name, ...args]);
  // Native libraries may also write to standard output, so the result is the last line.
  const lastLine = result.stdout.trim().split('\n').at(-1)!;
  if (result.ok && lastLine.startsWith('{')) return JSON.parse(lastLine) as ProbeResult<Name>;
  return {
    errorMessage: result.signal
      ? `the probe process ${result.exitDescription}`
      : getFailureMessage(result),
  };
}

/** Loads the text addon of the package in `root`. */
export function probeText(root: string): Promise<ProbeResult<'text'>> {
  return runProbe(root, 'text');
}

/** Tokenizes a sentence with the dictionary in `directory`. */
export function probeDictionary(
  root: string,
  directory: string,
): Promise<ProbeResult<'dictionary'>> {
  return runProbe(root, 'dictionary', directory);
}

/** Loads the engine addon of the package in `root` and runs a matrix multiplication. */
export function probeEngine(root: string): Promise<ProbeResult<'engine'>> {
  return runProbe(root, 'engine');
}
