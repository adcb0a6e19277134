import { readPairs } from '../../lib/data/read-pairs';
import { writeTempFile } from '../scratch-files';
import { createRowsXml, createWorkbook } from './workbooks';

const [LEFT, RIGHT] = ['明日は休みます。', '明日は休む。'];
const FORWARD = [{ source: LEFT, target: RIGHT }];
const BACKWARD = [{ source: RIGHT, target: LEFT }];

const FORMATS = {
  TSV: (leftName, rightName) => `${leftName}\t${rightName}\n${LEFT}\t${RIGHT}\n`,
  CSV: (leftName, rightName) => `No.,${leftName},${rightName},備考\n1,${LEFT},${RIGHT},済み\n`,
  xlsx: (leftName, rightName) =>
    createWorkbook({
      pairs: createRowsXml([
        [leftName, rightName],
        [LEFT, RIGHT],
      ]),
    }),
  'JSON Lines': (leftName, rightName) => JSON.stringify({ [leftName]: LEFT, [rightName]: RIGHT }),
  'JSON columns': (leftName, rightName) =>
    JSON.stringify({ [leftName]: [LEFT], [rightName]: [RIGHT] }),
};

describe.each(Object.entries(FORMATS))('in %s', (_, format) => {
  test.each([
    ['敬体', '常体'],
    ['formal', 'casual'],
    ['Simple_Text', 'Complex_Text'],
  ])('%s before %s is ambiguous until a column is chosen', async (leftName, rightName) => {
    const path = writeTempFile(format(leftName, rightName));
    await expect(readPairs(path)).rejects.toMatchObject({
      code: 'AMBIGUOUS_COLUMNS',
      message: expect.stringMatching(/direction.*--source-column.*--target-column/),
    });
    expect(await readPairs(path, { sourceColumn: leftName })).toEqual(FORWARD);
    expect(await readPairs(path, { targetColumn: leftName })).toEqual(BACKWARD);
  });

  test.each([
    ['常体', '敬体', FORWARD],
    ['変換後', '変換前', BACKWARD],
    ['敬体', '変換後', FORWARD],
    ['原文', '常体', FORWARD],
    ['やさしい日本語', '原文', BACKWARD],
    ['target', 'formal', BACKWARD],
  ])('%s before %s has one direction', async (leftName, rightName, expected) => {
    expect(await readPairs(writeTempFile(format(leftName, rightName)))).toEqual(expected);
  });
});

test.each(['原文,敬体,常体', 'input,original,polite', 'polite,simple,備考'])(
  '%s is ambiguous',
  async (header) => {
    await expect(
      readPairs(writeTempFile(`${header}\n${LEFT},${RIGHT},雨だ。`)),
    ).rejects.toMatchObject({
      code: 'AMBIGUOUS_COLUMNS',
    });
  },
);
