import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { createTemporaryDirectory } from '../checkpoint/directories';
import { readTensors } from '../engine/tensors';

export const EAGER_CLI = join(__dirname, 'eager-cli.js');

/** A model directory path that does not exist yet, inside an empty temporary directory. */
export const createOutputPath = () => join(createTemporaryDirectory(), 'model');

/** Runs `train` or `pretrain` to completion, and returns its output directory. */
export async function trainAndSave(trainFunction, options): Promise<string> {
  const { out = createOutputPath() } = options;
  await (await trainFunction({ threads: 1, ...options, out })).dispose();
  return out;
}

/** Runs `train` or `pretrain`, and aborts it after `eventCount` events of type `step` or `epoch`. */
export function trainAndAbort(trainFunction, options, eventCount = 1): Promise<string> {
  const abortController = new AbortController();
  const onProgress = ({ type }) =>
    /step|epoch/.test(type) && --eventCount === 0 && abortController.abort();
  return trainAndSave(trainFunction, { ...options, onProgress, signal: abortController.signal });
}

/** The SHA-256 of each file in `directory`, except SVG files. */
export function getFileChecksums(directory: string): Record<string, string> {
  const hashFile = (name) =>
    createHash('sha256')
      .update(readFileSync(join(directory, name)))
      .digest('hex');
  // ECharts numbers its CSS classes with a process-wide counter, so equal plots can differ as files.
  const names = readdirSync(directory).filter((name) => !name.endsWith('.svg'));
  return Object.fromEntries(names.map((name) => [name, hashFile(name)]));
}

const children = [];
afterAll(() => children.forEach((child) => child.kill('SIGKILL')));

/** Spawns a process, which is killed when the test file ends. `ended` resolves to its status and output. */
export function startProcess(args: string[], env = {}, program = process.execPath) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  children.push(child);
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output))
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const ended = once(child, 'close').then(([status, signal]) => ({ status, signal, ...output }));
  return Object.assign(child, { ended });
}

/** Waits until the running `child` has a checkpoint for `out`. */
export async function waitForCheckpoint(child, out: string): Promise<void> {
  while (!existsSync(join(`${out}.checkpoint`, 'checkpoint.json'))) {
    if (child.exitCode !== null) throw new Error((await child.ended).stderr);
    await setTimeout(5);
  }
}

/** The maximum absolute difference between the weights in two model directories. */
export async function getMaxWeightDifference(...directories: string[]): Promise<number> {
  const [left, right] = await Promise.all(
    directories.map((directory) => readTensors(join(directory, 'model.safetensors'))),
  );
  const getMaxDifference = (name) =>
    left[name].reduce(
      (maximum, value, index) => Math.max(maximum, Math.abs(value - right[name][index])),
      0,
    );
  return Math.max(...Object.keys(left).map(getMaxDifference));
}

/** Spawns one rank for each argument list, with the environment variables that a launcher sets. */
export async function launchRanks(
  rankArguments: string[][],
  getRankEnv = (rank: number) => ({ LOCAL_RANK: rank }),
) {
  const portProbe = createServer().listen(0, '127.0.0.1');
  await once(portProbe, 'listening');
  const sharedEnv = {
    WORLD_SIZE: rankArguments.length,
    MASTER_ADDR: '127.0.0.1',
    MASTER_PORT: portProbe.address().port,
  };
  await once(portProbe.close(), 'close');
  return rankArguments.map((args, rank) =>
    startProcess(args, { ...sharedEnv, RANK: rank, ...getRankEnv(rank) }),
  );
}

/** Converts API options to the equivalent CLI flags. */
export const formatFlags = (options) =>
  Object.entries(options).flatMap(([name, value]) => [
    `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`,
    String(value),
  ]);
