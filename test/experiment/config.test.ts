import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expandGrids } from '../../lib/experiment/config/cells';
import { readConfig } from '../../lib/experiment/config/read-config';
import { getJsonSchema } from '../../lib/experiment/config/schema';
import { summarizeCells } from '../../lib/experiment/results/summarize';
import { removeOverlap } from '../../lib/experiment/data/corpus-splits';
import { runExperiment } from '../../lib/index';
import { createTemporaryDirectory } from '../checkpoint/directories';
import { SAMPLE_PATH } from '../polite';
import { writeTempFile } from '../scratch-files';

const grid = { pairs: [10], recipes: ['a'] };
const baseExperiment = {
  title: 'T',
  corpus: { train: SAMPLE_PATH },
  recipes: { a: {} },
  grids: [grid],
};

test('experiments/schema.json is up to date; `npm run schema` regenerates it', () => {
  const path = join(__dirname, '..', '..', 'experiments', 'schema.json');
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual(getJsonSchema());
});

test('the built-in experiments reproduce the grids of the theses', async () => {
  const yasuno = expandGrids((await readConfig('yasuno', false)).config);
  const cycleCells = yasuno.filter(({ recipe }) => recipe === 'thesis-cycle');
  // 3 sizes × 5 values of `extra` × 2 pairings, plus 3 cells with 0 pairs; 3 seeds each.
  expect(cycleCells).toHaveLength((3 * 5 * 2 + 3) * 3);
  const kyogoku = (await readConfig('kyogoku', false)).config;
  expect(expandGrids(kyogoku).filter(({ recipe }) => recipe === 't5')).toHaveLength(6);
  expect(kyogoku.filters['within-13']).toEqual({ maxLengthDifference: 13 });
  for (const name of ['yasuno', 'kyogoku']) {
    expect((await readConfig(name, true)).config.maxHeldOut).toBe(100);
  }
});

test('a BOM and CRLF line endings do not change the parsed configuration', async () => {
  const path = writeTempFile(
    `\ufeff${JSON.stringify(baseExperiment, null, 2).replaceAll('\n', '\r\n')}`,
  );
  expect((await readConfig(path, false)).config).toEqual(
    (await readConfig(baseExperiment, false)).config,
  );
});

test.each([
  [
    { grids: [{ ...grid, recipes: ['constructor'] }] },
    {},
    'INVALID_OPTION',
    'constructor is not in',
  ],
  [{ grids: [{ ...grid, filters: ['short'] }] }, {}, 'INVALID_OPTION', 'short is not in'],
  [{ grids: [{ ...grid, seed: [1] }] }, {}, 'INVALID_OPTION', 'seed in grids.0'],
  [{ grids: [{ ...grid, augment: [true] }] }, {}, 'INVALID_OPTION', 'translators'],
  [{ grids: [{ ...grid, pairs: [0] }] }, {}, 'INVALID_OPTION', 'requires `pairs` above 0'],
  [{ grids: [{ ...grid, pairs: [10, 5000] }] }, {}, 'TOO_FEW_PAIRS', '5000'],
  [{ recipes: { a: { text: 'both' } } }, {}, 'INVALID_OPTION', 'extra'],
  [{ recipes: { a: { baseline: 'b' } } }, {}, 'INVALID_OPTION', 'baseline'],
  [{ recipes: { a: { lora: true } } }, {}, 'INVALID_OPTION', 'the recipe a'],
  [{ filters: { f: { maxLoss: 1 } } }, {}, 'INVALID_OPTION', 'lossModel'],
  [{ machineTranslate: true, translators: { rows: 5 } }, {}, 'EMPTY_INPUT', 'english'],
  [{ corpus: 'pairs.tsv' }, {}, 'INVALID_OPTION', '{ train, valid, test }'],
  [{ filters: { f: { maxLoss: 1, lossModel: 'absent' } } }, {}, 'NOT_A_MODEL', 'absent'],
  [{}, { only: { recipe: ['a', 'b'] } }, 'INVALID_OPTION', 'recipe=b'],
  [{}, { quick: true }, 'INVALID_OPTION', 'quick'],
  [{}, { base: 'ja-t5' }, 'INVALID_OPTION', 'base'],
  [{}, { only: { pairs: [11] } }, 'INVALID_OPTION', 'only'],
  [{}, { out: __dirname }, 'OUTPUT_EXISTS', 'other files'],
])(
  'invalid experiment %# is rejected before any training',
  async (overrides, options, code, expectedMessage) => {
    const onProgress = jest.fn();
    const promise = runExperiment(
      { ...baseExperiment, ...overrides },
      { out: createTemporaryDirectory(), onProgress, ...options },
    );
    await expect(promise).rejects.toMatchObject({
      code,
      message: expect.stringContaining(expectedMessage),
    });
    expect(onProgress).not.toHaveBeenCalled();
  },
);

test('a summary has the score range of its runs, and the change over the seeds shared with its baseline', () => {
  const createCellResult = (recipe: string, extra: number, seed: number, value: number) => {
    const meteorSpread = { minimum: 0, maximum: 1, mean: value, deviation: value / 10 };
    const scores = { bleu: value, chrf: value, meteor: value, sari: 0, meteorSpread };
    const condition = { pairs: 100, pairing: 'true', extra, augment: false, filter: 'none' };
    const settings = extra ? { baseline: 'a' } : {};
    return {
      ...condition,
      recipe,
      seed,
      settings,
      scores,
      copy: scores,
      data: { train: { count: 100 } },
    };
  };
  const [baseline, variant] = summarizeCells([
    createCellResult('a', 0, 0, 0.5),
    createCellResult('b', 500, 0, 0.4),
    createCellResult('a', 0, 1, 0.25),
  ]);
  expect(baseline).toMatchObject({
    runs: 2,
    scores: { bleu: { mean: 0.375, min: 0.25, max: 0.5 } },
  });
  expect(baseline.meteorSpread.deviation).toBeCloseTo(0.0375);
  expect(baseline.change).toBeUndefined();
  expect(variant.change.meteor).toBeCloseTo(-20);
  expect(variant.change.sari).toBeUndefined();
});

test('removeOverlap drops a training pair that leaks a held-out source', () => {
  const createPair = (source: string, fields = {}) => ({ source, target: source, ...fields });
  const heldOutPairs = [
    createPair('雨だ。', { english: 'rain' }),
    createPair('雪だ。寒い。'),
    createPair('曇りかな。', { augmentedFrom: '曇りだ。' }),
  ];
  const leakingPairs = [
    createPair('雨だ。'),
    createPair('朝だ。雨だ。'),
    createPair('寒い。'),
    createPair('曇りだ。'),
    createPair('雨かな。', { augmentedFrom: '雨だ。' }),
  ];
  const [unrelatedPair, sameEnglishPair] = [
    createPair('晴れだ。'),
    createPair('雨です。', { english: 'rain' }),
  ];
  expect(removeOverlap([...leakingPairs, unrelatedPair, sameEnglishPair], heldOutPairs)).toEqual([
    unrelatedPair,
    sameEnglishPair,
  ]);
  expect(removeOverlap([unrelatedPair, sameEnglishPair], heldOutPairs, true)).toEqual([
    unrelatedPair,
  ]);
});
