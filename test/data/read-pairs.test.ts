import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { readPairs, type ReadPairsOptions } from '../../lib/data/read-pairs';
import { writeTempFile } from '../scratch-files';
import { createRowsXml, createWorkbook } from './workbooks';

const FIXTURE_DIRECTORY = join(__dirname, 'fixtures/pairs');
const [SOURCE_1, TARGET_1, SOURCE_2, TARGET_2] = [
  '明日は休む。',
  '明日は休みます。',
  '𠮷田だ。',
  '𠮷田です。',
];
const PAIR_1 = { source: SOURCE_1, target: TARGET_1 };
const PAIR_2 = { source: SOURCE_2, target: TARGET_2 };
const [JSON_1, JSON_2] = [JSON.stringify(PAIR_1), JSON.stringify(PAIR_2)];

async function readContent(text: string | Buffer, options: ReadPairsOptions = {}) {
  const skipped: number[] = [];
  const pairs = await readPairs(writeTempFile(text), {
    ...options,
    onProgress: (event) => event.type === 'skipped' && skipped.push(event.line),
  });
  return { pairs, skipped };
}

test.each(readdirSync(FIXTURE_DIRECTORY))('%s reads as the same seven pairs', async (name) => {
  const expected = readFileSync(join(FIXTURE_DIRECTORY, 'expected.jsonl'), 'utf8')
    .trim()
    .split('\n');
  const onProgress = jest.fn();
  expect(await readPairs(join(FIXTURE_DIRECTORY, name), { onProgress })).toStrictEqual(
    expected.map((line) => JSON.parse(line)),
  );
  expect(onProgress).not.toHaveBeenCalled();
});

test.each([
  ['CR line ends', `${SOURCE_1}\t${TARGET_1}\r${SOURCE_2}\t${TARGET_2}\r`],
  ['commas and no header', `${SOURCE_1},${TARGET_1}\n${SOURCE_2},${TARGET_2}`],
  ['semicolons and no header', `${SOURCE_1};${TARGET_1}\n${SOURCE_2};${TARGET_2}`],
  ['row numbers and no header', `1,${SOURCE_1},${TARGET_1}\n2,${SOURCE_2},${TARGET_2}`],
  ['spaces after commas', `source, target\n${SOURCE_1}, ${TARGET_1}\n"${SOURCE_2}","${TARGET_2}"`],
  [
    'spaces before quotes',
    `source, target\n"${SOURCE_1}", "${TARGET_1}"\n"${SOURCE_2}", "${TARGET_2}"`,
  ],
  [
    'a delimiter ending each row',
    `source,target,note\n${SOURCE_1},${TARGET_1},,\n${SOURCE_2},${TARGET_2},,`,
  ],
  ['blank rows', `\n \n${SOURCE_1}\t${TARGET_1}\n\t\n\u3000\n${SOURCE_2}\t${TARGET_2}\n\n`],
  ['a title', `sep=;\n丁寧語, 第2版\n\nsrc;tgt\n${SOURCE_1};${TARGET_1}\n${SOURCE_2};${TARGET_2}`],
  [
    'unnormalized names',
    ` Target_Text \tＳＯＵＲＣＥ\u3000\n${TARGET_1}\t${SOURCE_1}\n${TARGET_2}\t${SOURCE_2}`,
  ],
  [
    'the names of SNOW',
    `ID,#日本語(原文),#やさしい日本語\n1,${SOURCE_1},${TARGET_1}\n2,${SOURCE_2},${TARGET_2}`,
  ],
  [
    'exact names among other recognized names',
    `input,source,target\nx,${SOURCE_1},${TARGET_1}\ny,${SOURCE_2},${TARGET_2}`,
  ],
  [
    'every cell quoted in a TSV',
    `"source"\t"target"\n"${SOURCE_1}"\t"${TARGET_1}"\n"${SOURCE_2}"\t"${TARGET_2}"`,
  ],
  ['JSON Lines with gaps', `\n${JSON_1}\r\n  \r\n${JSON_2}`],
  ['JSON on one line', `[${JSON_1},${JSON_2}]`],
  ['JSON in a wrapper', `{"tags": ["x"], "data": [${JSON_1},\n${JSON_2}]}`],
  [
    'JSON arrays',
    JSON.stringify(
      [
        [SOURCE_1, TARGET_1],
        [SOURCE_2, TARGET_2],
      ],
      null,
      1,
    ),
  ],
  [
    'a list for each column',
    JSON.stringify({ id: [1, 2], source: [SOURCE_1, SOURCE_2], target: [TARGET_1, TARGET_2] }),
  ],
  [
    "pandas' columns",
    JSON.stringify({ source: { 0: SOURCE_1, 1: SOURCE_2 }, target: { 0: TARGET_1, 1: TARGET_2 } }),
  ],
  ["pandas' index", JSON.stringify({ 0: PAIR_1, 1: PAIR_2 })],
  [
    "pandas' split",
    JSON.stringify({
      columns: ['tgt', 'src'],
      index: [0, 1],
      data: [
        [TARGET_1, SOURCE_1],
        [TARGET_2, SOURCE_2],
      ],
    }),
  ],
  [
    'JSON Lines of arrays',
    `["tgt","src"]\n["${TARGET_1}","${SOURCE_1}"]\n["${TARGET_2}","${SOURCE_2}"]`,
  ],
])('%s', async (_, text) => {
  expect(await readContent(text)).toEqual({ pairs: [PAIR_1, PAIR_2], skipped: [] });
});

