import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { exportTokenizerFiles } from '../../../lib/tokenizers/sentencepiece/export-files';
import { parseModelProto } from '../../../lib/tokenizers/sentencepiece/model-proto';
import { openSentencePiece } from '../../../lib/tokenizers/sentencepiece/open-tokenizer';
import { readCheckpointTokenizer } from '../../../lib/tokenizers/sentencepiece/read-checkpoint';
import { tempDirectory } from '../../scratch-files';
import oracle from './fixtures/oracle.json';
import { readFixtureFiles, encodeToIds } from './open-fixture';

const EMBEDDING_ROW_COUNT = 2000;
const { model } = readFixtureFiles('normalizing');

function createDirectory(files: Record<string, string | Uint8Array>): string {
  const directory = mkdtempSync(join(tempDirectory, 'checkpoint-'));
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(directory, name), content);
  return directory;
}

const readTokenizer = (files, rowCount = EMBEDDING_ROW_COUNT) =>
  readCheckpointTokenizer(createDirectory(files), rowCount);

test('the sentinel count is extra_ids, capped by the spare rows of the embedding', async () => {
  const { length } = (await parseModelProto(model)).pieces;
  const readSentinelCount = async (files, rowCount?) =>
    (await readTokenizer({ 'spiece.model': model, ...files }, rowCount)).settings.sentinels;
  expect(await readSentinelCount({})).toBe(100);
  expect(await readSentinelCount({ 'tokenizer_config.json': '{"extra_ids": 7}' })).toBe(7);
  expect(await readSentinelCount({}, length)).toBe(0);
  await expect(readSentinelCount({}, length - 1)).rejects.toMatchObject({ code: 'CORRUPT_MODEL' });
});

test("transformers' tokenizer.json alone gives SentencePiece's ids", async () => {
  const { precompiledCharsmap } = await parseModelProto(model);
  const precompiled_charsmap = Buffer.from(precompiledCharsmap).toString('base64');
  const normalizer = { ...oracle.tokenizerJson.normalizer, precompiled_charsmap };
  const files = await readTokenizer({
    'tokenizer.json': JSON.stringify({ ...oracle.tokenizerJson, normalizer }),
  });
  expect(files.settings.sentinels).toBe(100);
  expect(await encodeToIds(await openSentencePiece(files), oracle.texts)).toEqual(
    oracle.ids.normalizing,
  );
});

test.each(['normalizing', 'lossless'] as const)(
  'an export of the %s model reads back',
  async (name) => {
    const settings = {
      prefix: '丁寧に: ',
      sentinels: 5,
      normalization: 'neologd',
      cleanUpSpaces: true,
    } as const;
    const files = readFixtureFiles(name, settings);
    const exported = await exportTokenizerFiles(files);
    expect(await readTokenizer(exported)).toMatchObject(files);
    const rebuilt = await readTokenizer({ 'tokenizer.json': exported['tokenizer.json'] });
    expect(rebuilt.settings.sentinels).toBe(5);
    expect(await encodeToIds(await openSentencePiece(rebuilt), oracle.texts)).toEqual(
      oracle.ids[name],
    );
  },
);

test.each([
  ['tokenizer.json', 'CORRUPT_MODEL', '{"model": {'],
  ['tokenizer.json', 'CORRUPT_MODEL', '[]'],
  ['tokenizer.json', 'UNSUPPORTED_FORMAT', '{"model": {"type": "BPE", "vocab": {}}}'],
  [
    'tokenizer.json',
    'UNSUPPORTED_FORMAT',
    JSON.stringify({ ...oracle.tokenizerJson, normalizer: { type: 'Lowercase' } }),
  ],
  ['spiece.model', 'CORRUPT_MODEL', 'version https://git-lfs.github.com/spec/v1\n'],
])('an invalid %s is reported with its path and %s', async (name, code, content) => {
  await expect(readTokenizer({ [name]: content })).rejects.toMatchObject({
    code,
    path: expect.stringContaining(name),
  });
});

test('a directory without a tokenizer is rejected', async () => {
  await expect(readTokenizer({})).rejects.toMatchObject({ code: 'NOT_A_MODEL' });
});
