import fc from 'fast-check';
import { awaitJob } from '../../../lib/native/job';
import { joinSequences, splitSequences } from '../../../lib/native/sequences';
import { checkVocabularyCoverage } from '../../../lib/tokenizers/sentencepiece/check-coverage';
import {
  parseModelProto,
  PieceType,
  serializeModelProto,
} from '../../../lib/tokenizers/sentencepiece/model-proto';
import { openSentencePiece } from '../../../lib/tokenizers/sentencepiece/open-tokenizer';
// Recorded from Python's SentencePiece and transformers by record-oracle.py.
import oracle from './fixtures/oracle.json';
import { readFixtureFiles, encodeToIds, openFixture } from './open-fixture';

test.each(['normalizing', 'lossless'] as const)(
  "the %s model gives SentencePiece's ids",
  async (name) => {
    expect(await encodeToIds(await openFixture(name), oracle.texts)).toEqual(oracle.ids[name]);
  },
);

test('sources start with the prefix, and both sides end with EOS', async () => {
  const tokenizer = await openFixture('normalizing', { prefix: '丁寧に: ' });
  const [source, target] = await encodeToIds(tokenizer, ['丁寧に: 休む。', '休みます。']);
  const { sources, targets } = await awaitJob(tokenizer.encodePairs(['休む。'], ['休みます。']));
  expect(splitSequences(sources)).toEqual([[...source, 1]]);
  expect(splitSequences(targets)).toEqual([[...target, 1]]);
  expect(await awaitJob(tokenizer.encodeSources(['休む。']))).toEqual(sources);
});

test('raw decoding matches transformers', async () => {
  const tokenizer = await openFixture('normalizing');
  const outputs = joinSequences(oracle.raw.map(({ output }) => output));
  const texts = await awaitJob(
    tokenizer.decode(
      oracle.raw.map(() => ''),
      outputs,
      true,
    ),
  );
  expect(texts).toEqual(oracle.raw.map(({ text }) => text));
});

test('raw decoding skips out-of-range ids, and cleanUpSpaces removes a space before punctuation', async () => {
  const tokenizer = await openFixture('normalizing', { cleanUpSpaces: true });
  const [ids] = await encodeToIds(tokenizer, ['a b .']);
  const outputs = joinSequences([[-1, ...ids, 2 ** 30]]);
  expect(await awaitJob(tokenizer.decode([''], outputs, true))).toEqual(['a b.']);
});

// The expected values are derived from NEologd's normalization rules.
test.each([
  ['\u3000ＰＲＭＬ\u3000副 読 本\t', 'prml副読本'],
  ['Natural  Language ΩÉ', 'natural language ωé'],
  ['ｽｰﾊﾟーーー｢ｶﾞｲﾄﾞ｣', 'スーパー「ガイド」'],
  ['a‐‑b--c－d ~～ 1 = 2', 'a-b--c-d〜1＝2'],
  ['（はい） ！ ”a” b', '(はい)! "a" b'],
])('neologd normalizes %j to %j', async (text, expected) => {
  const neologd = await openFixture('lossless', { normalization: 'neologd' });
  expect(await encodeToIds(neologd, [text])).toEqual(
    await encodeToIds(await openFixture('lossless'), [expected]),
  );
});

describe('getVocabularyInfo', () => {
  test('sentinel ids descend from the last id, and <unk> is suppressed only with byte fallback', async () => {
    const { info } = await openFixture('normalizing', { sentinels: 2 });
    const lastId = info.pieceCount + 1;
    expect(info).toMatchObject({
      vocabularySize: lastId + 1,
      sentinelIds: [lastId, lastId - 1],
      byteFallback: false,
    });
    expect(info.suppressedIds).toEqual([0, lastId - 1, lastId]);
    const lossless = (await openFixture('lossless', { sentinels: 0 })).info;
    expect(lossless.suppressedIds).toEqual([0, 2]);
    expect(lossless.wordIds).toHaveLength(lossless.pieceCount - 259);
  });

  test('sentinels may be pieces, as in mT5', async () => {
    const files = readFixtureFiles('lossless', { sentinels: 0 });
    const model = await parseModelProto(files.model);
    const sentinelPieces = [1, 0].map((index) => ({
      text: `▁<extra_id_${index}>`,
      score: 0,
      type: PieceType.UserDefined,
    }));
    const bytes = await serializeModelProto({
      ...model,
      pieces: [...model.pieces, ...sentinelPieces],
    });
    const { info } = await openSentencePiece({ ...files, model: bytes });
    expect(info.sentinelIds).toEqual([info.vocabularySize - 1, info.vocabularySize - 2]);
    expect(info.suppressedIds).toEqual([0, 2, info.vocabularySize - 2, info.vocabularySize - 1]);
  });
});