test.each([
  ['spaces around a cell', ` ${SOURCE_1} \t${TARGET_1}`, ` ${SOURCE_1} `, TARGET_1],
  [
    'a start like JSON',
    `[速報]${SOURCE_1}\t{name}${TARGET_1}`,
    `[速報]${SOURCE_1}`,
    `{name}${TARGET_1}`,
  ],
  [
    'a quoted line break',
    `"${SOURCE_1}\r\n\r\n${SOURCE_2}",${TARGET_1}`,
    `${SOURCE_1}\n\n${SOURCE_2}`,
    TARGET_1,
  ],
  [
    'a quoted line break in a TSV',
    `"${SOURCE_1}\n${SOURCE_2}"\t${TARGET_1}\n${SOURCE_2}\t${TARGET_2}`,
    `${SOURCE_1}\n${SOURCE_2}`,
    TARGET_1,
  ],
  [
    'a quoted tab',
    `"${SOURCE_1}\t${SOURCE_2}"\t${TARGET_1}\n${SOURCE_2}\t${TARGET_2}`,
    `${SOURCE_1}\t${SOURCE_2}`,
    TARGET_1,
  ],
  [
    'a comma that Excel quotes in a TSV',
    `"1,200円だ。"\t${TARGET_1}\n${SOURCE_2}\t${TARGET_2}`,
    '1,200円だ。',
    TARGET_1,
  ],
  [
    'literal quotes around cells of a TSV',
    `"はい"\t${TARGET_1}\n${SOURCE_2}\t${TARGET_2}`,
    '"はい"',
    TARGET_1,
  ],
  [
    'literal quotes across rows of a TSV',
    `"${SOURCE_1}\t${TARGET_1}\n${SOURCE_2}"\t${TARGET_2}`,
    `"${SOURCE_1}`,
    TARGET_1,
  ],
  ['literal quotes in a CSV', `"OK"と"NG"だ。,6"です。`, '"OK"と"NG"だ。', '6"です。'],
  ['commas in every row of a TSV', 'はい, そう。\tええ, そう。', 'はい, そう。', 'ええ, そう。'],
  ['semicolons quoted in every row', `"a;b。",${TARGET_1}`, 'a;b。', TARGET_1],
  ['a single record', JSON_1, SOURCE_1, TARGET_1],
])('%s', async (_, text, source, target) => {
  expect((await readContent(text)).pairs[0]).toEqual({ source, target });
});

test('`english` is set only for non-empty cells', async () => {
  const { pairs } = await readContent(
    `source\ttarget\t英語\n${SOURCE_1}\t${TARGET_1}\t"Off," he said.\n${SOURCE_2}\t${TARGET_2}\t`,
  );
  expect(pairs).toStrictEqual([{ ...PAIR_1, english: '"Off," he said.' }, PAIR_2]);
});

