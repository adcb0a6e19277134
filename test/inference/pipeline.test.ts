import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Rewriter, train } from '../../lib/index';
import { getFixturePath } from '../checkpoint/directories';
import { openFixture } from '../tokenizers/sentencepiece/open-fixture';
import { anyText, applyEdits } from '../texts';
import { mockDecoder, TOKEN_PROBABILITY } from './mock-decoder';

const LINES = readFileSync(join(__dirname, '../data/fixtures/lines.txt'), 'utf8');
const toPolite = (text: string) => text.replaceAll('雨だ', '雨です').replaceAll('休む', '休みます');
const PAIRS = [
  ...['今日は雨だ。', '雨だから、明日は会社を休む。', '明日は休む。', '本を書く。', '雨だ。'],
  ...[
    '「雨だ」と書く（本）。',
    'だから 本を書く。',
    '資料はまだ届いていない。',
    '東京で雨が降ったので、試合は中止になった。',
  ],
].map((source) => ({ source, target: toPolite(source) }));

const trainOneStep = (preset: string) => {
  // Each target occurs twice, because an unchanged word with a count of 1 is not in the vocabulary.
  const pairs = [...PAIRS, ...PAIRS.map(({ target }) => ({ source: target, target }))];
  return train({ pairs, valid: PAIRS, preset, maxSteps: 1, threads: 1 });
};

/** Loads a T5 with the tokenizer fixture `name`. Decoding is mocked, so vocabulary sizes may differ. */
async function loadT5WithTokenizer(name, normalization) {
  const rewriter = await Rewriter.load(getFixturePath('v1.1'), { threads: 1 });
  const model = rewriter.getModel();
  await model.tokenizer.dispose();
  model.tokenizer = await openFixture(name, { normalization });
  return rewriter;
}

