import fc from 'fast-check';
import { PhraseTable } from '../../lib/evaluation/phrase-table-baseline';
import { FEW_PAIRS } from '../polite';
import { anyText } from '../texts';

const trainTable = (...pairs: string[]) =>
  PhraseTable.train(
    pairs.map((pair) => pair.split('→')).map(([source, target]) => ({ source, target })),
  );

test.each([
  ['replaces', ['雨だ。→雨です。'], '今日は雪だ。', '今日は雪です。'],
  ['deletes', ['とても寒い。→寒い。'], '今日はとても暑い。', '今日は暑い。'],
  ['inserts', ['今日は寒い。→今日は寒いです。'], '冬は寒い。', '冬は寒いです。'],
  ['inserts at the ending of a text', ['寒い→寒いです'], '暑い', '暑いです'],
  ['inserts at the start of a text', ['寒い→ああ寒い'], '暑い', 'ああ暑い'],
  ['inserts spaces', ['東京へ行く。→New York へ行く。'], '東京は遠い。', 'New York は遠い。'],
  ['matches whole words only', ['本を読む。→雑誌を読む。'], '日本の本', '日本の雑誌'],
  ['keeps a phrase replaced in 1 of 2 occurrences', ['猫が→犬が', '猫を→猫を'], '猫と', '猫と'],
  [
    'replaces a phrase replaced in 2 of 3 occurrences',
    ['猫を→猫を', '猫が→犬が', '猫は→犬は'],
    '猫と',
    '犬と',
  ],
  ['counts only the same replacement', ['猫が→犬が', '猫を→鳥を', '猫は→馬は'], '猫と', '猫と'],
  [
    'uses context words',
    ['白い猫が→白い犬が', '黒い猫を→黒い猫を'],
    '白い猫と黒い猫と',
    '白い犬と黒い猫と',
  ],
  [
    'applies the longest match first',
    ['猫が→犬が', '猫は→犬は', '白い猫を→鳥を'],
    '猫と白い猫と',
    '犬と鳥と',
  ],
  ['replaces six words', ['猫と犬と鳥と→動物'], '猫と犬と鳥と', '動物'],
  ['does not replace seven', ['猫と犬と鳥と馬→動物'], '猫と犬と鳥と馬', '猫と犬と鳥と馬'],
  ['ignores a pair above the maximum edit distance', [`猫→${'犬と'.repeat(100)}`], '猫', '猫'],
])('the table %s', async (_, pairs, source, expected) => {
  expect(await (await trainTable(...pairs)).rewrite([source])).toEqual([expected]);
});

test('text around a replacement is unchanged', async () => {
  const table = await PhraseTable.train(FEW_PAIRS);
  const buildText = (ending: string) =>
    `\ufeff 𠮷田の  iPad\tと\u3000ｶﾞﾑ🍵\ud800\0は雨${ending}。\r\n `;
  expect(await table.rewrite([buildText('だ'), '', ' '])).toEqual([buildText('です'), '', ' ']);
});

test('a table with no matching rule returns any text unchanged', async () => {
  const table = await trainTable('鬱蒼→茂る');
  await fc.assert(
    fc.asyncProperty(fc.array(anyText), async (texts) => {
      expect(await table.rewrite(texts)).toEqual(texts);
    }),
    { seed: 1 },
  );
});

test('train and rewrite reject when aborted', async () => {
  const signal = AbortSignal.abort();
  await expect(PhraseTable.train(FEW_PAIRS, signal)).rejects.toMatchObject({ code: 'ABORTED' });
  const table = await PhraseTable.train(FEW_PAIRS);
  await expect(table.rewrite(['雨だ。'], signal)).rejects.toMatchObject({ code: 'ABORTED' });
});
