import { redactPrivateText } from '../../lib/text/private-text';

test.each([
  'hanako@example.co.jp',
  'Hanako.Sato+news@mail.example.museum',
  '090-1234-5678@example.ne.jp',
  'ｈａｎａｋｏ＠ｅｘａｍｐｌｅ．ｃｏ．ｊｐ',
  'hanako＠example.jp',
  'https://example.com/reset?token=a1b2&mail=hanako@example.jp',
  'ｈｔｔｐｓ：／／ｅｘａｍｐｌｅ．ｃｏｍ／ａ？ｉｄ＝１',
  'www.example.museum',
  'example.ly/3xYz',
  '10.0.0.1:8080/admin',
  '090-1234-5678',
  '090 1234 5678',
  '090.1234.5678',
  '090 - 1234 - 5678',
  '(03)1234-5678',
  '03（1234）5678',
  '+81 (0)90 1234 5678',
  '０９０－１２３４－５６７８',
  '０９０ー１２３４ー５６７８',
  '０９０・１２３４・５６７８',
  '〇九〇―一二三四―五六七八',
  '4111 1111 1111 1111',
  '４１１１　１１１１　１１１１　１１１１',
  '1234567',
  '080/8765/4321',
  '090_1234_5678',
  '090〜2222〜3333',
  '０９０～２２２２～３３３３',
  'yamada-clinic.de',
  '日本語.jp',
  'hanako@会社.jp',
  '山田@example.jp',
  '123\u200b4567',
])('%s is redacted completely', (text) => {
  expect(redactPrivateText(`連絡先は${text}を使う。`)).toBe('連絡先はURLを使う。');
});

test.each([
  ['https://example.com/users/山田/1234567 を見る。', 'URL を見る。'],
  ['（https://example.com/a）！', '（URL）！'],
  ['１２３４５６７．次だ．', 'URL．次だ．'],
  ['a@example.jpかb@example.jpだ。', 'URLかURLだ。'],
])('%s becomes %s', (text, expected) => {
  expect(redactPrivateText(text)).toBe(expected);
});

test.each([
  '2024年1月15日の10:30に123456円を払う。',
  '人口は12,345,678人で、円周率は3.14だ。',
  '1000〜2000円と千二百三十四万五千六百七十八円',
  'Node.js と index.html と @taro と Ａ－１２',
  '1234\n5678',
  '2024/12/15に10000〜20000円でREADME.mdとmain.pyを直す。',
])('%j is not private', (text) => {
  expect(redactPrivateText(text)).toBe(text);
});
