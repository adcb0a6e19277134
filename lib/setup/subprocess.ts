import { spawn, type StdioOptions } from 'node:child_process';
import which from 'which';

/** A program and its arguments. No shell is involved. */
export type Command = readonly [string, ...string[]];

/** The exit status of a command, and its output if that was captured. */
export interface CommandResult {
  readonly ok: boolean;
  /** Appended to the program's name: "exited with status 1", "was terminated by SIGSEGV". */
  readonly exitDescription: string;
  readonly signal?: NodeJS.Signals;
  readonly stdout: string;
  readonly stderr: string;
}

const CAPTURE_TIMEOUT_MS = 120_000;

function spawnCommand(
  [program, ...args]: Command,
  stdio: StdioOptions,
  { input, timeout }: { input?: string; timeout?: number } = {},
): Promise<CommandResult> {
  return new Promise((resolve) => {
    const child = spawn(program, args, { stdio, timeout, env: process.env });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.setEncoding('utf8').on('data', (text: string) => (output[name] += text));
    }
    // Ignores EPIPE: a program may exit without reading `input`, and its exit status reports
    // failure.
    child.stdin?.on('error', () => undefined).end(input);
    child.on('error', (error) => {
      resolve({ ok: false, exitDescription: `could not be started (${error.message})`, ...output });
    });
    child.on('close', (status, signal) => {
      const exitDescription = signal
        ? `was terminated by ${signal}`
        : `exited with status ${status}`;
      resolve({ ok: status === 0, exitDescription, signal: signal ?? undefined, ...output });
    });
  });
}

/** Runs `command` with a timeout and captures its output. `input` is its stdin. Never rejects. */
export function captureCommand(command: Command, input?: string): Promise<CommandResult> {
  return spawnCommand(command, 'pipe', { input, timeout: CAPTURE_TIMEOUT_MS });
}

/** Runs `command` without a timeout, and forwards its output to standard error. Never rejects. */
export function runCommand(command: Command): Promise<CommandResult> {
  return spawnCommand(command, ['ignore', 2, 2]);
}

/** The most relevant line of a failed command's standard error, or else its exit description. */
export function getFailureMessage({ stderr, exitDescription }: CommandResult): string {
  const lines = stderr.split('\n').filter((line) => line.trim() !== '');
  return (
    lines.find((line) => /error/i.test(line)) ??
    lines[0] ??
    `the process ${exitDescription}`
  ).trim();
}

/** The first of `names` that is an executable on the `PATH`. */
export function findFirstProgram(...names: string[]): string | undefined {
  return names.find((name) => which.sync(name, { nothrow: true, path: process.env.PATH }));
}
