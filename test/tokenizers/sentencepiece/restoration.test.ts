import fc from 'fast-check';
import { awaitJob } from '../../../lib/native/job';
import { joinSequences } from '../../../lib/native/sequences';
import type { SentencePieceTokenizer } from '../../../lib/tokenizers/sentencepiece/open-tokenizer';
import { anyText } from '../../texts';
import oracle from './fixtures/oracle.json';
import { encodeToIds, openFixture } from './open-fixture';

async function decodeIds(
  tokenizer: SentencePieceTokenizer,
  source: string,
  output: number[],
): Promise<string> {
  return (await awaitJob(tokenizer.decode([source], joinSequences([output]), false)))[0];
}

/** Decodes the tokens of `generated` as the model's output for `source`. */
async function restoreText(
  tokenizer: SentencePieceTokenizer,
  source: string,
  generated: string,
): Promise<string> {
  return decodeIds(tokenizer, source, (await encodeToIds(tokenizer, [generated]))[0]);
}

const PROPERTY_OPTIONS = { seed: 1, numRuns: 1500 };

describe.each([
  ['normalizing', 'none'],
  ['normalizing', 'neologd'],
  ['lossless', 'none'],
  ['lossless', 'neologd'],
] as const)('the %s model with normalization %s', (name, normalization) => {
  const tokenizerPromise = openFixture(name, { normalization });
  const normalizedCharacter = fc.constantFrom(...'Ａa¨㈱㍻ﷺ①ﬁİーー～－.\u200b\u0001\u00a0\ufffd⁇▁');
  const text = fc
    .oneof(
      anyText,
      fc.string({ unit: fc.oneof(normalizedCharacter, anyText), maxLength: 6 }),
      fc.string({ unit: normalizedCharacter }),
    )
    // Lone surrogates are masked before tokenization.
    .map((value) => value.toWellFormed());

  test('preserves any text that the model copies', async () => {
    const tokenizer = await tokenizerPromise;
    const property = fc.asyncProperty(text, async (source) => {
      expect(await restoreText(tokenizer, source, source)).toBe(source);
    });
    await fc.assert(property, {
      ...PROPERTY_OPTIONS,
      examples: oracle.texts.map((value) => [value]),
    });
  });

  test('preserves any text on both sides of an edit', async () => {
    const tokenizer = await tokenizerPromise;
    const property = fc.asyncProperty(text, text, async (before, after) => {
      const [source, target] = ['は休むと', 'は休みますと'].map(
        (middle) => before + middle + after,
      );
      expect(await restoreText(tokenizer, source, target)).toBe(target);
    });
    await fc.assert(property, PROPERTY_OPTIONS);
  });

  test('emits no special token or meta symbol for any ids', async () => {
    const tokenizer = await tokenizerPromise;
    const ids = fc.array(fc.integer({ min: -1, max: tokenizer.info.vocabularySize + 5 }));
    const property = fc.asyncProperty(ids, async (output) => {
      expect(await decodeIds(tokenizer, '　𠮷野は？…', output)).not.toMatch(
        /<unk>|<extra|[⁇▁\ufffd\n]/,
      );
    });
    await fc.assert(property, PROPERTY_OPTIONS);
  });
});

test.each([
  [
    'width and compatibility variants',
    'ｶﾞｲﾄﾞは３時に来る？…（①）',
    'ガイドが3時に来ます?...(1)',
    'ｶﾞｲﾄﾞが３時に来ます？…（①）',
  ],
  ['spaces', '雨だ。　傘は  ない', '雨です。 傘は ありません', '雨です。　傘は  ありません'],
  ['a deleted run of spaces', '雨  と雪', '雨と雪', '雨と雪'],
  ['unknown characters', '🍣と𠮷だ', '☃も☃です', '🍣も𠮷です'],
  ['an <unk> that the model omitted', '休む。🍣', '休みます。', '休みます。🍣'],
  ['an omitted <unk> between spaces', 'a 🍣 b', 'a b', 'a 🍣 b'],
  ['an <unk> inside deleted text', '雨と🍣と雪だ', '雨だ', '雨だ'],
  ['an <unk> with no source character', '雨だ', '雨☃です', '雨です'],
  ['a dropped character beside kept text', '雨\u0001だ', '雪だ', '雪\u0001だ'],
  ['moved text', 'ｶﾞｲﾄﾞが明日は会社に来る', '明日は会社にガイドが来る', '明日は会社にｶﾞｲﾄﾞが来る'],
  ['part of a decomposed character', '雨…', '雨.', '雨.'],
  ['punctuation added to Japanese', '来る', '来ます(か)...?', '来ます（か）…？'],
  ['punctuation that is half-width in the source', '雨? 来る', '雨? 来ますか?', '雨? 来ますか?'],
  ['punctuation added to English', 'go', 'go?', 'go?'],
  ['digits added to full-width digits', '３時', '15時30分', '１５時３０分'],
])('restores %s', async (_, source, generated, expected) => {
  expect(await restoreText(await openFixture('normalizing'), source, generated)).toBe(expected);
});

test.each([
  [
    '新しい iPad Pro を買うーー～',
    '新たなipad proを買いますー〜',
    '新たな iPad Pro を買いますーー～',
  ],
  ['Walk', 'walked', 'Walked'],
  ['AB', 'crab', 'crab'],
])('restores %j through neologd', async (source, generated, expected) => {
  const tokenizer = await openFixture('lossless', { normalization: 'neologd' });
  expect(await restoreText(tokenizer, source, generated)).toBe(expected);
});

test('keeps the generated character widths of a lossless model', async () => {
  const tokenizer = await openFixture('lossless');
  expect(await restoreText(tokenizer, '３時？', '3時?(...)')).toBe('3時?(...)');
});

test("drops the space that follows a source's prefix", async () => {
  expect(await restoreText(await openFixture('lossless'), '雨だ', ' 雨だ')).toBe('雨だ');
});

test('returns an empty string for an invalid output', async () => {
  const tokenizer = await openFixture('lossless');
  const [validIds, emojiByteIds] = await encodeToIds(tokenizer, ['雨', '🍣']);
  const surrogateByteIds = [0xed, 0xa0, 0x80].map((byte) => byte + 3);
  for (const suffixIds of [
    emojiByteIds.slice(1),
    emojiByteIds.slice(0, 3),
    surrogateByteIds,
    [0],
    [tokenizer.info.vocabularySize - 1],
    [2 ** 30],
  ]) {
    expect(await decodeIds(tokenizer, '雨', [...validIds, ...suffixIds])).toBe('');
  }
  for (const generated of ['', ' ', '雨<unk>', '雨\n雪', '雨 ⁇ ']) {
    expect(await restoreText(tokenizer, '雨', generated)).toBe('');
  }
});

test('restores a long text with edits far apart', async () => {
  const middle = 'ｶﾞｲﾄﾞは？'.repeat(600);
  const tokenizer = await openFixture('normalizing');
  expect(await restoreText(tokenizer, `雨${middle}雨`, `雪${middle}雪`)).toBe(`雪${middle}雪`);
});
