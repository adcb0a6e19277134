import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readPairs } from '../../lib/data/read-pairs';
import { writeTempFile } from '../scratch-files';
import { createRowsXml, createWorkbook } from './workbooks';

const [SOURCE_1, TARGET_1, SOURCE_2, TARGET_2] = [
  '明日は休む。',
  '明日は休みます。',
  '𠮷田だ。',
  '𠮷田です。',
];
const PAIR_1 = { source: SOURCE_1, target: TARGET_1 };
const PAIR_2 = { source: SOURCE_2, target: TARGET_2 };
const HEADER = ['原文', '変換後'];
const createTextWorkbook = (sheets: Record<string, string[][]>) =>
  createWorkbook(
    Object.fromEntries(Object.entries(sheets).map(([name, rows]) => [name, createRowsXml(rows)])),
  );

async function readWorkbook(bytes: Buffer, options = {}) {
  const events = [];
  const onProgress = (event) => events.push(event);
  return {
    pairs: await readPairs(writeTempFile(bytes, 'pairs.xlsx'), { ...options, onProgress }),
    events,
  };
}

test('cells are text without furigana, and skipped rows have their numbers in the sheet', async () => {
  const strings =
    '<si><t>明日は休む。</t><rPh sb="0" eb="2"><t>アシタ</t></rPh></si>' +
    '<si><r><t xml:space="preserve"> 𠮷田 &amp; </t></r><r><t>ｱｲ_x000D_\n_x005F_x0041_</t></r></si>';
  const sheet =
    '<row r="2"><c r="B2" t="s"><v>0</v></c><c r="AA2" t="s"><v>1</v></c></row>' +
    '<row r="3"><c r="A3" t="inlineStr"><is><t> </t></is></c></row>' +
    `<row r="5"><c r="B5" t="str"><f>B2</f><v>${SOURCE_1}</v></c><c r="AA5" t="b"><v>1</v></c></row>` +
    '<row r="7"><c r="B7" t="s"><v>0</v></c><c r="AA7" t="e"><v>#N/A</v></c></row>' +
    '<row><c r="B8" t="s"><v>0</v></c><c r="AA8"><f>B2</f></c></row>';
  const { pairs, events } = await readWorkbook(createWorkbook({ Sheet1: sheet }, strings));
  expect(pairs).toEqual([
    { source: SOURCE_1, target: ' 𠮷田 & ｱｲ\n_x0041_' },
    { source: SOURCE_1, target: 'TRUE' },
  ]);
  expect(events.map(({ line }) => line)).toEqual([7, 8]);
});

test.each([
  [
    'a title and blank rows',
    [['丁寧語の例'], [], HEADER, [SOURCE_1, TARGET_1], [], [SOURCE_2, TARGET_2]],
  ],
  [
    'a comment beside the table',
    [HEADER, [SOURCE_1, TARGET_1], [SOURCE_2, TARGET_2, '', '要確認']],
  ],
  [
    'no header, from column B',
    [
      ['', SOURCE_1, TARGET_1],
      ['', SOURCE_2, TARGET_2],
    ],
  ],
])('a sheet with %s', async (_, rows) => {
  expect(await readWorkbook(createTextWorkbook({ Sheet1: rows }))).toEqual({
    pairs: [PAIR_1, PAIR_2],
    events: [],
  });
});

