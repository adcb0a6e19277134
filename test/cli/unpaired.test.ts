import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FEW_PAIRS } from '../polite';
import { runCli } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

const pairsPath = writeTempFile(
  FEW_PAIRS.map(({ source, target }) => `${source}\t${target}\n`).join(''),
);
const textPath = writeTempFile('\ufeff山です。川です。\r\n\r\n海です。', 'text.txt');

test('a model trained with unpaired text also rewrites in the reverse direction', () => {
  const out = join(tempDirectory, 'both-ways');
  const flags = ['--target-text', textPath, '--techniques', 'denoising,cycle', '--max-steps', '2'];
  const { status, stderr } = runCli(['train', pairsPath, '--out', out, ...flags]);
  expect([status, stderr]).toEqual([0, expect.stringContaining('both directions jointly')]);
  const { training } = JSON.parse(readFileSync(join(out, 'model.json'), 'utf8'));
  expect(training.unpaired).toMatchObject({ sourceSentences: 0, targetSentences: 3 });
  const input = '明日は雷です。\n';
  expect(runCli(['rewrite', out, '--reverse'], { input }).stdout).toBe('明日は雷だ。\n');
  const scores = JSON.parse(runCli(['evaluate', out, pairsPath, '--reverse', '--json']).stdout);
  expect(scores.bleu).toBeCloseTo(100);
});

test('train reports that unpaired text also requires pairs', () => {
  const out = join(tempDirectory, 'unused');
  const { status, stderr } = runCli(['train', '--out', out, '--target-text', textPath]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('Provide `pairs` as well')]);
});
