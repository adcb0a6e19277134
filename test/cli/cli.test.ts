import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { getFixturePath } from '../checkpoint/directories';
import { SAMPLE_PATH } from '../polite';
import { runCli, CLI, runNode } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

const modelDirectory = join(tempDirectory, 'polite');
const unusedDirectory = join(tempDirectory, 'unused');
let trainResult;

beforeAll(
  () => (trainResult = runCli(['train', SAMPLE_PATH, '--out', modelDirectory, '--threads', '2'])),
);

test('train reports its progress on standard error and its result on standard output', () => {
  expect(trainResult).toEqual({
    status: 0,
    stdout: expect.stringMatching(/^Saved .*polite: epoch \d+ of \d+/),
    stderr: expect.stringMatching(
      /^.*polite\.tsv: the source is column 1 .*\nTraining [\d,]+ parameters/,
    ),
  });
});

test('train prints its validation scores and the copy baseline last', () => {
  const { validScores } = JSON.parse(
    readFileSync(join(modelDirectory, 'model.json'), 'utf8'),
  ).training;
  const formatRow = (name, digits) =>
    [validScores.model, validScores.copy].map((scores) => scores[name].toFixed(digits));
  expect(
    trainResult.stdout
      .trimEnd()
      .split('\n')
      .slice(-5)
      .map((line) => line.split(/ {2,}/)),
  ).toEqual([
    [`${validScores.pairs} validation pairs`, 'model', 'copy input'],
    ['BLEU', ...formatRow('bleu', 2)],
    ['chrF', ...formatRow('chrf', 2)],
    ['METEOR', ...formatRow('meteor', 3)],
    ['SARI', ...formatRow('sari', 2)],
  ]);
  expect(validScores.model.bleu).toBeGreaterThan(validScores.copy.bleu + 10);
});

test('rewrite prints one line for each line of a file or of standard input', () => {
  const input = '\ufeff雨だ。本を読む。\r\n\r\n 𠮷田さんが行く。';
  const expected = {
    status: 0,
    stdout: '雨です。本を読みます。\n\n 𠮷田さんが行きます。\n',
    stderr: '',
  };
  expect(runCli(['rewrite', modelDirectory], { input })).toEqual(expected);
  expect(runCli(['rewrite', modelDirectory, writeTempFile(input)])).toEqual(expected);
  expect(runCli(['rewrite', modelDirectory], { input: '' })).toEqual({ ...expected, stdout: '' });
});

test('rewrite prints each line from a pipe before the next one is written', async () => {
  const child = spawn(process.execPath, [CLI, 'rewrite', modelDirectory, '--threads', '1']);
  const outputLines = createInterface(child.stdout)[Symbol.asyncIterator]();
  for (const [line, expectedLine] of [
    [Buffer.from('iPad\n'), 'iPad'],
    [Buffer.from('894a82be81420d0a', 'hex'), '雨です。'], // In CP932.
    [Buffer.from('\n'), ''],
  ]) {
    child.stdin.write(line);
    expect((await outputLines.next()).value).toBe(expectedLine);
  }
  child.stdin.end();
  expect(await once(child, 'close')).toEqual([0, null]);
});

test('rewrite prints the lines before a failing one, and exits while the pipe is open', async () => {
  const child = spawn(process.execPath, [
    CLI,
    'rewrite',
    modelDirectory,
    '--raw',
    '--threads',
    '1',
  ]);
  const [stdout, stderr] = [child.stdout.toArray(), child.stderr.toArray()];
  child.stdin.write(`雨だ。\n${'あ'.repeat(4097)}\n`);
  expect(await once(child, 'close')).toEqual([1, null]);
  expect((await stdout).join('')).toBe('雨です。\n');
  expect((await stderr).join('')).toMatch(/^buntai: Text 2 has 4097/);
});

test('the help lists every command without loading any', () => {
  const preloadScript = writeTempFile(
    "process.on('exit', () => console.error(Object.keys(require.cache).join()))",
    'preload.cjs',
  );
  const { stdout, stderr } = runNode(['--require', preloadScript, CLI, '--help']);
  expect(stdout).toMatch(/\n {2}rewrite +Rewrite text[^]*\n {2}doctor +Check each component/);
  expect(stderr).not.toContain('zod');
  expect(runCli(['help', 'rewrite']).stdout).toMatch(/Rewrite text[^]*--beams/);
});

test('rewrite --json prints the edits, and reports the lines that reach the token limit', () => {
  const input = '雨だ。\n私は毎朝、駅で新聞を読む。\n';
  const { stdout, stderr } = runCli(['rewrite', modelDirectory, '--json', '--max-tokens', '6'], {
    input,
  });
  expect(
    stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { text: '雨です。', edits: [{ start: 1, end: 2, replacement: 'です' }], truncated: false },
    { text: '私は毎朝、駅で新聞を読む。', truncated: true },
  ]);
  expect(stderr).toMatch(/^Line 2: /);
});

test('evaluate scores the model and the copy baseline', () => {
  const pairs = writeTempFile('私は本を読む。\t私は本を読みます。\n明日は雨だ。\t明日は雨です。\n');
  const scores = JSON.parse(runCli(['evaluate', modelDirectory, pairs, '--json']).stdout);
  expect(scores.bleu).toBeCloseTo(100);
  expect(scores.copy.bleu).toBeLessThan(60);
  expect(runCli(['evaluate', modelDirectory, pairs]).stdout).toMatch(
    /polite +copy input\nBLEU +100\.00/,
  );
});

