import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readPairs, train } from '../../lib/index';
import { createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import { createRowsXml, createWorkbook } from '../data/workbooks';
import { SAMPLE_PATH } from '../polite';

/** Creates a directory with every file and model that the manual's examples refer to. */
export async function createProject(): Promise<string> {
  const directory = createTemporaryDirectory();
  const writeFiles = (names: string, content) =>
    names.split(' ').forEach((name) => writeFileSync(join(directory, name), content));
  const pairs = await readPairs(SAMPLE_PATH);
  const rows = pairs.map(({ source, target }) => [source, target]);
  const sampledRows = rows.filter((_, index) => index % 6 === 0);
  const formatColumn = (columnIndex: number) =>
    sampledRows.map((row) => `${row[columnIndex]}\n`).join('');

  mkdirSync(join(directory, 'sample'));
  writeFiles('sample/polite.tsv', readFileSync(SAMPLE_PATH));
  writeFiles('pairs.tsv train.tsv test.tsv', sampledRows.map((row) => row.join('\t')).join('\n'));
  writeFiles('more.jsonl', sampledRows.map((row) => JSON.stringify(row)).join('\n'));
  writeFiles('pairs.csv polite.csv', rows.map((row) => row.join(',')).join('\n'));
  writeFiles('pairs.xlsx', createWorkbook({ pairs: createRowsXml([['原文', '変換後'], ...rows]) }));
  writeFiles(
    'book.xlsx',
    createWorkbook({
      学習: createRowsXml(sampledRows.slice(9)),
      検証: createRowsXml(sampledRows.slice(0, 9)),
    }),
  );
  const dialects = [
    ['番号', '標準語', '方言'],
    ['1', 'ありがとう。', 'おおきに。'],
  ];
  writeFiles('dialects.xlsx', createWorkbook({ 関西: createRowsXml(dialects) }));
  writeFiles('notes.txt plain.txt sources.txt chat.txt train.src valid.src', formatColumn(0));
  writeFiles(
    'easy.txt polite.txt rewrites.txt references.txt train.tgt valid.tgt',
    formatColumn(1),
  );
  writeFiles('wikipedia.txt', rows.flat().join('\n'));
  for (const name of ['polite-t5', 'ja-en', 'en-ja'])
    cpSync(getFixturePath('v1.1'), join(directory, name), { recursive: true });
  await (await train({ pairs, maxSteps: 20, out: join(directory, 'polite') })).dispose();
  return directory;
}