describe('a number is formatted as Excel displays it', () => {
  async function formatNumber(value, format, extraParts = {}, type = 'n') {
    const id = typeof format === 'number' ? format : 176;
    const code = String(format).replaceAll('"', '&quot;');
    const styles =
      `<styleSheet><numFmts><numFmt numFmtId="176" formatCode="${code}"/></numFmts>` +
      '<cellStyleXfs><xf numFmtId="9"/></cellStyleXfs>' +
      `<cellXfs><xf numFmtId="0"/><xf numFmtId="${id}"/></cellXfs></styleSheet>`;
    const row = `<row><c t="str"><v>${SOURCE_1}</v></c><c t="${type}" s="1"><v>${value}</v></c></row>`;
    const bytes = createWorkbook({ 表: createRowsXml([HEADER]) + row }, '', {
      'xl/styles.xml': styles,
      ...extraParts,
    });
    return (await readWorkbook(bytes)).pairs[0].target;
  }

  // Day 43837 is Tuesday, 7 January 2020, and day 43586 the first of the Reiwa era.
  test.each([
    [0.1 + 0.2, 0, '0.3'],
    [1234567, 3, '1,234,567'],
    [0.256, 10, '25.60%'],
    [-1200, 38, '-1,200'],
    [7, '000', '007'],
    [1200, '"¥"#,##0_);\\("¥"#,##0\\)', '¥1,200'],
    [1200, '#,##0"円"', '1,200円'],
    [43837, 14, '2020/1/7'],
    [43837.354166666664, 22, '2020/1/7 8:30'],
    [0.5, 20, '12:00'],
    [1.5, '[h]:mm', '36:00'],
    [43837, 56, '1月7日'],
    [43837, 57, 'R2.1.7'],
    [43837, 'yyyy\\-mm\\-dd', '2020-01-07'],
    [43837, 'm/d(aaa)', '1/7(火)'],
    [43585, '[$-411]ggge"年"m"月"d"日";@', '平成31年4月30日'],
    [43586, '[$-ja-JP-x-gannen]ggge"年"m"月"d"日";@', '令和元年5月1日'],
    [43837, '[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy', '2020年1月7日'],
    [12, 49, '12'],
    [12, 999, '12'],
  ])('%d in the format %j is %s', async (value, format, expected) => {
    expect(await formatNumber(value, format)).toBe(expected);
  });

  test('if it is stored as an ISO date', async () => {
    const row = `<row><c t="str"><v>${SOURCE_1}</v></c><c t="d" s="1"><v>2020-01-07T08:30:00Z</v></c></row>`;
    const styles = '<styleSheet><cellXfs><xf/><xf numFmtId="22"/></cellXfs></styleSheet>';
    const bytes = createWorkbook({ 表: createRowsXml([HEADER]) + row }, '', {
      'xl/styles.xml': styles,
    });
    expect((await readWorkbook(bytes)).pairs[0].target).toBe('2020/1/7 8:30');
  });

  test('in a workbook that counts days from 1904', async () => {
    const workbookXml =
      '<workbook><workbookPr date1904="1"/><sheet name="表" r:id="s0"/></workbook>';
    expect(await formatNumber(0, 14, { 'xl/workbook.xml': workbookXml })).toBe('1904/1/1');
  });

  test.each([
    ['2020-01-07T08:30:00Z', 22, '2020/1/7 8:30'],
    ['2019-04-30', 58, '平成31年4月30日'],
    ['1903-12-31', 14, '1903/12/31'],
    ['08:30:00', 20, '8:30'],
    ['1904-01-02T12:00:00', '[h]:mm', '36:00'],
  ])(
    'the ISO date %s in a 1904 workbook, in the format %j, is %s',
    async (value, format, expected) => {
      const workbookXml =
        '<workbook><workbookPr date1904="1"/><sheet name="表" r:id="s0"/></workbook>';
      expect(await formatNumber(value, format, { 'xl/workbook.xml': workbookXml }, 'd')).toBe(
        expected,
      );
    },
  );
});