describe.each([
  ['the free model', () => trainOneStep('free')],
  ['the plain Transformer', () => trainOneStep('yasuno')],
  ['a T5 with a normalizing tokenizer', () => loadT5WithTokenizer('normalizing', 'none')],
  ['a T5 with NEologd normalization', () => loadT5WithTokenizer('normalizing', 'neologd')],
  ['a T5 with byte fallback', () => loadT5WithTokenizer('lossless', 'none')],
])('%s', (_, createRewriter) => {
  let rewriter;
  beforeAll(async () => (rewriter = await createRewriter()));
  afterAll(() => rewriter.dispose());
  afterEach(() => jest.restoreAllMocks());

  test('returns any copied text unchanged', async () => {
    mockDecoder(rewriter, (sentence) => sentence);
    const texts = [LINES, ...(await fc.sample(anyText, { seed: 1, numRuns: 300 }))];
    expect(await rewriter.rewrite(texts)).toEqual(texts);
  });

  test('preserves any text around an edited sentence', async () => {
    mockDecoder(rewriter, toPolite);
    const contexts = await fc.sample(fc.tuple(anyText, anyText), { seed: 2, numRuns: 100 });
    const texts = [[LINES, LINES], ...contexts].map((pair) => pair.join('\n 明日は休む。　\r\n'));
    const rewrites = await rewriter.rewriteDetailed(texts);
    rewrites.forEach(({ text, edits }, index) => {
      expect(applyEdits(texts[index], edits)).toBe(text);
      // A sentence with out-of-vocabulary words may be left unchanged.
      expect(text.replaceAll('雨です', '雨だ')).toBe(texts[index].replace('休む', '休みます'));
    });
  });

  test('splits a document into sentences, and a long sentence into clauses', async () => {
    const modelInputs = mockDecoder(rewriter, toPolite);
    const longSentence = `${'雨だから、'.repeat(120)}明日は休む。`;
    const document = `\u3000「雨だ。休む。」と書く。雨だ。 \r\n\r\n${longSentence}\n`;
    expect(await rewriter.rewrite(document)).toBe(toPolite(document));
    expect(modelInputs.slice(0, 2)).toEqual(['「雨だ。休む。」と書く。', '雨だ。']);
    // Clauses end at the last comma within 256 characters, with 32 characters of context on each side.
    expect(modelInputs.slice(2)).toEqual([
      longSentence.slice(0, 287),
      longSentence.slice(223, 542),
      longSentence.slice(478),
    ]);
  });

  test('adds no full stop at the end of a clause', async () => {
    mockDecoder(rewriter, (sentence) => sentence.replace(/、$/, '。'));
    const longSentence = `${'本を書く、'.repeat(60)}本を書く。`;
    expect(await rewriter.rewrite(longSentence)).toBe(longSentence);
  });

  test.each([
    ['a comma', '雨だから、'],
    ['a space', '雨だから '],
    ['a phrase', '雨だから'],
    ['no boundary', 'だから'],
  ])('edits only the last clause of a sentence that is split at %s', async (_, unit) => {
    // The mock edits the last だ of each input, which is not its last character.
    mockDecoder(rewriter, (sentence) => sentence.replace(/だ(?=[^だ]*$)/, 'です'));
    const body = unit.repeat(200);
    expect(await rewriter.rewrite(`${body}雨だ。`)).toBe(`${body}雨です。`);
  });

  test.each([
    '０９０－１２３４－５６７８',
    'https://example.com/A?b=1&c=%E9%9B%A8',
    'https://ja.example.org/wiki/雨だ',
    'Taro.Sato+x@example.co.jp',
    '`雨だ。 if (A) 休む`',
  ])('preserves %s for any model output', async (protectedText) => {
    const source = `明日は休む、本を書く ${protectedText} と書く。`;
    for (const getOutput of [
      toPolite,
      (text) => text.replace(/[!-~]+/, '本'),
      () => '今日は雨です。',
    ]) {
      mockDecoder(rewriter, getOutput);
      expect(await rewriter.rewrite(source)).toContain(protectedText);
    }
  });

  test('preserves the `keep` terms, and applies the other edits', async () => {
    mockDecoder(rewriter, toPolite);
    const rewriteKeeping = (keep) => rewriter.rewrite('雨だから、明日は会社を休む。', { keep });
    expect(await rewriteKeeping(['雨だから'])).toBe('雨だから、明日は会社を休みます。');
    expect(await rewriteKeeping(['休む', '会社'])).toBe('雨ですから、明日は会社を休む。');
  });

  test.each([
    ['loop', '資料は資料は資料はまだ届いていない。'],
    ['loop', '資料はまだ届いていない。資料はまだ届いていない。'],
    ['early-end', '資料はまだ'],
    ['early-end', '資料はまだ届いて'],
    ['no-text', ''],
  ])('reports %s for the output %j, and leaves that sentence unchanged', async (reason, output) => {
    mockDecoder(rewriter, (sentence) =>
      sentence.startsWith('資料') ? output : toPolite(sentence),
    );
    expect(await rewriter.rewriteDetailed('雨だ。 資料はまだ届いていない。')).toMatchObject({
      text: '雨です。 資料はまだ届いていない。',
      truncated: true,
      failures: [{ start: 4, end: 16, reason }],
    });
  });

  test("an edit's confidence is the probability of its tokens", async () => {
    mockDecoder(rewriter, toPolite);
    const source = '雨だから、明日は会社を休む。';
    const { edits } = await rewriter.rewriteDetailed(source);
    expect(edits).toMatchObject([
      { start: 1, end: 2, replacement: 'です' },
      { start: 12, end: 13, replacement: 'みます' },
    ]);
    for (const { confidence } of edits) {
      const tokenCount = Math.log(confidence) / Math.log(TOKEN_PROBABILITY);
      expect(tokenCount).toBeCloseTo(Math.round(tokenCount), 3);
      expect(tokenCount).toBeGreaterThan(1.5);
    }
    expect(await rewriter.rewrite(source, { minConfidence: TOKEN_PROBABILITY })).toBe(source);
  });
});

describe.each([
  ['free model', () => trainOneStep('free')],
  ['T5', () => Rewriter.load(getFixturePath('mt5'), { threads: 1 })],
])('an untrained %s', (_, createRewriter) => {
  test('preserves protected spans and failed sentences', async () => {
    const rewriter = await createRewriter();
    const protectedTexts = ['https://example.com/a?b=1', 'a@example.com', '`休む`', '会社'];
    const texts = (await fc.sample(anyText, { seed: 3, numRuns: 20 })).map(
      (text, index) => `${text}\n雨だから ${protectedTexts[index % 4]} を休む。`,
    );
    const rewrites = await rewriter.rewriteDetailed(texts, { keep: ['会社'] });
    rewrites.forEach(({ text, edits, failures = [] }, index) => {
      expect(applyEdits(texts[index], edits)).toBe(text);
      expect(text).toContain(protectedTexts[index % 4]);
      for (const { start, end } of failures) expect(text).toContain(texts[index].slice(start, end));
    });
    expect(rewrites.some(({ truncated }) => truncated)).toBe(true);
    await rewriter.dispose();
  });
});
