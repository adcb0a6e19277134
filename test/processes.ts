import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import manifest from '../package.json';

export const ROOT = join(__dirname, '..');
export const CLI = join(ROOT, manifest.bin.buntai);

/** Runs Node synchronously in the package root. `dist/` must be built, as `npm test` does. */
export function runNode(args: string[], options = {}) {
  const spawnOptions = { cwd: ROOT, encoding: 'utf8', timeout: 100_000, ...options };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, spawnOptions);
  return { status, stdout, stderr };
}

export const runCli = (args: string[], options = {}) => runNode([CLI, ...args], options);
