import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pretrain, Rewriter, train } from '../../lib/index';
import { getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS } from '../polite';
import { writeTempFile } from '../scratch-files';
import { getFileChecksums, createOutputPath, trainAndSave, trainAndAbort } from './runs';

// Equal files from two corpora that differ only in these values show that no file depends on them:
// not as text, as a fragment, as a hash or in the weights.
const VALUE_SETS = [
  [
    'hanako@example.co.jp',
    'https://example.com/u?id=hanako',
    '090-1234-5678',
    '４１１１　２２２２　３３３３',
  ],
  ['ｔａｒｏ＠ｅｘａｍｐｌｅ．ｏｒｇ', 'www.example.net/taro', '(03) 9876 5432', '7654321'],
];

function createCorpus(values: string[]) {
  const pairs = values.flatMap((value) => [
    // Repeated, because some vocabularies exclude rare words.
    ...[...'東西南北'].map((name) => ({
      source: `${name}は${value}を使う。`,
      target: `${name}は${value}を使います。`,
    })),
    { source: `連絡先は${value}だ。`, target: '連絡先は非公開です。' },
    { source: '窓口はここだ。', target: `窓口は${value}です。` },
  ]);
  return {
    pairs: [...FEW_PAIRS, ...pairs],
    sourceText: values.map((value) => `昨日${value}を調べた。`),
    targetText: values.map((value) => `今朝${value}を調べました。`),
  };
}

test.each([
  ['the default preset', {}],
  ['the free preset', { preset: 'free' }],
  ['the yasuno preset', { preset: 'yasuno', targetText: undefined }],
  [
    'a fine-tuned T5',
    { base: getFixturePath('mt5'), sourceText: undefined, targetText: undefined },
  ],
])('no file of %s depends on private text', async (_, options) => {
  const fileChecksums = [];
  for (const values of VALUE_SETS) {
    const out = await trainAndSave(train, { ...createCorpus(values), maxSteps: 1, ...options });
    expect(existsSync(join(out, 'reverse-model.json'))).toBe(!('base' in options));
    fileChecksums.push(getFileChecksums(out));
  }
  expect(fileChecksums[0]).toEqual(fileChecksums[1]);
});

test('the vocabulary and the weights that pretrain learns do not depend on private text', async () => {
  const fileChecksums = [];
  for (const values of VALUE_SETS) {
    const lines = createCorpus(values).pairs.map(({ source }) => source);
    const files = writeTempFile(lines.join('\n'));
    fileChecksums.push(
      getFileChecksums(
        await trainAndSave(pretrain, { files, size: 'mini', pieces: 400, maxSteps: 1 }),
      ),
    );
  }
  // model.json has the checksum of the text file as a whole.
  for (const name of ['spiece.model', 'model.safetensors']) {
    expect(fileChecksums[0][name]).toBeDefined();
    expect(fileChecksums[0][name]).toBe(fileChecksums[1][name]);
  }
});

test("a checkpoint's state does not depend on private text", async () => {
  const states = [];
  for (const values of VALUE_SETS) {
    const out = createOutputPath();
    const options = { ...createCorpus(values), preset: 'free', out };
    await expect(trainAndAbort(train, options)).rejects.toMatchObject({ code: 'ABORTED' });
    const directory = `${out}.checkpoint`;
    const manifest = readFileSync(join(directory, 'checkpoint.json'), 'utf8');
    for (const value of values) expect(manifest).not.toContain(value);
    const names = readdirSync(directory).filter((name) => name.endsWith('.safetensors'));
    expect(names).not.toEqual([]);
    const checksums = getFileChecksums(directory);
    states.push(names.map((name) => checksums[name]));
  }
  expect(states[0]).toEqual(states[1]);
});

test('a pair that adds or removes private text is reported, and is not learned as an edit', async () => {
  const { pairs } = createCorpus(VALUE_SETS[0].slice(0, 1));
  const lines = [];
  const onProgress = ({ type, line }) => type === 'skipped' && lines.push(line);
  const rewriter = await Rewriter.load(
    await trainAndSave(train, { pairs, maxSteps: 1, onProgress }),
  );
  expect(lines).toEqual([11, 12]);
  expect(await rewriter.rewrite(['連絡先はtaro@example.orgだ。', '窓口はここだ。'])).toEqual([
    '連絡先はtaro@example.orgです。',
    '窓口はここです。',
  ]);
  await rewriter.dispose();
});