test.each([
  [
    ['train', join(tempDirectory, 'absent.tsv'), '--out', unusedDirectory],
    1,
    /absent\.tsv: the file does not exist/,
  ],
  [
    ['train', writeTempFile('', 'empty.tsv'), '--out', unusedDirectory],
    1,
    /empty\.tsv: the file is empty/,
  ],
  [
    ['train', writeTempFile('雨だ。\n雪だ。\n', 'one.tsv'), '--out', unusedDirectory],
    1,
    /one\.tsv:1: .*one column/,
  ],
  [
    ['train', SAMPLE_PATH, '--out', modelDirectory],
    1,
    /polite: the directory already contains a model/,
  ],
  [['rewrite', tempDirectory], 1, /this is not a model/],
  [['train', SAMPLE_PATH], 2, /--out.*buntai train --help/],
  [
    ['train', SAMPLE_PATH, '--out', unusedDirectory, '--sed', '1'],
    2,
    /unknown option '--sed'.*--seed/,
  ],
  [
    ['train', SAMPLE_PATH, '--out', unusedDirectory, '--max-steps', '1.5'],
    2,
    /--max-steps.*non-negative integer/,
  ],
  [['rewrite', modelDirectory, '--threads', '0'], 2, /--threads/],
  [['rewrite', modelDirectory, '--device', 'tpu'], 2, /cuda:N/],
  [['rewrite', modelDirectory, '--prefix', 'x: '], 2, /not a T5/],
  [
    ['rewrite', modelDirectory, '--n-best', '3', '--beams', '2'],
    2,
    /`nBest` \(3\) exceeds `beams` \(2\)/,
  ],
  [['export', modelDirectory, '--out', unusedDirectory], 1, /only a T5 can be exported/],
  [
    ['export', getFixturePath('v1.0'), '--out', modelDirectory],
    1,
    /polite: the directory is not empty/,
  ],
  [
    ['train', SAMPLE_PATH, '--out', unusedDirectory, '--base', modelDirectory],
    1,
    /polite: this model is not a T5/,
  ],
  [['train', SAMPLE_PATH, '--out', unusedDirectory, '--lora'], 2, /applies only to a T5/],
  [
    ['train', SAMPLE_PATH, '--out', unusedDirectory, '--learning-rate', 'fast'],
    2,
    /Expected a number/,
  ],
  [
    ['pretrain', writeTempFile(' \n\n', 'blank.txt'), '--out', unusedDirectory],
    1,
    /fewer than two distinct/,
  ],
  [['pretrain', tempDirectory, '--out', unusedDirectory], 1, /the path is a directory/],
  [
    ['data', writeTempFile('雨だ。\nタブ\tを含む。\n雪だ。\n', 'tab.txt')],
    1,
    /tab\.txt:1: .*one column/,
  ],
  [['rewirte'], 2, /unknown command.*rewrite/],
])('invalid input %# prints one error and writes no output', (args, status, message) => {
  const result = runCli(args);
  expect(result).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
  expect(result.stderr).toMatch(/^buntai: .*\n$/);
  expect(existsSync(unusedDirectory)).toBe(false);
});

test('pretrain, train --base, rewrite and export work in sequence', () => {
  const [base, tuned, exported] = ['base', 'tuned', 'hf'].map((name) => join(tempDirectory, name));
  const text = writeTempFile(readFileSync(SAMPLE_PATH, 'utf8').replaceAll('\t', '\n'), 'text.txt');
  const stepLimitFlags = ['--max-steps', '2'];
  for (const args of [
    [
      'pretrain',
      text,
      '--out',
      base,
      '--size',
      'tiny',
      '--objective',
      'sentinel',
      ...stepLimitFlags,
    ],
    [
      'train',
      SAMPLE_PATH,
      '--base',
      base,
      '--out',
      tuned,
      '--lora',
      '--prefix',
      '敬語: ',
      ...stepLimitFlags,
    ],
    ['export', tuned, '--out', exported],
  ]) {
    expect(runCli(args)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^Saved|^Exported/),
    });
  }
  const [tunedResult, exportedResult] = [tuned, exported].map((directory) =>
    runCli(['rewrite', directory, '--raw', '--n-best', '2', '--max-tokens', '4'], {
      input: '雨だ。',
    }),
  );
  expect(JSON.parse(tunedResult.stdout).candidates).toHaveLength(2);
  expect(exportedResult.stdout).toBe(tunedResult.stdout);
});

test('SIGINT stops training and writes no output', async () => {
  const child = spawn(process.execPath, [CLI, 'train', SAMPLE_PATH, '--out', unusedDirectory]);
  await once(child.stderr, 'data');
  child.kill('SIGINT');
  expect(await once(child, 'close')).toEqual([1, null]);
  expect(existsSync(unusedDirectory)).toBe(false);
});

test('rewrite exits without an error when its reader closes the pipe', async () => {
  const child = spawn(process.execPath, [
    CLI,
    'rewrite',
    modelDirectory,
    writeTempFile('雨だ。\n'.repeat(200_000)),
  ]);
  const stderr = child.stderr.toArray();
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await once(child, 'close')).toEqual([0, null]);
  expect(await stderr).toEqual([]);
});

test('the demo rewrites its unseen sentences in the polite style', () => {
  const { status, stdout } = runNode(['dist/sample/demo.js']);
  expect(status).toBe(0);
  expect(stdout).toContain('copy input');
  expect(stdout).toContain('-> 来週、𠮷田さんと新しい iPad Pro を買います。');
});