describe('an invalid model', () => {
  const files = readFixtureFiles('normalizing');
  const openModel = (model: Uint8Array) =>
    openSentencePiece({ ...files, model, path: 'base/spiece.model' });
  const errorWithPath = (code: string, pattern = '') => ({
    code,
    message: expect.stringMatching(new RegExp(`^base/spiece.model: .*${pattern}`)),
  });

  test('is rejected when truncated at any length', async () => {
    for (let length = 0; length < files.model.length; length += length < 100 ? 1 : 2999) {
      await expect(openModel(files.model.subarray(0, length))).rejects.toMatchObject(
        errorWithPath('CORRUPT_MODEL'),
      );
    }
  });

  test('is identified if it is a Git LFS pointer', async () => {
    const pointer = Buffer.from('version https://git-lfs.github.com/spec/v1\noid sha256:00\n');
    await expect(openModel(pointer)).rejects.toMatchObject(
      errorWithPath('CORRUPT_MODEL', 'Git LFS'),
    );
  });

  test('is rejected if it lacks T5 special token ids or has a duplicate piece', async () => {
    const model = await parseModelProto(files.model);
    const openWithPieces = async (vocabulary) =>
      openModel(await serializeModelProto({ ...model, pieces: vocabulary }));
    await expect(openWithPieces(model.pieces.slice(2))).rejects.toMatchObject(
      errorWithPath('UNSUPPORTED_FORMAT'),
    );
    await expect(openWithPieces([...model.pieces, model.pieces[9]])).rejects.toMatchObject(
      errorWithPath('CORRUPT_MODEL'),
    );
  });

  test('is rejected or usable after any byte mutation', async () => {
    const mutation = fc.tuple(fc.noBias(fc.nat(files.model.length - 1)), fc.nat(255));
    const property = fc.asyncProperty(fc.array(mutation, { maxLength: 6 }), async (mutations) => {
      const model = Uint8Array.from(files.model);
      for (const [offset, byte] of mutations) model[offset] = byte;
      const tokenizer = await openModel(model).catch((error) =>
        expect(error.path).toBe('base/spiece.model'),
      );
      if (!tokenizer) return;
      await awaitJob(
        tokenizer.decode(oracle.texts, await awaitJob(tokenizer.encodeTexts(oracle.texts)), false),
      );
      await awaitJob(tokenizer.dispose());
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

test('a disposed tokenizer rejects jobs', async () => {
  const tokenizer = await openFixture('lossless');
  await awaitJob(tokenizer.dispose());
  await expect(encodeToIds(tokenizer, ['雨'])).rejects.toMatchObject({ code: 'DISPOSED' });
});

describe('checkVocabularyCoverage', () => {
  const japanesePair = { source: '明日は会社を休む。', target: '明日は会社を休みます。' };
  const koreanPairs = [{ source: '내일은 쉰다', target: '내일은 쉽니다' }];

  test('rejects an unsupported script, with a percentage, examples and a hint', async () => {
    await expect(
      checkVocabularyCoverage(await openFixture('normalizing'), koreanPairs, 'base'),
    ).rejects.toMatchObject({
      code: 'UNSUITABLE_BASE',
      message: expect.stringMatching(/^base: .* 85% .*내 일 은.*buntai pretrain/),
    });
  });

  test('rejects targets that insert unknown characters', async () => {
    const pairs = [{ ...japanesePair, target: `${japanesePair.target}🍣` }];
    await expect(
      checkVocabularyCoverage(await openFixture('normalizing'), pairs, 'base'),
    ).rejects.toThrow('🍣');
  });

  test('accepts unknown characters that can be copied, and any text with byte fallback', async () => {
    const pairs = [{ source: `🍣${japanesePair.source}`, target: `🍣${japanesePair.target}` }];
    const [normalizing, lossless] = [
      await openFixture('normalizing'),
      await openFixture('lossless'),
    ];
    await expect(checkVocabularyCoverage(normalizing, pairs, 'base')).resolves.toBeUndefined();
    await expect(checkVocabularyCoverage(lossless, koreanPairs, 'base')).resolves.toBeUndefined();

    // Acceptance means that each target is restored from its ids, although 🍣 is <unk> (id 2).
    expect((await encodeToIds(normalizing, [pairs[0].target]))[0]).toContain(2);
    for (const [tokenizer, { source, target }] of [
      [normalizing, pairs[0]],
      [lossless, koreanPairs[0]],
    ]) {
      const outputs = await awaitJob(tokenizer.encodeTexts([target]));
      expect(await awaitJob(tokenizer.decode([source], outputs, false))).toEqual([target]);
    }
  });
});
