import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { readLines } from '../../lib/data/read-lines';
import { writeTempFile, tempDirectory } from '../scratch-files';

const EDGE_CASES_PATH = join(__dirname, 'fixtures/lines.txt');
const EDGE_CASES = readFileSync(EDGE_CASES_PATH, 'utf8');

test.each([
  ['', []],
  ['\uFEFF', []],
  ['\n', ['']],
  ['あ', ['あ']],
  ['あ\n\n', ['あ', '']],
  ['\uFEFFあ\r\nい\rう\n \n', ['あ', 'い', 'う', ' ']],
  [' あ\u00A0\u2028い\t\n', [' あ\u00A0\u2028い\t']],
  ['\uE000田さん', ['\uE000田さん']],
])('%j reads as %j', async (text, lines) => {
  expect(await readLines(writeTempFile(text))).toEqual(lines);
});

test.each([
  ['UTF-8', Buffer.from(EDGE_CASES)],
  ['UTF-16LE', Buffer.from(`\uFEFF${EDGE_CASES}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\uFEFF${EDGE_CASES}`, 'utf16le').swap16()],
])('%s round-trips', async (_, bytes) => {
  expect(await readLines(writeTempFile(bytes))).toEqual(EDGE_CASES.split('\n').slice(0, -1));
});

test.each([
  ['CP932', 'fbfc8bb487400d0a878ab6de8160', ['髙橋①', '㈱ｶﾞ～']],
  ['CP932 with user-defined characters', 'f040936382be81420af9fc', ['\uE000田だ。', '\uE757']],
  ['EUC-JP', 'ccc0c6fca4cfb5d9a4e0a1a30a', ['明日は休む。']],
])('%s is decoded', async (_, hex, lines) => {
  expect(await readLines(writeTempFile(Buffer.from(hex, 'hex')))).toEqual(lines);
});

test.each([0, 1, 2, 3])(
  'CP932 is decoded after 1 MiB of ASCII less %d bytes',
  async (byteCount) => {
    const ascii = 'a'.repeat(2 ** 20 - byteCount);
    // The first line alone is also valid EUC-JP.
    const japanese = Buffer.from('b1b20af040936382be81420a', 'hex');
    const lines = await readLines(writeTempFile(Buffer.concat([Buffer.from(ascii), japanese])));
    expect(lines.map((line) => line.replace(ascii, ''))).toEqual(['ｱｲ', '\uE000田だ。']);
  },
);

test.each([
  ['CP932', '894a82be81420d0a', '8540'],
  ['EUC-JP', 'b1aba4c0a1a30d0a', 'f5a1'],
])('an unassigned code in %s is rejected with its line', async (_, lineHex, codeHex) => {
  const path = writeTempFile(Buffer.from(lineHex.repeat(40_000) + codeHex + lineHex, 'hex'));
  await expect(readLines(path)).rejects.toMatchObject({ code: 'UNSUPPORTED_FORMAT', line: 40_001 });
});

test('lines round-trip with any line terminator and any chunk boundary', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.string({ unit: 'grapheme' })),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.nat(200),
      async (lines, terminator, splitOffset) => {
        const bytes = Buffer.from(lines.map((line) => line + terminator).join(''));
        const stream = Readable.from([bytes.subarray(0, splitOffset), bytes.subarray(splitOffset)]);
        expect(await readLines(stream)).toEqual(lines);
      },
    ),
    { seed: 1 },
  );
});

test('a path may be a pipe', async () => {
  const path = join(tempDirectory, 'pipe');
  execFileSync('mkfifo', [path]);
  const [lines] = await Promise.all([readLines(path), writeFile(path, 'あ\nい\n')]);
  expect(lines).toEqual(['あ', 'い']);
});

test.each([
  ['a compressed file', gzipSync(EDGE_CASES)],
  ['a NUL in the text', Buffer.from(`あ a\0${EDGE_CASES}`)],
  ['UTF-16 without a BOM', Buffer.from(EDGE_CASES, 'utf16le')],
  ['truncated UTF-16', Buffer.from('\ufeff雨だ。', 'utf16le').subarray(0, -1)],
  ['ANSI color codes', Buffer.from(`\x1b[31m${EDGE_CASES}\x1b[0m`)],
  ['a truncated character', Buffer.from(`${'a\n'.repeat(40_000)}${EDGE_CASES}あ`).subarray(0, -1)],
])('%s is rejected instead of decoded incorrectly', async (_, bytes) => {
  const path = writeTempFile(bytes);
  await expect(readLines(path)).rejects.toMatchObject({ code: 'UNSUPPORTED_FORMAT', path });
});

test('an invalid byte sequence is reported with its line number', async () => {
  const path = writeTempFile(
    Buffer.concat([
      Buffer.from('雨だ。\r\n雪が降る。\r\n'),
      Buffer.from('嵐').subarray(0, 2),
      Buffer.from('\t霧'),
    ]),
  );
  await expect(readLines(path)).rejects.toMatchObject({ code: 'UNSUPPORTED_FORMAT', line: 3 });
});

test.each([
  ['\0', /:2: .*NUL/],
  ['\x1b[31m', /:2: .*terminal colors/],
])('the error for %j names its line and cause', async (code, message) => {
  await expect(readLines(writeTempFile(`雨だ。\n${code}雪だ。\n`))).rejects.toThrow(message);
});

test('a missing file and a directory have distinct error codes', async () => {
  const path = join(tempDirectory, 'absent.txt');
  await expect(readLines(path)).rejects.toMatchObject({ code: 'FILE_NOT_FOUND', path });
  await expect(readLines(tempDirectory)).rejects.toMatchObject({ code: 'FILE_UNREADABLE' });
});

test('an infinite stream is rejected', async () => {
  const chunk = Buffer.alloc(2 ** 20, 'a');
  const infiniteStream = new Readable({ read: () => void infiniteStream.push(chunk) });
  await expect(readLines(infiniteStream)).rejects.toMatchObject({ code: 'INPUT_TOO_LARGE' });
});

test('an abort rejects a read that is blocked on an idle stream', async () => {
  const controller = new AbortController();
  const pendingRead = readLines(new PassThrough(), { signal: controller.signal });
  controller.abort();
  await expect(pendingRead).rejects.toMatchObject({ code: 'ABORTED' });
});

test.each([[undefined], [''], [3], [['あ']], [Readable.from(['あ'])]])(
  'argument %# is invalid',
  async (input) => {
    await expect(readLines(input as string)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  },
);