test.each([
  [
    'empty sides',
    `source,target\n\n${SOURCE_1},\n"${SOURCE_1}\n",\u3000\n\n,${TARGET_1}\n${SOURCE_2}\n${SOURCE_1},${TARGET_1}`,
    [3, 4, 7, 8],
  ],
  ['a full row above the header', `作成日,2026/4/1\n原文,変換後\n${SOURCE_1},${TARGET_1}`, [1]],
  ['a header in two languages', `原文,変換後\nSource,Target\n${SOURCE_1},${TARGET_1}`, [2]],
  ['a repeated header', `src\ttgt\n${SOURCE_1}\t${TARGET_1}\nsrc\ttgt`, [3]],
  [
    'JSON Lines',
    `${JSON_1}\n\n{"source": "${SOURCE_1}"}\n{"source": null, "target": "${TARGET_1}"}`,
    [3, 4],
  ],
  ['JSON', `[\n${JSON_1},\n{\n"source": "[\\"{,",\n"target": ""\n}, {}\n]`, [3, 6]],
  ['wrapped JSON', `{"n": [1,\n2], "pairs": [\n${JSON_1},\n{}]}`, [4]],
])('skipped rows are reported by line: %s', async (_, text, skipped) => {
  expect(await readContent(text)).toEqual({ pairs: [PAIR_1], skipped });
});

test.each<[string, ReadPairsOptions, number[]]>([
  [
    `題\n関西弁,メモ,標準語\n${TARGET_1},x,${SOURCE_1}`,
    { sourceColumn: '標準語', targetColumn: '関西弁' },
    [],
  ],
  [`${TARGET_1}\tx\t${SOURCE_1}`, { sourceColumn: 3, targetColumn: 1 }, []],
  [`${TARGET_1}\t${SOURCE_1}`, { sourceColumn: 2 }, []],
  [`原文,関西弁,備考\n${SOURCE_1},${TARGET_1},x`, { targetColumn: '関西弁' }, []],
  [`source,target\n${TARGET_1},${SOURCE_1}`, { sourceColumn: 'Target' }, []],
  [`標準語,関西弁\n${SOURCE_1},${TARGET_1}`, { sourceColumn: 1, targetColumn: 2 }, [1]],
  [`{"b": "${TARGET_1}", "a": "${SOURCE_1}"}`, { sourceColumn: 'a', targetColumn: 'b' }, []],
])('%j with %j', async (text, options, skipped) => {
  expect(await readContent(text, options)).toEqual({ pairs: [PAIR_1], skipped });
});

