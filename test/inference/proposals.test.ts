import { lossOf, train } from '../../lib/index';

const SUBJECTS = ['彼', '母', '先生', '兄', '姉', '父'];

/** Trains for 1 step, so that the proposer determines the output. `{}` expands to each of `SUBJECTS`. */
async function trainProposer(examples: string[][], options = {}) {
  const pairs = SUBJECTS.flatMap((subject) =>
    examples.map(([source, target = source]) => ({
      source: source.replace('{}', subject),
      target: target.replace('{}', subject),
    })),
  );
  return train({ pairs, maxSteps: 1, ...options });
}

describe('a word that the pairs replace in one conjugated form', () => {
  let rewriter;
  beforeAll(async () => {
    rewriter = await trainProposer([
      ['{}は鍵をなくす。', '{}は鍵を失う。'],
      ['{}は会議を欠席した。', '{}は会議を休んだ。'],
      ['{}は箱を運んだ。', '{}は箱を届けた。'],
      ['{}は駅に着いた。', '{}は駅に来た。'],
      ['{}はうれしい。', '{}は楽しい。'],
      ['{}は本を読む。'],
    ]);
  });
  afterAll(() => rewriter.dispose());

  // The expected forms follow standard Japanese conjugation.
  test.each([
    ['財布をなくした。', '財布を失った。'],
    ['財布をなくさない。', '財布を失わない。'],
    ['財布をなくします。', '財布を失います。'],
    ['財布をなくせば困る。', '財布を失えば困る。'],
    ['授業を欠席する。', '授業を休む。'],
    ['授業を欠席して寝る。', '授業を休んで寝る。'],
    ['授業を欠席しない。', '授業を休まない。'],
    ['授業を欠席せずに行く。', '授業を休まずに行く。'],
    ['授業を欠席しよう。', '授業を休もう。'],
    ['荷物を運んでいる。', '荷物を届けている。'],
    ['荷物が運ばれる。', '荷物が届けられる。'],
    ['荷物を運ばせた。', '荷物を届けさせた。'],
    ['学校に着かない。', '学校に来ない。'],
    ['私はうれしかった。', '私は楽しかった。'],
    ['私はうれしくない。', '私は楽しくない。'],
  ])('is replaced in %s', async (source, expected) => {
    expect(await rewriter.rewrite(source)).toBe(expected);
  });
});

test('a numeral is rewritten as a unit, and keeps its value', async () => {
  const rewriter = await trainProposer([
    ['{}は十回行く。', '{}は１０回行く。'],
    ['{}は五冊買う。', '{}は５冊買う。'],
    ['{}は三回休む。', '{}は３回休む。'],
  ]);
  const numerals = {
    十五: '１５',
    五十: '５０',
    七: '７',
    二千三百五: '２３０５',
    十万: '十万',
    二三: '二三',
  };
  for (const [kanji, digits] of Object.entries(numerals)) {
    expect(await rewriter.rewrite(`私は${kanji}回行く。`)).toBe(`私は${digits}回行く。`);
  }
  expect(await rewriter.rewrite('私は二、三回行く。')).toBe('私は二、三回行く。');
  await rewriter.dispose();
});

test('a rule applies only in the contexts seen in training', async () => {
  const rewriter = await trainProposer([
    ['{}は風邪をひく。', '{}は風邪を引く。'],
    ['{}はピアノをひく。', '{}はピアノを弾く。'],
  ]);
  expect(await rewriter.rewrite(['妹は風邪をひく。', '妹はピアノをひく。'])).toEqual([
    '妹は風邪を引く。',
    '妹はピアノを弾く。',
  ]);
  await rewriter.dispose();
});

describe('a rule is skipped where its result would be ungrammatical', () => {
  let rewriter;
  beforeAll(async () => {
    rewriter = await trainProposer([
      ['{}は歌が上手。', '{}は歌がうまい。'],
      ['{}は区別を知る。', '{}は差を知る。'],
      ['{}は平和を望む。', '{}は平和を願っている。'],
      ['{}は寝ない。', '{}は寝ません。'],
      ['{}は見ない。', '{}は見ません。'],
    ]);
  });
  afterAll(() => rewriter.dispose());

  test.each([
    ['絵が上手。', '絵がうまい。', '絵が上手だ。'],
    ['区別を学ぶ。', '差を学ぶ。', '区別できる。'],
    ['成功を望む。', '成功を願っている。', '成功を望んでいる。'],
    ['肉は食べない。', '肉は食べません。', '私はしゃべらない。'],
  ])('%s becomes %s, and %s is unchanged', async (source, target, unchangedSource) => {
    expect(await rewriter.rewrite([source, unchangedSource])).toEqual([target, unchangedSource]);
  });
});

test('a held-out pair that a filter drops contributes no rule', async () => {
  const words = ['犬', '猫', '鳥', '馬', '牛', '魚', '猿', '熊', '虎', '羊'];
  const lengthenedPairs = words.map((word) => [
    `{}は${word}を見る。`,
    `{}は${word}という名前の動物を見る。`,
  ]);
  const unchangedPairs = words.map((word) => [`{}は${word}を飼う。`]);
  const sources = words.map((word) => `私は${word}を見る。`);
  const rewriter = await trainProposer([...lengthenedPairs, ...unchangedPairs], {
    maxLengthDifference: 3,
  });
  expect(await rewriter.rewrite(sources)).toEqual(sources);
  await rewriter.dispose();
});

test('lower-ranked candidates contain no disallowed edit', async () => {
  const rewriter = await trainProposer([['{}は学生だ。', '{}は学生ですか。']]);
  const { candidates } = await rewriter.rewriteDetailed('雨が降る。', { nBest: 5 });
  expect(candidates.map(({ text }) => text)).toEqual(['雨が降る。']);
  await rewriter.dispose();
});

test('pairs with the same token ids have the same loss', async () => {
  const rewriter = await trainProposer([['{}は学生だ。', '{}は学生です。']]);
  // Each number is the same unknown word.
  const pairs = Array.from({ length: 20 }, (_, index) => ({
    source: `${100 + index}は学生だ。`,
    target: `${100 + index}は学生です。`,
  }));
  const losses = await lossOf(rewriter, { threads: 1 })(pairs);
  expect(losses).toEqual(pairs.map(() => losses[0]));
  await rewriter.dispose();
});

test.each([
  ['removes', '{}は 本を読む。', '{}は本を読む。', '妹は 本を読む。', '妹は本を読む。'],
  ['widens', '{}は 本を読む。', '{}は　本を読む。', '妹は 本を読む。', '妹は　本を読む。'],
  ['adds', '{}は本を読む。', '{}は 本を読む。', '妹は 本を読む。', '妹は 本を読む。'],
])(
  'a style that %s whitespace treats it as a token',
  async (_, source, target, input, expected) => {
    const rewriter = await trainProposer([[source, target]]);
    expect(await rewriter.rewrite(input)).toBe(expected);
    await rewriter.dispose();
  },
);

test('a replacement that completes a word is inserted before the whitespace', async () => {
  const rewriter = await trainProposer([['{}は学生である。', '{}は学生です。']]);
  expect(await rewriter.rewrite('妹は学生で\tある。')).toBe('妹は学生です\t。');
  await rewriter.dispose();
});
