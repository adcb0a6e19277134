import { execFile } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { useMockMachine, type MockMachine } from './mock-machine';

const BOOTSTRAP_SCRIPT = readFileSync(join(__dirname, '../../scripts/bootstrap.js'));

const TSC_SCRIPT = `#!${process.execPath}
const fs = require('node:fs');
fs.appendFileSync(process.env.HOME + '/calls.log', 'tsc\\n');
fs.writeFileSync('dist/lib/a.js', '');
process.exitCode = fs.readFileSync('lib/a.ts', 'utf8') === 'invalid' ? 2 : 0;
`;

const createLockFile = (version: string) => ({
  'package/package-lock.json': JSON.stringify({
    packages: { '': {}, 'node_modules/typescript': { version } },
  }),
});

let machine: MockMachine;
useMockMachine((started) => {
  machine = started;
  machine.writeFiles({
    ...createLockFile('5.0.0'),
    tsc: TSC_SCRIPT,
    'package/scripts/bootstrap.js': BOOTSTRAP_SCRIPT,
    'package/tsconfig.json': '{ "include": ["lib", "bench"] }',
    'package/lib/a.ts': '',
  });
  chmodSync(machine.getPath('tsc'), 0o755);
  machine.addProgram(
    'npm',
    `mkdir -p node_modules/typescript node_modules/.bin
     cp "$HOME/tsc" node_modules/.bin
     cp package-lock.json node_modules/.package-lock.json`,
  );
});

/** Runs the script, and returns the programs that have run so far. */
async function runBootstrap(): Promise<string[]> {
  const script = join(machine.root, 'scripts/bootstrap.js');
  await promisify(execFile)(process.execPath, [script], { env: process.env });
  return machine.getCalls().map((call) => call.split(' ')[0]!);
}

test('concurrent runs in a fresh clone install and compile once, development packages included', async () => {
  await Promise.all([runBootstrap(), runBootstrap()]);
  expect(machine.getCalls()).toEqual([expect.stringMatching(/^npm ci --include=dev/), 'tsc']);
});

test.each<[string, string[], () => unknown]>([
  ['nothing changes', [], () => {}],
  ['a source changes', ['tsc'], () => machine.writeFiles({ 'package/lib/a.ts': '1' })],
  ['an output is deleted', ['tsc'], () => machine.removeFiles('package/dist/lib/a.js')],
  ['a package is deleted', ['npm'], () => machine.removeFiles('package/node_modules/typescript')],
  ['the lock file changes', ['npm', 'tsc'], () => machine.writeFiles(createLockFile('5.1.0'))],
])('when %s, it runs %j', async (_, programs, applyChange) => {
  await runBootstrap();
  machine.clearCalls();
  applyChange();
  expect(await runBootstrap()).toEqual(programs);
});

test('a failed compilation fails again', async () => {
  machine.writeFiles({ 'package/lib/a.ts': 'invalid' });
  await expect(runBootstrap()).rejects.toThrow('tsc failed');
  await expect(runBootstrap()).rejects.toThrow('tsc failed');
});

test('an installed package is not modified', async () => {
  machine.removeFiles('package/tsconfig.json');
  expect(await runBootstrap()).toEqual([]);
});
