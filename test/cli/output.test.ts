import { spawnSync } from 'node:child_process';
import { linkSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, ROOT } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

const MODEL = join(ROOT, 'test/formats/fixtures/model-1-default');
const TEXT = '明日は雨が降る。\n'.repeat(60);
const PAIRS = '{"source":"雨だ。","target":"雨です。"}\n'.repeat(30);

/** Runs a bash script that can call `buntai`, and `rewrite` for `buntai rewrite MODEL`. */
function runScript(script: string) {
  const functions = `buntai() { "$NODE" "$CLI" "$@"; }; rewrite() { buntai rewrite "$MODEL" --threads 1 "$@"; }`;
  const { status, stderr } = spawnSync('bash', ['-c', `${functions}; ${script}`], {
    cwd: tempDirectory,
    env: { ...process.env, NODE: process.execPath, CLI, MODEL },
    encoding: 'utf8',
    timeout: 60_000,
  });
  return { status, stderr };
}

const readText = (name: string) => readFileSync(join(tempDirectory, name), 'utf8');

beforeAll(() => {
  linkSync(writeTempFile('', 'a.txt'), join(tempDirectory, 'hard.txt'));
  symlinkSync('a.txt', join(tempDirectory, 'soft.txt'));
  symlinkSync('pairs.jsonl', join(tempDirectory, 'pairs.html'));
});

beforeEach(() => {
  writeTempFile(TEXT, 'a.txt');
  writeTempFile(TEXT, 'b.txt');
  writeTempFile(PAIRS, 'pairs.jsonl');
});

test.each([
  'buntai data pairs.jsonl --jsonl',
  'buntai score a.txt b.txt --tokenizer char --per-sentence',
  'buntai train --help',
  'rewrite a.txt',
])('`%s` fails if a file size limit truncates its output', (command) => {
  expect(runScript(`trap '' XFSZ; ulimit -f 1; ${command} > out`)).toEqual({
    status: 1,
    stderr: expect.stringMatching(
      /^(pairs\.jsonl: the source is .*\n)?buntai: standard output cannot be written \(EFBIG.*\n$/,
    ),
  });
});

test('output to another file is complete, and is appended with >>', () => {
  const command = 'buntai data - --jsonl < pairs.jsonl';
  expect(runScript(`${command} > out && ${command} >> out`).status).toBe(0);
  expect(readText('out')).toBe(PAIRS + PAIRS);
});

test.each([
  'rewrite a.txt >> a.txt',
  'rewrite soft.txt >> hard.txt',
  'rewrite < a.txt >> a.txt',
  'rewrite b.txt --keep-file a.txt >> a.txt',
  'buntai score b.txt b.txt a.txt >> a.txt',
  'buntai data b.txt --target-file - < a.txt >> a.txt',
  'buntai data pairs.jsonl --report pairs.html',
  'buntai data pairs.jsonl --report page.html > page.html',
  'buntai augment pairs.jsonl --to-english "$MODEL" --out ./pairs.jsonl --overwrite',
])('`%s` is rejected, and changes no input', (script) => {
  // The file size limit terminates a command that reads its own output.
  expect(runScript(`ulimit -f 1000; ${script}`)).toEqual({
    status: 1,
    stderr: expect.stringMatching(/^buntai: .* is the same file as .*\n$/),
  });
  expect([readText('a.txt'), readText('pairs.jsonl')]).toEqual([TEXT, PAIRS]);
});

test('an input that the shell has truncated with > is rejected', () => {
  expect(runScript('rewrite a.txt > a.txt')).toEqual({
    status: 1,
    stderr: expect.stringContaining('a.txt: this input is the same file as standard output'),
  });
});

test.each(['rewrite < /dev/null > /dev/null', 'buntai data pairs.jsonl < a.txt >> a.txt'])(
  '`%s` reads no file that it writes, and succeeds',
  (script) => expect(runScript(script).status).toBe(0),
);
