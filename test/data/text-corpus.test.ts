import { convert } from 'encoding-japanese';
import { TextCorpus } from '../../lib/data/text-corpus';
import { writeTempFile } from '../scratch-files';

const lines = Array.from(
  { length: 6000 },
  (_, index) => `${index}番目の上の表は${'長い'.repeat(index % 9)}。`,
);
const articles = lines.map((line, index) => line + (index % 2500 ? '' : '\n')).join('');
const encodeUtf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
const encodeLegacy = (text: string, to) => Uint8Array.from(convert(Buffer.from(text), to, 'UTF8'));

async function readSentences(paths: string[], seed = 0, options = {}) {
  const sentences = [];
  for await (const shuffleBuffer of (await TextCorpus.open(paths, options)).iterateShuffleBuffers(
    seed,
  ))
    sentences.push(...shuffleBuffer);
  return sentences;
}

test.each([
  ['UTF-8', lines.join('\n')],
  ['UTF-8 with a BOM and CRLF', `\ufeff${lines.join('\r\n')}\r\n`],
  ['CR', lines.join('\r')],
  ['paragraphs', lines.map((line, index) => line + (index % 7 ? '' : '\n\n')).join('')],
  ['UTF-16LE', encodeUtf16(lines.join('\r\n'))],
  ['UTF-16BE', encodeUtf16(lines.join('\n')).swap16()],
  ['CP932', encodeLegacy(lines.join('\r\n'), 'SJIS')],
  ['CP932 in long lines', encodeLegacy(articles, 'SJIS')],
  ['EUC-JP in long lines', encodeLegacy(articles, 'EUCJP')],
  ['UTF-16 in long lines', encodeUtf16(articles)],
  ['EUC-JP', encodeLegacy(lines.join('\n'), 'EUCJP')],
])('an epoch over %s yields each sentence once', async (_, content) => {
  expect((await readSentences([writeTempFile(content)])).sort()).toEqual(lines.toSorted());
});

test('every block has the encoding of the file, though the first ones are ASCII', async () => {
  const asciiLines = Array.from({ length: 3000 }, (_, index) => `ascii-line-${index}`);
  // The blocks of half-width kana are also valid EUC-JP.
  const expected = [...asciiLines, ...lines.slice(0, 10), ...Array(9000).fill('ｱｲｳｴ')];
  const userDefined = Buffer.from('0af0409363', 'hex');
  const path = writeTempFile(
    Buffer.concat([encodeLegacy(expected.join('\n'), 'SJIS'), userDefined]),
  );
  expect((await readSentences([path])).sort()).toEqual([...expected, '\uE000田'].sort());
});

test('corruption in the second block does not affect the detection of CP932', async () => {
  const path = writeTempFile(encodeLegacy(lines.join('\n'), 'SJIS').fill(0xff, 20_000, 20_010));
  const events = [];
  const sentences = await readSentences([path], 0, { onProgress: (event) => events.push(event) });
  expect(events).toMatchObject([{ type: 'damaged', offset: 16_384 }]);
  expect(sentences).toEqual(expect.arrayContaining([lines[0], lines.at(-1)]));
});

test.each([Buffer.from, encodeUtf16])('one long line loses no character', async (encode) => {
  const text = 'a𠮷あ'.repeat(30_000);
  const actual = (await readSentences([writeTempFile(encode(text))])).join('');
  expect([...actual].sort().join('') === [...text].sort().join('')).toBe(true);
});

test.each([
  ['INPUT_TOO_LARGE', 'あ'.repeat(4_100_000)],
  ['UNSUPPORTED_FORMAT', encodeUtf16(lines.join('\n')).subarray(2)],
])('a file whose lines cannot be found is rejected with %s', async (code, content) => {
  await expect(TextCorpus.open([writeTempFile(content)], {})).rejects.toMatchObject({ code });
});

test('the seed determines the order, which mixes the files', async () => {
  const paths = [
    writeTempFile(lines.slice(0, 3000).join('\n'), 'a'),
    writeTempFile(lines.slice(3000).join('\n'), 'b'),
  ];
  const firstSentences = (await readSentences(paths, 1)).slice(0, 200);
  expect((await readSentences(paths, 1)).slice(0, 200)).toEqual(firstSentences);
  expect((await readSentences(paths, 2)).slice(0, 200)).not.toEqual(firstSentences);
  expect(
    Math.abs(firstSentences.filter((line) => parseInt(line) < 3000).length - 100),
  ).toBeLessThan(30);
});

test('a corrupt block is skipped and reported, and a file that starts with one is rejected', async () => {
  const bytes = Buffer.from(lines.join('\n'))
    .fill(0, 100_000, 100_010)
    .fill(0xff, 100_010, 100_020);
  const events = [];
  const path = writeTempFile(bytes);
  const actual = await readSentences([path], 0, { onProgress: (event) => events.push(event) });
  expect(events).toEqual([
    { type: 'damaged', path, offset: 98_304, bytes: 16_384, reason: expect.any(String) },
  ]);
  expect(actual.length).toBeGreaterThan(5500);
  expect(new Set([...lines, ...actual]).size).toBe(lines.length);
  await expect(readSentences([writeTempFile(bytes.subarray(100_000))])).rejects.toMatchObject({
    code: 'UNSUPPORTED_FORMAT',
  });
});
