import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { convert } from 'encoding-japanese';
import { readPairs } from '../../lib/index';
import { getFixturePath } from '../checkpoint/directories';
import { createRowsXml, createWorkbook } from '../data/workbooks';
import { FEW_PAIRS } from '../polite';
import { runCli } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

const [TRAIN_PAIRS, VALID_PAIRS] = [FEW_PAIRS.slice(0, 4), FEW_PAIRS.slice(4)];
const createSheet = (pairs) =>
  createRowsXml([
    ['丁寧', 'メモ', '普通'],
    ...pairs.map(({ source, target }) => [target, '可', source]),
  ]);
const workbookPath = writeTempFile(
  createWorkbook({ 学習: createSheet(TRAIN_PAIRS), 評価: createSheet(VALID_PAIRS) }),
  'book.xlsx',
);
const COLUMN_FLAGS = ['--source-column', '普通', '--target-column', '1'];

/** Writes the sources in CP932 with CRLF, and the targets in UTF-16 with CR. */
function writeAlignedFiles(name: string, pairs): [string, string] {
  const joinSide = (key: string, lineEnding: string) =>
    pairs.map((pair) => pair[key] + lineEnding).join('');
  return [
    writeTempFile(
      Buffer.from(convert(Buffer.from(joinSide('source', '\r\n')), 'SJIS', 'UTF8')),
      `${name}.src`,
    ),
    writeTempFile(Buffer.from(`\ufeff${joinSide('target', '\r')}`, 'utf16le'), `${name}.tgt`),
  ];
}
const [sources, targets] = writeAlignedFiles('train', TRAIN_PAIRS);
const [validSources, validTargets] = writeAlignedFiles('valid', VALID_PAIRS);

function getStdout(args: string[], options = {}): string {
  const { status, stdout, stderr } = runCli(args, options);
  if (status !== 0) throw new Error(stderr);
  return stdout;
}
const readPairsWithCli = (args: string[], options = {}) =>
  getStdout(['data', ...args, '--jsonl'], options)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('data reads a selected sheet and line-aligned files, also from standard input', () => {
  expect(
    readPairsWithCli(['-', '--sheet', '2', ...COLUMN_FLAGS], { input: readFileSync(workbookPath) }),
  ).toEqual(VALID_PAIRS);
  expect(
    readPairsWithCli([sources, '--target-file', '-'], { input: readFileSync(targets) }),
  ).toEqual(TRAIN_PAIRS);
});

test('data reports the sheet that it read, and the file that has an empty line', () => {
  expect(runCli(['data', workbookPath, ...COLUMN_FLAGS]).stderr).toMatch(/'学習'.*--sheet.*'評価'/);
  const fileWithEmptyLine = writeTempFile('\n霧です。\n', 'gap.txt');
  expect(runCli(['data', validSources, '--target-file', fileWithEmptyLine]).stderr).toMatch(
    /gap\.txt:1: skipped/,
  );
});

test('train and evaluate read the same pairs from sheets as from line-aligned files', () => {
  const [fromWorkbook, fromLines] = [
    (fileFlag) => [
      workbookPath,
      '--sheet',
      '学習',
      ...COLUMN_FLAGS,
      `--${fileFlag}`,
      workbookPath,
      `--${fileFlag}-sheet`,
      '評価',
    ],
    (fileFlag) => [
      sources,
      '--target-file',
      targets,
      `--${fileFlag}`,
      validSources,
      `--${fileFlag}-target-file`,
      validTargets,
    ],
  ].map((getFileArgs, index) => {
    const out = join(tempDirectory, `model-${index}`);
    getStdout([
      'train',
      ...getFileArgs('valid'),
      '--out',
      out,
      '--max-steps',
      '2',
      '--threads',
      '1',
    ]);
    const scores = getStdout([
      'evaluate',
      out,
      ...getFileArgs('phrase-table'),
      '--json',
      '--threads',
      '1',
    ]);
    return { weights: readFileSync(join(out, 'model.safetensors')), scores: JSON.parse(scores) };
  });
  expect(fromWorkbook.weights.equals(fromLines.weights)).toBe(true);
  expect(fromWorkbook.scores).toEqual(fromLines.scores);
  expect(fromWorkbook.scores.sentences).toBe(TRAIN_PAIRS.length);
});

test('augment reads a selected sheet', async () => {
  const out = join(tempDirectory, 'more.jsonl');
  getStdout([
    ...[
      'augment',
      workbookPath,
      '--sheet',
      '評価',
      ...COLUMN_FLAGS,
      '--out',
      out,
      '--no-cache',
      '--threads',
      '1',
    ],
    ...[
      '--to-english',
      getFixturePath('v1.0'),
      '--to-japanese',
      getFixturePath('v1.1'),
      '--max-tokens',
      '4',
    ],
  ]);
  expect((await readPairs(out)).slice(0, 2)).toEqual(VALID_PAIRS);
});

test('score reads lines in any encoding', () => {
  const input = TRAIN_PAIRS.map(({ target }) => target).join('\n');
  const args = ['score', '-', targets, '--sources', sources, '--tokenizer', 'char', '--json'];
  expect(JSON.parse(getStdout(args, { input })).chrf).toBe(100);
});

test('an experiment file can specify sheets and line-aligned files', () => {
  const config = {
    title: '天気',
    corpus: {
      train: { file: 'train.src', targetFile: 'train.tgt' },
      valid: { file: 'book.xlsx', sheet: '評価', sourceColumn: '普通', targetColumn: 1 },
      test: { file: 'valid.src', targetFile: 'valid.tgt' },
    },
    recipes: { plain: {} },
    grids: [{ recipes: ['plain'], pairs: [5] }],
  };
  const args = ['experiment', writeTempFile(JSON.stringify(config), 'plan.json')];
  const { stderr } = runCli([...args, '--out', join(tempDirectory, 'study')]);
  expect(stderr).toMatch(/the corpus has 4\./);
});

test.each([
  [['data', sources, '--target-file', validTargets], 1, /count is 2, .* is 4\./],
  [['data', 'snow-t15', '--sheet', '1'], 2, /corpus.*--sheet/],
  [['evaluate', 'm', workbookPath, '--phrase-table-sheet', '1'], 2, /needs --phrase-table\./],
  [
    ['evaluate', 'm', sources, '--target-file', targets, '--phrase-table', workbookPath],
    1,
    /with --phrase-table-sheet\./,
  ],
])('invalid input %# prints one error', (args, status, message) => {
  expect(runCli(args)).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
});
