import { createHash } from 'node:crypto';
import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../lib/data/limits';
import { readLines } from '../../lib/data/read-lines';
import { readPairs } from '../../lib/data/read-pairs';
import { runCli } from '../processes';
import { writeTempFile } from '../scratch-files';
import { createRowsXml, createWorkbook } from './workbooks';

const [SOURCE_1, TARGET_1] = ['明日は休む。', '明日は休みます。'];
const JSON_1 = JSON.stringify({ source: SOURCE_1, target: TARGET_1 });
const createNestedArrays = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const addNote = (note: string) => `${JSON_1.slice(0, -1)},"note":${note}}`;
const BINARY_DATA = createHash('shake256', { outputLength: 2 ** 20 }).digest();

/**
 * Creates a workbook with a 1 MiB sheet, for which the zip central directory declares `size` bytes.
 */
function createWorkbookWithDeclaredSize(size: number) {
  const bytes = createWorkbook({ Sheet1: ' '.repeat(2 ** 20) });
  // In a central directory record, the uncompressed size is 22 bytes before the file name.
  bytes.writeUInt32LE(size, bytes.lastIndexOf('xl/sheet0.xml') - 22);
  return bytes;
}

test('the manual states every limit', () => {
  const manual = readFileSync(join(__dirname, '../../docs/data.md'), 'utf8').split('## Limits')[1];
  for (const limit of Object.values(LIMITS)) {
    expect(manual).toContain(`| ${limit.toLocaleString('en')} `);
  }
});

describe.each([
  ['a megabyte of ア', 'ア'.repeat(2 ** 20)],
  ['70,000 spaces in a sentence', `明日は${' '.repeat(70_000)}休む。`],
])('%s', (_, source) => {
  test.each([
    ['TSV', () => `${source}\t${TARGET_1}`],
    ['CSV', () => `source,target\n"${source}",${TARGET_1}`],
    ['JSON', () => JSON.stringify([{ source, target: TARGET_1 }])],
    ['JSON Lines', () => `${JSON.stringify({ source, target: TARGET_1 })}\n${JSON_1}`],
    [
      'xlsx',
      () =>
        createWorkbook({
          例: createRowsXml([
            ['src', 'tgt'],
            [source, TARGET_1],
          ]),
        }),
    ],
  ])('is read intact from %s', async (_, createContent) => {
    expect((await readPairs(writeTempFile(createContent())))[0].source === source).toBe(true);
  });

  test('is read intact as a line', async () => {
    expect((await readLines(writeTempFile(source)))[0] === source).toBe(true);
  });
});

test('JSON on one line may be longer than a line of text, and nested up to the limit', async () => {
  const record = JSON.stringify({ source: SOURCE_1, target: 'ア'.repeat(999) });
  const pairs = await readPairs(
    writeTempFile(`[${addNote(createNestedArrays(98))}${`,${record}`.repeat(4100)}]`),
  );
  expect(new Set(pairs.slice(1).map((pair) => JSON.stringify(pair)))).toEqual(new Set([record]));
  expect(pairs).toHaveLength(4101);
});

test('a side with a lone surrogate is skipped and reported, and an escaped NUL is kept', async () => {
  const onProgress = jest.fn();
  const path = writeTempFile(
    `{"src": "\\ud842", "tgt": "${TARGET_1}"}\n{"src": "a\\u0000", "tgt": "${TARGET_1}"}`,
  );
  expect(await readPairs(path, { onProgress })).toEqual([{ source: 'a\0', target: TARGET_1 }]);
  expect(onProgress.mock.calls).toMatchObject([
    [{ line: 1, reason: expect.stringMatching(/surrogate/) }],
  ]);
});