test.each([
  ['an empty file', ' \n\n', 'EMPTY_INPUT', undefined],
  ['a header alone', 'source\ttarget\n', 'EMPTY_INPUT', undefined],
  ['an empty column', `source,target\n${SOURCE_1},`, 'EMPTY_INPUT', undefined],
  ['an empty array', '[]', 'EMPTY_INPUT', undefined],
  ['one column', `${SOURCE_1}\n値段は1,200円だ。\n税は1,000円だ。`, 'MALFORMED_PAIR', 1],
  ['numbered sentences', `1\t${SOURCE_1}\n2\t${SOURCE_2}`, 'MALFORMED_PAIR', 1],
  [
    'three unnamed columns',
    `${SOURCE_1}\t${TARGET_1}\t${SOURCE_2}`,
    'AMBIGUOUS_COLUMNS',
    undefined,
  ],
  ['unknown names', `標準語,関西弁\n${SOURCE_1},${TARGET_1}`, 'AMBIGUOUS_COLUMNS', undefined],
  ['one known name', `原文,備考\n${SOURCE_1},${TARGET_1}`, 'AMBIGUOUS_COLUMNS', undefined],
  [
    'two sources',
    `source,input,output\nweb,${SOURCE_1},${TARGET_1}`,
    'AMBIGUOUS_COLUMNS',
    undefined,
  ],
  ['unknown keys', `{"a": "${SOURCE_1}", "b": "${TARGET_1}"}`, 'AMBIGUOUS_COLUMNS', undefined],
  [
    'an unclosed quote',
    `${SOURCE_1},${TARGET_1}\n\n"${SOURCE_1},${TARGET_1}\n${SOURCE_2},${TARGET_2}`,
    'MALFORMED_PAIR',
    3,
  ],
  [
    'a quote closed by a later cell',
    `${SOURCE_1},${TARGET_1}\n"${SOURCE_1},${TARGET_1}\n"${SOURCE_2}",${TARGET_2}`,
    'MALFORMED_PAIR',
    2,
  ],
  [
    'two stray quotes',
    `${SOURCE_1},${TARGET_1}\n${SOURCE_1},"${TARGET_1}\n${SOURCE_2},${TARGET_2}"`,
    'MALFORMED_PAIR',
    2,
  ],
  [
    'a stray quote in a quoted TSV',
    `"""${SOURCE_1}"""\t${TARGET_1}\n"${SOURCE_2}\t${TARGET_2}\n${SOURCE_1}\t${TARGET_1}`,
    'MALFORMED_PAIR',
    2,
  ],
  ['an unquoted comma', `source,target\n1,200円だ。,1,200円です。`, 'MALFORMED_PAIR', 2],
  [
    'an unquoted comma, no header',
    `${SOURCE_1},${TARGET_1}\n1,200円だ。,${TARGET_1}`,
    'MALFORMED_PAIR',
    2,
  ],
  [
    'a comma overflowing into a note',
    `src,tgt,note\n${SOURCE_1},${TARGET_1},\n1,200円だ。,${TARGET_1},`,
    'MALFORMED_PAIR',
    3,
  ],
  ['malformed JSON Lines', `${JSON_1}\n\n${JSON_2.slice(0, -1)}\n${JSON_1}`, 'MALFORMED_PAIR', 3],
  ['a missing comma in JSON', `[\n${JSON_1}\n${JSON_2}\n]`, 'MALFORMED_PAIR', 3],
  ['a trailing comma in JSON', `[\n${JSON_1},\n${JSON_2},\n]`, 'MALFORMED_PAIR', 4],
  ['truncated JSON', `[\n${JSON_1},\n`, 'MALFORMED_PAIR', 2],
  ["Python's quotes", `{'source': '${SOURCE_1}', 'target': '${TARGET_1}'}`, 'MALFORMED_PAIR', 1],
  ['a record that is not an object', `[\n${JSON_1},\n"${SOURCE_1}"]`, 'MALFORMED_PAIR', 3],
  [
    'a side that is not a string',
    `${JSON_1}\n{"source": "${SOURCE_1}", "target": ["${TARGET_1}"]}`,
    'MALFORMED_PAIR',
    2,
  ],
  ['two lists', `{"train": [${JSON_1}], "test": [${JSON_2}]}`, 'MALFORMED_PAIR', undefined],
  [
    'columns of two lengths',
    `{"src": ["${SOURCE_1}"],\n"tgt": ["${TARGET_1}", "${TARGET_2}"]}`,
    'COUNT_MISMATCH',
    2,
  ],
])('%s is rejected', async (_, text, code, line) => {
  const path = writeTempFile(text);
  await expect(readPairs(path)).rejects.toMatchObject({ code, path, line });
});

test.each([
  ['a misspelled literal', `[\n{"source":\n\nnul, "target": "${TARGET_1}"}]`, 4, 'invalid symbol'],
  ['a missing colon', `[{\n"source": "a",\n"target" "b"}]`, 3, 'colon expected'],
  ['a comment', `[{\n"source": "a", // note\n"target": "b"}]`, 2, 'invalid comment token'],
  ['an unescaped tab', `${JSON_1}\n{"source": "a\tb"}`, 2, 'invalid character'],
  ['a trailing U+3000', `[{\n"source": "a"}\n\u3000,\n${JSON_1}]`, 3, 'invalid symbol'],
  ['a million brackets', `${JSON_1}\n${'['.repeat(1e6)}`, 2, 'nested too deeply'],
])('the JSON syntax error for %s has its line and cause', async (_, text, line, cause) => {
  await expect(readContent(text)).rejects.toMatchObject({
    code: 'MALFORMED_PAIR',
    line,
    message: expect.stringContaining(cause),
  });
});

test('ambiguous columns are listed with the option that selects one', async () => {
  await expect(
    readContent(`原文,関西弁,博多弁\n${SOURCE_1},${TARGET_1},${TARGET_2}`),
  ).rejects.toThrow(/2 '関西弁', 3 '博多弁'.*--target-column/);
});

