import { PassThrough, Readable } from 'node:stream';
import { convert } from 'encoding-japanese';
import fc from 'fast-check';
import { readLines } from '../../lib/data/read-lines';
import { streamLines } from '../../lib/data/stream-lines';
import { writeTempFile } from '../scratch-files';

const createLegacyEncoder = (to) => (text: string) =>
  Buffer.from(convert(text, { from: 'UNICODE', to, type: 'array' }));
const ENCODINGS = {
  'UTF-8': (text: string) => Buffer.from(text),
  'UTF-8 with a BOM': (text: string) => Buffer.from(`\uFEFF${text}`),
  'UTF-16LE': (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  'UTF-16BE': (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  CP932: createLegacyEncoder('SJIS'),
  'EUC-JP': createLegacyEncoder('EUCJP'),
  'ISO-2022-JP': createLegacyEncoder('JIS'),
};
const { CP932: encodeCp932 } = ENCODINGS;

async function readBatches(input): Promise<string[][]> {
  const batches = [];
  for await (const { lines } of streamLines(input)) batches.push(lines);
  return batches;
}

describe.each(Object.entries(ENCODINGS))('%s', (_, encode) => {
  test('decodes with any chunk boundaries, after any number of ASCII lines', async () => {
    // 上 and 不 have the bytes of LF and CR in UTF-16, and 表 ends in a backslash in CP932.
    const line = fc.constantFrom('', 'a', 'plain text', '雨だ。', '上の表は不要だ。', 'ｱｲを見る');
    const property = fc.asyncProperty(
      fc.array(line),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.iterator(fc.nat(9), { minLength: Infinity }),
      async (lines, terminator, chunkSizes) => {
        const bytes = encode(lines.map((text) => text + terminator).join('') + 'おわり');
        const chunks = [];
        for (let offset = 0; offset < bytes.length;)
          chunks.push(bytes.subarray(offset, (offset += chunkSizes.next().value)));
        expect((await readBatches(Readable.from(chunks))).flat()).toEqual([...lines, 'おわり']);
      },
    );
    await fc.assert(property, { seed: 1 });
  });

  test('is read from a large file in several batches', async () => {
    const text =
      `${'x'.repeat(999)}\r\n`.repeat(1100) + `${'上の表だ。'.repeat(50)}\r\n`.repeat(2500);
    const batches = await readBatches(writeTempFile(encode(text)));
    expect(batches.length).toBeGreaterThan(1);
    expect(`${batches.flat().join('\r\n')}\r\n` === text).toBe(true);
  });
});

test.each([
  ['zero bytes', Buffer.alloc(0)],
  ['only a BOM', Buffer.from('\uFEFF')],
  ['BOMs on later lines', Buffer.from(`\uFEFF${'あ'.repeat(999)}\n`.repeat(800))],
])('a file of %s gives the same lines as readLines', async (_, bytes) => {
  const path = writeTempFile(bytes);
  const [streamed, expected] = [(await readBatches(path)).flat(), await readLines(path)];
  expect(JSON.stringify(streamed) === JSON.stringify(expected)).toBe(true);
});

test.each([
  ['another encoding', [Buffer.from('雨だ。\na\n'), encodeCp932('b\n雪だ。\n')], 4],
  ['a NUL', [Buffer.from('雨だ。\n'), Buffer.from('雪\0\n')], 2],
  ['a truncated character', [Buffer.from('雨だ。\n雪だ。').subarray(0, -1)], 2],
  [
    'CP932 after a line that was detected as EUC-JP',
    [encodeCp932('ｱｲ\n'), encodeCp932('雨だ。\n')],
    2,
  ],
  [
    'a CP932 lead byte that is a C1 code in EUC-JP',
    [encodeCp932('ｱｲ\r'), encodeCp932('\n雨\n')],
    2,
  ],
])('a stream that continues with %s is rejected at that line', async (_, chunks, line) => {
  await expect(readBatches(Readable.from(chunks))).rejects.toMatchObject({
    code: 'UNSUPPORTED_FORMAT',
    line,
  });
});

test('kana that are also valid EUC-JP are decoded as CP932, in a pipe and at the end of a large file', async () => {
  const piped = await readBatches(Readable.from([encodeCp932('雨だ。\n'), encodeCp932('ｱｲ\n')]));
  expect(piped).toEqual([['雨だ。'], ['ｱｲ']]);
  const path = writeTempFile(encodeCp932(`${'雨だ。a\n'.repeat(2 ** 16)}ｱｲ\n`));
  expect((await readLines(path)).at(-1)).toBe('ｱｲ');
});

test('an infinite line is rejected', async () => {
  const chunk = Buffer.alloc(2 ** 24, 'a');
  const infiniteStream = new Readable({ read: () => void infiniteStream.push(chunk) });
  await expect(readBatches(infiniteStream)).rejects.toMatchObject({
    code: 'INPUT_TOO_LARGE',
    line: 1,
  });
});

test('a line is yielded while the stream is open, and an abort destroys the stream', async () => {
  const [input, controller] = [new PassThrough(), new AbortController()];
  const batches = streamLines(input, controller.signal);
  input.write('雨だ。\r');
  expect((await batches.next()).value.lines).toEqual(['雨だ。']);
  const pendingBatch = batches.next();
  controller.abort();
  await expect(pendingBatch).rejects.toMatchObject({ code: 'ABORTED' });
  expect(input.destroyed).toBe(true);
});
