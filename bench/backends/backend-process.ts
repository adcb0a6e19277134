import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { BuntaiError } from '../../lib/core/errors';
import { PACKAGE_ROOT } from '../../lib/core/package';

/** The command that starts a backend: buntai, or a peer library that it is compared with. */
export interface BackendCommand {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Appended to the error message if the backend fails to start. */
  readonly hint?: string;
}

/**
 * Returns the command for `script` in `bench/peers/`. The interpreter is the value of the first
 * environment variable that is set among `variables` and `BUNTAI_PYTHON`, or else `python3`.
 */
export function createPythonCommand(
  script: string,
  packages: string,
  ...variables: string[]
): BackendCommand {
  const variableNames = [...variables, 'BUNTAI_PYTHON'];
  return {
    command: variableNames.map((name) => process.env[name]).find(Boolean) ?? 'python3',
    args: ['-B', join(PACKAGE_ROOT, 'bench', 'peers', script)],
    hint: `Set ${variableNames[0]} to a Python interpreter that has ${packages}.`,
  };
}

/** Returns the command that runs `script`, in this directory, with Node.js. */
export function createNodeCommand(script: string): BackendCommand {
  return { command: process.execPath, args: [join(__dirname, script)] };
}

/** A backend in a child process. Each request and each response is one line of JSON. */
export class BackendProcess {
  /** The version of the backend's library. */
  version = '';
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly responses: AsyncIterator<string, undefined>;
  private readonly closed: Promise<void>;
  private stderrText = '';
  private idleBytes: number | undefined;

  private constructor({ command, args, env }: BackendCommand) {
    this.child = spawn(command, args, { env: { ...process.env, ...env } });
    this.child.on('error', (error) => (this.stderrText = error.message));
    this.child.stderr.on('data', (text) => (this.stderrText += String(text)));
    // If the process has exited, `call` reports that when it receives no response.
    this.child.stdin.on('error', () => {});
    this.closed = new Promise((resolve) => this.child.on('close', () => resolve()));
    this.responses = createInterface(this.child.stdout)[Symbol.asyncIterator]();
  }

  /** Starts `backendCommand`, and resolves when it has loaded its libraries. */
  static async start(
    backendCommand: BackendCommand,
    parameters: object = {},
  ): Promise<BackendProcess> {
    const backend = new BackendProcess(backendCommand);
    backend.version = await backend.call<string>('start', parameters, backendCommand.hint);
    backend.idleBytes = await backend.readMemoryBytes('VmRSS');
    return backend;
  }

  /**
   * Calls the backend's function `method` with `parameters`.
   * @throws {@link BuntaiError} `PEER_FAILED` with the last line of stderr, if the process exits.
   */
  async call<T>(method: string, parameters: object, hint?: string): Promise<T> {
    this.child.stdin.write(`${JSON.stringify({ call: method, ...parameters })}\n`);
    const response = await Promise.race([this.responses.next(), this.closed]);
    if (response?.value !== undefined) return JSON.parse(response.value) as T;
    await this.closed;
    const cause =
      this.stderrText.trim().split('\n').at(-1) || 'the backend process exited without a response';
    throw new BuntaiError('PEER_FAILED', hint ? `${cause}. ${hint}` : cause);
  }

  /** Returns the peak resident set size minus that after startup. Linux only. */
  async getPeakBytes(): Promise<number | undefined> {
    const peakBytes = await this.readMemoryBytes('VmHWM');
    return peakBytes && this.idleBytes && peakBytes - this.idleBytes;
  }

  async close(): Promise<void> {
    this.child.kill();
    await this.closed;
  }

  // Reads /proc, because a child's `ru_maxrss` starts at its parent's resident set size.
  private async readMemoryBytes(field: 'VmRSS' | 'VmHWM'): Promise<number | undefined> {
    const status = await readFile(`/proc/${this.child.pid}/status`, 'utf8').catch(() => '');
    const kibibytes = new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(status)?.[1];
    return kibibytes === undefined ? undefined : 1024 * Number(kibibytes);
  }
}

/** Starts `backendCommand`, makes one call, and terminates the process. */
export async function callOnce<T>(
  backendCommand: BackendCommand,
  method: string,
  parameters: object,
): Promise<T> {
  const backend = await BackendProcess.start(backendCommand);
  return backend.call<T>(method, parameters).finally(() => backend.close());
}

/** Returns the version of the library that `backendCommand` runs. Rejects if it is not installed. */
export async function getLibraryVersion(
  backendCommand: BackendCommand,
  parameters?: object,
): Promise<string> {
  const backend = await BackendProcess.start(backendCommand, parameters);
  await backend.close();
  return backend.version;
}