describe('the sheet', () => {
  const bytes = createTextWorkbook({
    説明: [
      ['入力', 'ここに文を書く。'],
      ['期限', '明日まで。'],
    ],
    '.旧版': [HEADER, [TARGET_1, SOURCE_1]],
    学習: [HEADER, [SOURCE_1, TARGET_1]],
    '2024年': [HEADER, [SOURCE_2, TARGET_2]],
  });

  test('is the first visible one with a header of pairs, and the others are named', async () => {
    expect(await readWorkbook(bytes)).toMatchObject({
      pairs: [PAIR_1],
      events: [{ type: 'sheet', sheet: '学習', others: ['説明', '2024年'] }],
    });
  });

  test.each(['2024年', ' ２０２４年', 4])('is chosen as %j', async (sheet) => {
    expect(await readWorkbook(bytes, { sheet })).toEqual({ pairs: [PAIR_2], events: [] });
  });

  test('is matched by name before position if the option is a number', async () => {
    expect(
      (
        await readWorkbook(
          createTextWorkbook({ 2: [[SOURCE_1, TARGET_1]], 他: [[SOURCE_2, TARGET_2]] }),
          { sheet: 2 },
        )
      ).pairs,
    ).toEqual([PAIR_1]);
  });

  test('is the only one with two columns', async () => {
    const sheets = { 表紙: [['丁寧語']], 例: [[SOURCE_1, TARGET_1]], Sheet3: [] };
    expect(await readWorkbook(createTextWorkbook(sheets))).toEqual({ pairs: [PAIR_1], events: [] });
  });

  test.each([
    ['AMBIGUOUS_COLUMNS', undefined],
    ['INVALID_OPTION', 3],
    ['INVALID_OPTION', '評'],
  ])('error lists the sheet names: %s for %j', async (code, sheet) => {
    await expect(
      readWorkbook(
        createTextWorkbook({ 学習: [[SOURCE_1, TARGET_1]], 評価: [[SOURCE_2, TARGET_2]] }),
        { sheet },
      ),
    ).rejects.toMatchObject({
      code,
      message: expect.stringMatching(/^(?=.*--sheet).*1 '学習', 2 '評価'/),
    });
  });
});

test.each([
  ['truncated', createWorkbook({ Sheet1: '' }).subarray(0, 300)],
  ['malformed XML', createWorkbook({ Sheet1: '<row><c r="' })],
  [
    'missing a referenced shared string',
    createWorkbook({ Sheet1: '<row><c t="s"><v>3</v></c></row>' }),
  ],
  ['another kind of document', createWorkbook({}, '', { 'xl/workbook.xml': '<document/>' })],
  ['in the xls format', Buffer.from('d0cf11e0a1b11ae10000', 'hex')],
])('a workbook that is %s is rejected', async (_, bytes) => {
  await expect(readWorkbook(bytes)).rejects.toMatchObject({
    code: 'UNSUPPORTED_FORMAT',
    message: expect.stringMatching(/pairs\.xlsx: .*Save it as "Excel Workbook"/),
  });
});

test('reading can be aborted', async () => {
  const controller = new AbortController();
  const path = writeTempFile(
    createTextWorkbook({ 例: [HEADER, [SOURCE_1, ''], ...Array(3000).fill([SOURCE_1, TARGET_1])] }),
  );
  const pendingRead = readPairs(path, {
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(pendingRead).rejects.toMatchObject({ code: 'ABORTED' });
});

const getDataPath = (file: string) => join(process.env.BUNTAI_DATA ?? '', file);
const [T15_PATH, T23_PATH] = ['snow-t15/T15-2020.1.7.xlsx', 'snow-t23/pairs.tsv'].map(getDataPath);

(existsSync(T15_PATH) && existsSync(T23_PATH) ? test : test.skip)(
  'the SNOW corpora are read completely',
  async () => {
    const pairs = await readPairs(T15_PATH);
    expect(pairs).toHaveLength(50_000);
    // The TSV was created independently of this reader, and has no furigana.
    const pairKeys = new Set(pairs.map(({ source, target }) => `${source}\t${target}`));
    const testPairs = await readPairs(getDataPath('snow-t15/test.tsv'));
    expect(testPairs.filter(({ source, target }) => !pairKeys.has(`${source}\t${target}`))).toEqual(
      [],
    );
    expect(await readPairs(T23_PATH)).toHaveLength(34_300);
  },
);
