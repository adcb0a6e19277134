import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTemporaryDirectory } from '../checkpoint/directories';
import { SAMPLE_PATH } from '../polite';
import { ROOT } from '../processes';
import { startProcess } from '../training/runs';

const startExample = (name: string, ...args: string[]) =>
  startProcess([join(ROOT, 'dist', 'examples', `${name}.js`), ...args]);

const outputDirectory = createTemporaryDirectory();
let pipelineResult;
beforeAll(
  async () =>
    (pipelineResult = await startExample('research-pipeline', SAMPLE_PATH, outputDirectory, '8')
      .ended),
);

test('the research pipeline scores two models beside the baselines, and writes a report', () => {
  expect(pipelineResult).toMatchObject({ status: 0, stderr: '' });
  const { bleu, lead } = JSON.parse(pipelineResult.stdout);
  expect(Math.min(bleu.filtered, bleu.plain, bleu.phraseTable)).toBeGreaterThan(bleu.copy + 5);
  expect(lead.difference).toBeCloseTo(bleu.filtered - bleu.plain, 6);
  expect(readFileSync(join(outputDirectory, 'report.html'), 'utf8')).toContain('filtered');
});

test('the service handles concurrent requests, rejects invalid ones, and exits on SIGTERM', async () => {
  const service = startExample('http-service', join(outputDirectory, 'plain'), '0');
  const [url] = await once(service.stdout, 'data');
  const postBody = (body) => fetch(url.trim(), { method: 'POST', body });

  const words = ['雨', '雪', '晴れ'];
  const responses = await Promise.all(
    words.map(async (word) => (await postBody(JSON.stringify([`今日は${word}だ。`]))).json()),
  );
  expect(responses).toMatchObject(words.map((word) => [{ text: `今日は${word}です。` }]));

  const invalidRequests = [
    fetch(url.trim()),
    postBody('[雨'),
    postBody('[1]'),
    postBody(' '.repeat(1_000_001)),
  ];
  expect((await Promise.all(invalidRequests)).map(({ status }) => status)).toEqual([
    405, 400, 400, 413,
  ]);

  // ["雨だ。"] in CP932.
  const cp932 = await postBody(Buffer.from('5b22894a82be8142225d', 'hex'));
  expect([cp932.status, (await cp932.json()).error]).toEqual([400, expect.stringMatching('UTF-8')]);
  const withBom = await postBody('\uFEFF["今日は雨だ。"]');
  expect(await withBom.json()).toMatchObject([{ text: '今日は雨です。' }]);

  service.kill('SIGTERM');
  expect(await service.ended).toMatchObject({ status: 0, stderr: '' });
});
