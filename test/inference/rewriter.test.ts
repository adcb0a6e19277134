import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { evaluate, Rewriter, train } from '../../lib/index';
import { FEW_PAIRS, loadPoliteSplit } from '../polite';
import { tempDirectory } from '../scratch-files';
import { anyText, applyEdits } from '../texts';

const out = join(tempDirectory, 'polite');
let rewriter, testPairs, sources;

beforeAll(async () => {
  const split = await loadPoliteSplit();
  testPairs = split.test;
  sources = testPairs.map(({ source }) => source);
  rewriter = await train({ pairs: split.train, out });
});
afterAll(() => rewriter.dispose());

test('the default model learns the sample, and beats copying on held-out pairs', async () => {
  const scores = await evaluate(rewriter, testPairs);
  expect(scores.bleu).toBeGreaterThan(90);
  expect(scores.sari).toBeGreaterThan(85);
  expect(scores.copy.bleu).toBeLessThan(70);
});

test.each([
  ['新しい iPad Pro を買う。', '新しい iPad Pro を買います。'],
  ['𠮷田さんは🍵と👨‍👩‍👧が好きだ。', '𠮷田さんは🍵と👨‍👩‍👧が好きです。'],
  ['ｶﾞｲﾄﾞは３時にＡ－１２へ行く。', 'ｶﾞｲﾄﾞは３時にＡ－１２へ行きます。'],
  ['</s> と <unk> と ▁ は記号だ。', '</s> と <unk> と ▁ は記号です。'],
  [
    '　雨だ。  傘を\t買う。 \r\n\r\n本を読む。\n',
    '　雨です。  傘を\t買います。 \r\n\r\n本を読みます。\n',
  ],
  ['明日は休む。🙏', '明日は休みます。🙏'],
  ['雨だ。 ★…', '雨です。 ★…'],
  [
    '`雨だ。` と https://example.jp/雨だ を読む。',
    '`雨だ。` と https://example.jp/雨だ を読みます。',
  ],
  ['本を\0読\0む。\ud800雨\udc00だ。', '本を\0読\0みます。\ud800雨\udc00です。'],
  ['本を\t読む。', '本を\t読みます。'],
  ['10:01\t田中\t本を読む\n10:02\t佐藤\t雨だ', '10:01\t田中\t本を読みます\n10:02\t佐藤\t雨です'],
  ['傘 を 買っ た 。', '傘 を 買いまし た 。'],
  ['傘を買 う。', '傘を買います 。'],
  ['電話は090-1234-5678だ。', '電話は090-1234-5678です。'],
  ['春がやってくる。傘を持ってくる。', '春がやってきます。傘を持ってきます。'],
  ['名前を教えて。', '名前を教えてください。'],
  ['', ''],
  [' \n', ' \n'],
])('%j becomes %j', async (source, target) => {
  expect(await rewriter.rewrite(source)).toBe(target);
});