describe.each([readPairs, readLines])('%p', (read) => {
  test.each([
    ['a NUL', () => `${SOURCE_1}\t${TARGET_1}\na\0b\t${TARGET_1}`, 'UNSUPPORTED_FORMAT', 2],
    [
      'a lone surrogate in UTF-16',
      () => Buffer.from(`\ufeff${SOURCE_1}\t\ud842${TARGET_1}`, 'utf16le'),
      'UNSUPPORTED_FORMAT',
      undefined,
    ],
    [
      'a lone surrogate in UTF-8',
      () =>
        Buffer.concat([Buffer.from(`${SOURCE_1}\t${TARGET_1}\n`), Buffer.from('eda182', 'hex')]),
      'UNSUPPORTED_FORMAT',
      2,
    ],
    ['a binary file', () => BINARY_DATA, 'UNSUPPORTED_FORMAT', undefined],
    [
      'too long a line',
      () => `${SOURCE_1}\t${TARGET_1}\n${'a'.repeat(LIMITS.lineLength + 1)}`,
      'INPUT_TOO_LARGE',
      2,
    ],
    ['too many lines', () => '\n'.repeat(LIMITS.lineCount + 1), 'INPUT_TOO_LARGE', undefined],
  ])('rejects %s', async (_, createContent, code, line) => {
    const path = writeTempFile(createContent());
    await expect(read(path)).rejects.toMatchObject({ code, path, ...(line && { line }) });
  });

  test('rejects too large a file', async () => {
    const path = writeTempFile('', 'sparse.txt');
    truncateSync(path, LIMITS.sizeMib * 2 ** 20 + 1);
    await expect(read(path)).rejects.toMatchObject({ code: 'INPUT_TOO_LARGE', path });
  });
});

test.each([
  ['deep JSON', () => `[${addNote(createNestedArrays(99))}]`, /nested/],
  ['deep JSON Lines', () => `${JSON_1}\n${addNote(createNestedArrays(100))}`, /:2: .*nested/],
  ['a megabyte of brackets', () => `[${addNote('['.repeat(2 ** 20))}`, /nested/],
  ['too long a record', () => `[${addNote(`"${'a'.repeat(LIMITS.lineLength)}"`)}]`, /longer/],

  [
    'too many columns',
    () => `${SOURCE_1}\t${TARGET_1}\n${'\t'.repeat(LIMITS.columnCount)}`,
    /:2: .*columns/,
  ],
  ['deep XML', () => createWorkbook({ 例: '<a>'.repeat(100) }), /nested/],
  ['a zip bomb above the size limit', () => createWorkbookWithDeclaredSize(2 ** 31), /256 MiB/],
  [
    'a zip bomb below the size limit',
    () => createWorkbookWithDeclaredSize(2 ** 25),
    /compression ratio/,
  ],
  [
    'one long text in many cells',
    () =>
      createWorkbook(
        { 例: '<row><c t="s"><v>0</v></c><c t="s"><v>0</v></c></row>'.repeat(200) },
        `<si><t>${'a'.repeat(2 ** 20)}</t></si>`,
      ),
    /256 MiB/,
  ],
])('%s exceeds a limit', async (_, createContent, message) => {
  await expect(readPairs(writeTempFile(createContent()))).rejects.toMatchObject({
    code: 'INPUT_TOO_LARGE',
    message: expect.stringMatching(message),
  });
});

test.each([
  ['a zip bomb', () => createWorkbook({ Sheet1: '<row/>'.repeat(1_500_000) }), 'compression ratio'],
  [
    'a zip bomb with a small declared size',
    () => createWorkbookWithDeclaredSize(100),
    'invalid xlsx',
  ],
  ['a binary file', () => BINARY_DATA, 'not plain text'],
  [
    'a single cell at XFD1048576',
    () => createWorkbook({ Sheet1: '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>' }),
    'one column',
  ],
])('%s named .xlsx gives one error message with a 128 MiB heap', (_, createContent, message) => {
  const env = { ...process.env, NODE_OPTIONS: '--max-old-space-size=128' };
  expect(runCli(['data', writeTempFile(createContent(), 'pairs.xlsx')], { env })).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(new RegExp(`^buntai: .*pairs\\.xlsx.*${message}.*\n$`)),
  });
});
