import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { awaitJob } from '../../../lib/native/job';
import type { SentencePieceFiles } from '../../../lib/tokenizers/sentencepiece/files';
import { openSentencePiece } from '../../../lib/tokenizers/sentencepiece/open-tokenizer';
import { trainSentencePiece } from '../../../lib/tokenizers/sentencepiece/train-tokenizer';
import { SAMPLE_PATH } from '../../polite';
import { runNode } from '../../processes';
import { anyText } from '../../texts';
import { encodeToIds } from './open-fixture';

const SENTENCES = readFileSync(SAMPLE_PATH, 'utf8').split(/[\t\n]/);
const OPTIONS = { pieces: 1000, threads: 1 };

async function expectLossless(files: SentencePieceFiles): Promise<void> {
  const texts = (await fc.sample(anyText, { seed: 1, numRuns: 200 })).map((text) =>
    text.toWellFormed().replaceAll('▁', ' '),
  );
  const tokenizer = await openSentencePiece(files);
  expect(tokenizer.info.pieceCount).toBeLessThanOrEqual(OPTIONS.pieces);
  const encoded = await awaitJob(tokenizer.encodeTexts(texts));
  expect(await awaitJob(tokenizer.decode(texts, encoded, true))).toEqual(texts);
}

test('learns subwords, is lossless, and is deterministic', async () => {
  const options = { ...OPTIONS, threads: 2 };
  const files = await trainSentencePiece(SENTENCES, options);
  expect(await trainSentencePiece(SENTENCES, options)).toEqual(files);
  await expectLossless(files);
  const tokenizer = await openSentencePiece(files);
  expect(tokenizer.info).toMatchObject({
    pieceCount: 1000,
    vocabularySize: 1100,
    byteFallback: true,
  });
  expect(await encodeToIds(tokenizer, ['ます'])).toEqual([[expect.any(Number)]]);
});

test.each([
  ['one character', ['あ']],
  ['one huge line', ['ア'.repeat(300_000)]],
  ['one sentence repeated', Array(20_000).fill('明日は休む。')],
  [
    'more characters than pieces',
    Array.from({ length: 5000 }, (_, index) => String.fromCodePoint(0x4e00 + index)),
  ],
  ['NULs among words', ['雨\0雪\0\0', '▅雨']],
])('trains on %s', async (_, sentences) => {
  await expectLossless(await trainSentencePiece(sentences, OPTIONS));
});

test.each([[[]], [['']], [['  ', '　']], [['\0\u0001\t']], [['</s><unk>', '▅▁\ud800']]])(
  'rejects %j as empty',
  async (sentences) => {
    await expect(trainSentencePiece(sentences, OPTIONS)).rejects.toMatchObject({
      code: 'EMPTY_INPUT',
    });
  },
);

test('any corpus gives a model or is rejected as empty', async () => {
  const property = fc.asyncProperty(fc.array(anyText, { maxLength: 4 }), async (sentences) => {
    await trainSentencePiece(sentences, { pieces: 300, threads: 1 }).then(
      openSentencePiece,
      (error) => expect(error.code).toBe('EMPTY_INPUT'),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

test('rejects a vocabulary size too small for the byte pieces', async () => {
  await expect(trainSentencePiece(SENTENCES, { ...OPTIONS, pieces: 100 })).rejects.toMatchObject({
    code: 'INVALID_OPTION',
  });
});

test('stops when aborted', async () => {
  await expect(
    trainSentencePiece(SENTENCES, OPTIONS, AbortSignal.timeout(20)),
  ).rejects.toMatchObject({
    code: 'ABORTED',
  });
});

test('prints nothing, and lets the process exit', () => {
  const script =
    "require('./dist/lib/tokenizers/sentencepiece/train-tokenizer').trainSentencePiece(['雨だ。'], { pieces: 300, threads: 1 })";
  expect(runNode(['-e', script])).toEqual({ status: 0, stdout: '', stderr: '' });
});