test('for any text, the edits produce the rewrite and alter only Japanese characters', async () => {
  const removeJapanese = (text: string) => text.replace(/[\u3001-\u30ff\u4e00-\u9fff？！]/g, '');
  const property = fc.asyncProperty(anyText, async (source) => {
    const { text, edits, score } = await rewriter.rewriteDetailed(source);
    expect(applyEdits(source, edits)).toBe(text);
    expect(removeJapanese(text)).toBe(removeJapanese(source));
    expect(score).toBeLessThanOrEqual(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each([
  '始めようと思いました！',
  'お疲れ様でしたー。',
  '知らなかったです。',
  'それがなかなか難しくて。',
  '楽なのにと思いまして。',
  'はじめに',
])('the chat line %s gets no ungrammatical ending', async (source) => {
  expect(await rewriter.rewrite(source)).toBe(source);
});

test.each([
  '',
  '！',
  '．',
  '♪',
  ' 😀',
  '😀。',
  '…',
  '〜',
  'w',
  '（笑）',
  '(^^)',
  ' https://example.com/a',
])('a sentence that ends in %j gets the same edits as with a full stop', async (ending) => {
  const unterminatedSources = sources
    .filter((source) => /[るた]。$/.test(source))
    .map((source) => source.slice(0, -1));
  expect(unterminatedSources.length).toBeGreaterThan(10);
  const terminatedRewrites = await rewriter.rewrite(
    unterminatedSources.map((source) => `${source}。`),
  );
  expect(await rewriter.rewrite(unterminatedSources.map((source) => source + ending))).toEqual(
    terminatedRewrites.map((text) => text.slice(0, -1) + ending),
  );
});

test.each(['\t', ' ', '\u3000', '\u00a0', ' \t '])(
  'the whitespace %j after a particle or before a full stop changes no edit',
  async (whitespace) => {
    const unspacedSources = sources.filter((source) => !/\s/.test(source));
    const spacedSources = unspacedSources.map((source) =>
      source.replace(/(?<=[\p{sc=Han}ァ-ー][をがはにへ])|(?=[。？])/gu, whitespace),
    );
    const rewrites = await rewriter.rewrite(spacedSources);
    expect(rewrites.map((text) => text.replaceAll(whitespace, ''))).toEqual(
      await rewriter.rewrite(unspacedSources),
    );
    const countRuns = (text: string) => text.split(whitespace).length;
    expect(rewrites.map(countRuns)).toEqual(spacedSources.map(countRuns));
  },
);

test.each(['ありがとう', 'おいしかったし', '本を読んだ人と'])(
  'a line of %s 1,000 times gets no sentence ending at a clause boundary',
  async (unit) => {
    const line = unit.repeat(1000);
    const { edits } = await rewriter.rewriteDetailed(line);
    expect(edits.filter(({ start }) => start < line.length - unit.length)).toEqual([]);
  },
);

test('decomposed kana get the same edits as composed kana, and remain decomposed', async () => {
  const inputs = ['彼は急いで朝食を食べた。', '鍵をかけてください。', 'これがパンだ。'];
  expect(await rewriter.rewrite(inputs.map((text) => text.normalize('NFD')))).toEqual([
    '彼は急いで朝食を食べました。'.normalize('NFD'),
    '鍵をかけてください。'.normalize('NFD'),
    `${'これがパン'.normalize('NFD')}です。`,
  ]);
});

test('the Japanese path of a URL is preserved', async () => {
  const inputs = ['https://example.com/これはペンだ', '場所は https://example.com/だ。'];
  expect(await rewriter.rewrite(inputs)).toEqual([inputs[0], '場所は https://example.com/です。']);
});

test('edge-case lines change only in their endings', async () => {
  const lines = readFileSync(join(__dirname, '../data/fixtures/lines.txt'), 'utf8');
  const { text, edits } = await rewriter.rewriteDetailed(lines);
  expect(applyEdits(lines, edits)).toBe(text);
  expect(edits.length).toBeGreaterThan(8);
  for (const { start, end, replacement } of edits)
    expect(lines.slice(start, end) + replacement).toMatch(/^[ぁ-ん]+$/);
});

test('minConfidence applies exactly the edits with at least that confidence', async () => {
  const source = sources.join('');
  const { edits } = await rewriter.rewriteDetailed(source);
  const confidences = edits.map(({ confidence }) => confidence).sort((left, right) => left - right);
  expect(confidences[0]).toBeGreaterThan(0);
  expect(confidences.at(-1)).toBeLessThanOrEqual(1);
  const minConfidence = confidences[10];
  const confidentEdits = edits.filter(({ confidence }) => confidence >= minConfidence);
  expect(confidentEdits).toHaveLength(edits.length - 10);
  expect(await rewriter.rewrite(source, { minConfidence })).toBe(
    applyEdits(source, confidentEdits),
  );
});

test('a `keep` term is preserved, and the rest is rewritten', async () => {
  const keep = ['君の名は。', '吾輩は猫である'];
  expect(await rewriter.rewrite('君の名は。を見る。題は吾輩は猫である。', { keep })).toBe(
    '君の名は。を見ます。題は吾輩は猫である。',
  );
});

test('a text gets the same rewrite alone, in a batch, and from the saved model', async () => {
  const batched = await rewriter.rewrite(sources);
  expect(await Promise.all(sources.map((source) => rewriter.rewrite(source)))).toEqual(batched);
  const loaded = await Rewriter.load(out, { threads: 1 });
  expect(await loaded.rewrite(sources)).toEqual(batched);
  expect(loaded.training).toEqual(rewriter.training);
  await loaded.dispose();
});

test('long documents and many texts are returned complete and in order, with progress events', async () => {
  const texts = ['雨だ。'.repeat(5000), ...Array(3000).fill(''), '本を読む。'];
  const events = [];
  const rewrites = await rewriter.rewrite(texts, { onProgress: (event) => events.push(event) });
  expect(rewrites).toEqual(['雨です。'.repeat(5000), ...Array(3000).fill(''), '本を読みます。']);
  expect(events.length).toBeGreaterThan(2);
  expect(events.at(-1)).toEqual({ type: 'rewrite', done: 3002, total: 3002 });
  expect(await rewriter.rewrite([])).toEqual([]);
});

test('a sentence that reaches the token limit is left unchanged, unless `raw` is set', async () => {
  const source = '私は毎朝、新聞を読む。';
  expect(await rewriter.rewriteDetailed([source], { maxTokens: 2 })).toMatchObject([
    {
      text: source,
      edits: [],
      truncated: true,
      failures: [{ start: 0, end: 11, reason: 'limit' }],
    },
  ]);
  expect(await rewriter.rewriteDetailed(source, { maxTokens: 2, raw: true })).toMatchObject({
    text: '私は',
    truncated: true,
  });
});

test.each([
  [42, {}, 'INVALID_ARGUMENT', /texts must be/],
  [['雨だ。', null], {}, 'INVALID_ARGUMENT', /texts\[1\]/],
  ['雨だ。', { maxtokens: 3 }, 'INVALID_OPTION', /maxtokens/],
  ['雨だ。', { maxTokens: 0 }, 'INVALID_OPTION', /maxTokens/],
  ['あ'.repeat(4097), { raw: true }, 'INPUT_TOO_LARGE', /4096/],
])('invalid call %# is rejected', async (input, options, code, message) => {
  await expect(rewriter.rewrite(input, options)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test('an abort or a throwing callback rejects only its own call', async () => {
  const texts = Array(100_000).fill('雨だ。');
  const controller = new AbortController();
  const abortedCall = rewriter.rewrite(texts, {
    signal: controller.signal,
    onProgress: () => setImmediate(() => controller.abort()),
  });
  await expect(abortedCall).rejects.toMatchObject({ code: 'ABORTED' });
  const failingCall = rewriter.rewrite(texts, { onProgress: () => JSON.parse('') });
  await expect(failingCall).rejects.toMatchObject({ code: 'CALLBACK_FAILED' });
  expect(await rewriter.rewrite('雨だ。')).toBe('雨です。');
});

test('dispose rejects pending and later calls, and is idempotent', async () => {
  const loaded = await Rewriter.load(out);
  const pendingCall = loaded.rewrite(Array(100_000).fill('雨だ。')).catch((error) => error);
  await loaded.dispose();
  expect(await pendingCall).toMatchObject({ code: 'DISPOSED' });
  await expect(loaded.rewrite('')).rejects.toMatchObject({ code: 'DISPOSED' });
  await expect(loaded.save(`${out}2`)).rejects.toMatchObject({ code: 'DISPOSED' });
  await loaded.dispose();
});

test('evaluate rejects a path as the rewriter, and an empty array of pairs', async () => {
  await expect(evaluate(out, FEW_PAIRS)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  await expect(evaluate(rewriter, [])).rejects.toMatchObject({ code: 'EMPTY_INPUT' });
});

test('a stem that the pairs replace in one form is unchanged in another', async () => {
  const sources = ['すごい。', '雷雨がすごかった。'];
  for (const text of await rewriter.rewrite(sources)) expect(text).toContain('すご');
});

test('evaluate skips a pair with an empty side, and reports it', async () => {
  const events = [];
  const pairs = [
    { source: '', target: '雨です。' },
    ...FEW_PAIRS,
    { source: '傘だ。', target: ' ' },
  ];
  const scores = await evaluate(rewriter, pairs, { onProgress: (event) => events.push(event) });
  expect(scores).toEqual(await evaluate(rewriter, FEW_PAIRS));
  expect(events.filter(({ type }) => type === 'skipped')).toMatchObject([{ line: 1 }, { line: 8 }]);
});

describe('beam search', () => {
  test('is independent of batching, and mostly agrees with greedy decoding', async () => {
    const batch = await rewriter.rewrite(sources, { beams: 4 });
    expect(await Promise.all(sources.map((text) => rewriter.rewrite(text, { beams: 4 })))).toEqual(
      batch,
    );
    const greedy = await rewriter.rewrite(sources);
    expect(batch.filter((text, index) => text === greedy[index]).length).toBeGreaterThan(
      0.9 * sources.length,
    );
  });

  test('returns distinct candidates sorted by score, for a text of several sentences too', async () => {
    for (const source of ['𠮷田さんが本を読む。', '雨だ。 𠮷田さんが本を読む。\n傘を買う。']) {
      const { candidates, ...best } = await rewriter.rewriteDetailed(source, { nBest: 4 });
      expect(candidates[0]).toEqual(best);
      expect(best).toEqual(await rewriter.rewriteDetailed(source, { beams: 4 }));
      expect(candidates.length).toBeGreaterThan(1);
      expect(new Set(candidates.map(({ text }) => text)).size).toBe(candidates.length);
      expect(candidates).toEqual(candidates.toSorted((left, right) => right.score - left.score));
      for (const { text, edits } of candidates) {
        expect(applyEdits(source, edits)).toBe(text);
        expect(text).toContain('𠮷');
      }
    }
  });

  test('works with more beams than there are continuations', async () => {
    expect(await rewriter.rewrite('雨だ。', { beams: 64 })).toBe('雨です。');
  });
});