test.each([
  { sourceColumn: 'absent' },
  { sourceColumn: 3 },
  { sourceColumn: 0 },
  { sourceColumn: 1, targetColumn: 'source' },
  { column: 1 },
  { sheet: 1 },
])('%j is an invalid option', async (options) => {
  await expect(
    readContent(`source,target\n${SOURCE_1},${TARGET_1}`, options),
  ).rejects.toMatchObject({
    code: 'INVALID_OPTION',
  });
});

describe('two line-aligned files', () => {
  const readAligned = (sources, targets, options = {}) =>
    readContent(sources, { targetFile: writeTempFile(targets, 'targets.txt'), ...options });

  test('may differ in encoding and line ends, and their tabs, commas and quotes are text', async () => {
    const targets = Buffer.from(`\ufeff${TARGET_1}\r\n\r\n"x",y\r\n\r\n`, 'utf16le');
    expect(await readAligned(`${SOURCE_1}\n\na\tb`, targets)).toEqual({
      pairs: [PAIR_1, { source: 'a\tb', target: '"x",y' }],
      skipped: [],
    });
  });

  test('report a line that is empty in only one of them', async () => {
    const result = await readAligned(
      `${SOURCE_1}\n \n${SOURCE_1}\n${SOURCE_2}`,
      `${TARGET_1}\n${TARGET_1}\n\n${TARGET_2}`,
    );
    expect(result).toEqual({ pairs: [PAIR_1, PAIR_2], skipped: [2, 3] });
  });

  test.each([
    [3, 2],
    [2, 3],
    [1, 0],
  ])('of %i and %i lines are rejected with both counts', async (sources, targets) => {
    await expect(
      readAligned(`${SOURCE_1}\n`.repeat(sources), `${TARGET_1}\n`.repeat(targets)),
    ).rejects.toMatchObject({
      code: 'COUNT_MISMATCH',
      message: expect.stringMatching(`targets.txt: .* ${targets}, .*input.txt .* ${sources}\\.`),
    });
  });

  test.each([{ sheet: 1 }, { sourceColumn: 1 }])('do not take %j', async (options) => {
    await expect(readAligned(SOURCE_1, TARGET_1, options)).rejects.toMatchObject({
      code: 'INVALID_OPTION',
    });
  });
});

test('reading a long file yields to the event loop and can be aborted', async () => {
  const path = writeTempFile(`${SOURCE_1}\t${TARGET_1}\n`.repeat(200_000));
  await expect(readPairs(path, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
    code: 'ABORTED',
  });
});

describe('arbitrary pairs round-trip', () => {
  const unit = fc.constantFrom(...'あ漢𠮷ｶ😀a1 　",;\\=[{#');
  const text = fc.string({ unit, maxLength: 8 }).map((start) => `${start}。`);
  const anyPairs = fc.array(fc.record({ source: text, target: text }), { minLength: 1 });
  const quoteCell = (cell: string) => `"${cell.replaceAll('"', '""')}"`;
  const createTableWriter =
    (delimiter: string, write: (cell: string) => string) => (pairs: (typeof PAIR_1)[]) =>
      [{ source: 'source', target: 'target' }, ...pairs]
        .map(({ source, target }) => write(source) + delimiter + write(target))
        .join('\r\n');
  const quoteIfNeeded = (cell: string) => (/[",;]/.test(cell) ? quoteCell(cell) : cell);

  test.each<[string, (pairs: (typeof PAIR_1)[]) => string | Buffer]>([
    ['CSV', createTableWriter(',', quoteIfNeeded)],
    ['CSV with semicolons', createTableWriter(';', quoteCell)],
    ['literal TSV', createTableWriter('\t', String)],
    ['quoted TSV', createTableWriter('\t', quoteCell)],
    [
      'xlsx',
      (pairs) =>
        createWorkbook({
          対: createRowsXml([{ source: 'src', target: 'tgt' }, ...pairs].map(Object.values)),
        }),
    ],
    ['JSON', (pairs) => JSON.stringify(pairs, null, 2)],
    ['JSON Lines', (pairs) => pairs.map((pair) => JSON.stringify(pair)).join('\n')],
  ])('%s', async (_, write) => {
    await fc.assert(
      fc.asyncProperty(anyPairs, async (pairs) => {
        expect(await readContent(write(pairs))).toEqual({ pairs, skipped: [] });
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});
