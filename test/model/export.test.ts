import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import { exportModel, Rewriter, train } from '../../lib/index';
import { copyFixture, editFile, getFixturePath, readJson } from '../checkpoint/directories';
import { FEW_PAIRS } from '../polite';
import { runCli, runNode } from '../processes';
import { createOutputPath, trainAndSave } from '../training/runs';

const T5_MODEL = join(__dirname, '../formats/fixtures/model-1-t5');

test('exportModel does not load LibTorch', () => {
  const out = createOutputPath();
  mkdirSync(`${out}.checkpoint`);
  const script = `
    require('./dist/lib').exportModel(process.argv[1], { out: process.argv[2] }).then(() =>
      console.log(process.report.getReport().sharedObjects.join('\\n')));`;
  const { status, stdout, stderr } = runNode(['-e', script, T5_MODEL, out]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toContain('fs-native-extensions.node');
  expect(stdout).not.toMatch(/engine\.node|libtorch/);
});

describe('the export of a T5 with a prefix and a reverse model', () => {
  const [prefix, exported] = ['今日は', createOutputPath()];
  const texts = ['雨だ。', '雪です。'];
  let original: string;
  beforeAll(async () => {
    const data = { pairs: FEW_PAIRS, valid: FEW_PAIRS, sourceText: ['風だ。'] };
    original = await trainAndSave(train, {
      ...data,
      base: getFixturePath('v1.1'),
      prefix,
      maxSteps: 2,
    });
    await exportModel(original, { out: exported });
  });

  test('has a checkpoint for each direction, with the prefix where transformers reads it', () => {
    for (const directory of [exported, join(exported, 'reverse')]) {
      expect(readJson(directory, 'config.json')).toMatchObject({ model_type: 't5', prefix });
      expect(readJson(directory, 'generation_config.json').max_length).toBe(512);
    }
  });

  test('rewrites as the original does in both directions, under the same length limit', async () => {
    // This penalty makes beam search run to the length limit.
    const search = { raw: true, beams: 2, lengthPenalty: 10 };
    const rewriteBothWays = async (directory) => {
      await using rewriter = await Rewriter.load(directory, { threads: 1 });
      return [
        await rewriter.rewriteDetailed(texts, search),
        await rewriter.reverse.rewriteDetailed(texts, search),
      ];
    };
    const expected = await rewriteBothWays(original);
    expect(expected[0]).not.toEqual(expected[1]);
    expect(expected.flat().map(({ truncated }) => truncated)).toContain(true);
    expect(await rewriteBothWays(exported)).toEqual(expected);
  });

  test('supports --reverse', () => {
    const rewriteReverse = (directory) =>
      runCli(['rewrite', directory, '--reverse', '--raw', '--threads=1'], { input: texts[1] });
    expect(rewriteReverse(exported)).toMatchObject({
      status: 0,
      stdout: rewriteReverse(original).stdout,
    });
  });
});

test('an export keeps a length penalty without beams, and honors an edited max_length', async () => {
  const checkpoint = editFile(
    copyFixture('v1.1'),
    'generation_config.json',
    () => '{"length_penalty":0.5}',
  );
  const out = createOutputPath();
  await exportModel(checkpoint, { out });
  expect((await readCheckpoint(out)).generation).toEqual({ lengthPenalty: 0.5 });
  editFile(out, 'generation_config.json', (json) =>
    json.replace('"max_length": 512', '"max_length": 9'),
  );
  expect((await readCheckpoint(out)).generation).toEqual({ lengthPenalty: 0.5, maxTokens: 8 });
});
