// Prepares a clone for `buntai setup`: installs the npm packages and compiles the TypeScript, each
// only if out of date. It runs before any package is installed, so it uses only Node.js built-ins.
'use strict';
const { spawnSync } = require('node:child_process');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { setTimeout } = require('node:timers/promises');

const LOCK_PATH = path.join('addons', 'bootstrap.lock');
// Process ids are reused, so a lock older than the longest plausible installation is stale.
const MAX_LOCK_AGE_MS = 10 * 60 * 1000;
const COMPILED_STAMP_PATH = path.join('dist', '.compiled');

function readFileOrEmpty(file) {
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
}

function runCommand(name, program, args) {
  console.error(`buntai: ${name}`);
  const { status, error } = spawnSync(program, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error(`${name} failed: ${error?.message ?? 'see the output above'}.`);
}

function arePackagesCurrent() {
  const readPackages = (file) => JSON.parse(readFileOrEmpty(file) || '{}').packages ?? {};
  // npm writes this file last, so it is absent after an interrupted installation.
  const installed = readPackages(path.join('node_modules', '.package-lock.json'));
  return Object.entries(readPackages('package-lock.json')).every(
    ([directory, { version, optional }]) =>
      directory === '' ||
      optional ||
      (installed[directory]?.version === version && fs.existsSync(directory)),
  );
}

function listSources() {
  return JSON.parse(readFileOrEmpty('tsconfig.json'))
    .include.filter((directory) => fs.existsSync(directory))
    .flatMap((directory) =>
      fs.readdirSync(directory, { recursive: true }).map((name) => path.join(directory, name)),
    )
    .filter((file) => file.endsWith('.ts') && !file.endsWith('.d.ts'))
    .sort();
}

function hashSources() {
  const files = ['tsconfig.json', 'package-lock.json', ...listSources()];
  const contents = JSON.stringify(files.map((file) => [file, readFileOrEmpty(file)]));
  return createHash('sha256').update(contents).digest('hex');
}

function hasAllOutputs() {
  return listSources().every((file) => fs.existsSync(path.join('dist', file.replace(/ts$/, 'js'))));
}

function isDistCurrent() {
  return readFileOrEmpty(COMPILED_STAMP_PATH) === hashSources() && hasAllOutputs();
}

function compileSources() {
  const sourceHash = hashSources();
  // With a .tsbuildinfo file, tsc does not emit a deleted output file again.
  if (!hasAllOutputs()) fs.rmSync(path.join('dist', '.tsbuildinfo'), { force: true });
  fs.rmSync(COMPILED_STAMP_PATH, { force: true });
  runCommand('tsc', path.join('node_modules', '.bin', 'tsc'), []);
  fs.writeFileSync(COMPILED_STAMP_PATH, sourceHash);
}

function isLockStale() {
  try {
    process.kill(Number(fs.readlinkSync(LOCK_PATH)), 0);
    return Date.now() - fs.lstatSync(LOCK_PATH).mtimeMs > MAX_LOCK_AGE_MS;
  } catch (error) {
    return error.code === 'ESRCH';
  }
}

// The lock is a symbolic link, because it is created atomically with its target: the owner's pid.
async function acquireLock() {
  fs.mkdirSync(path.dirname(LOCK_PATH), { recursive: true });
  for (let attempt = 0; ; attempt++) {
    try {
      return fs.symlinkSync(String(process.pid), LOCK_PATH);
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
    if (attempt === 1)
      console.error(`buntai: waiting for the setup process that holds ${LOCK_PATH}`);
    if (isLockStale()) fs.unlinkSync(LOCK_PATH);
    else await setTimeout(200);
  }
}

async function bootstrap() {
  process.chdir(path.join(__dirname, '..'));
  // An installed package has no TypeScript to compile, and the parent project manages its
  // dependencies.
  if (!fs.existsSync('tsconfig.json') || (arePackagesCurrent() && isDistCurrent())) return;
  await acquireLock();
  try {
    if (!arePackagesCurrent()) {
      runCommand('npm ci', 'npm', [
        'ci',
        '--include=dev',
        '--ignore-scripts',
        '--no-audit',
        '--no-fund',
      ]);
    }
    if (!isDistCurrent()) compileSources();
  } finally {
    fs.unlinkSync(LOCK_PATH);
  }
}

bootstrap().catch((error) => {
  console.error(`buntai: ${error.message}`);
  process.exitCode = 1;
});
