import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { writePairs } from '../../lib/data/write-pairs';
import {
  augmentRoundTrip,
  localTranslator,
  readPairs,
  Rewriter,
  splitPairs,
} from '../../lib/index';
import {
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
} from '../checkpoint/directories';
import { FEW_PAIRS, SAMPLE_PATH } from '../polite';
import { runCli } from '../processes';
import { writeTempFile } from '../scratch-files';
import { anyText } from '../texts';

const NO_FILTERS_OR_CACHE = { filters: false, cache: false };
const getSources = (pairs) => pairs.map(({ source }) => source);

/** Creates a translator that wraps each text in its direction, and records the requested texts. */
function createTaggingTranslator(id?) {
  const requestedTexts = [];
  const translate = async (texts, { from, to }) => {
    requestedTexts.push(...texts);
    return texts.map((text) => `${from}${to}(${text})`);
  };
  return Object.assign(translate, { id, requestedTexts });
}

/** Creates a translator whose round trip applies `transform` to each source. */
const createMappingTranslator =
  (transform) =>
  async (texts, { to }) =>
    to === 'en' ? texts : texts.map(transform);

test('a round trip starts from `english` if a pair has it, and from `source` otherwise', async () => {
  const pairs = [
    { source: '雨だ', target: '雨です', english: 'Rain' },
    { source: '雪だ', target: '雪です' },
    { source: '雪だ', target: '雪でございます', english: ' ' },
  ];
  const translator = createTaggingTranslator();
  const result = await augmentRoundTrip(pairs, { translator, ...NO_FILTERS_OR_CACHE });
  expect(result.added).toEqual([
    { ...pairs[0], source: 'enja(jaen(enja(Rain)))', augmentedFrom: '雨だ' },
    { ...pairs[1], source: 'enja(jaen(雪だ))', augmentedFrom: '雪だ' },
    { ...pairs[2], source: 'enja(jaen(雪だ))', augmentedFrom: '雪だ' },
  ]);
  expect(result.pairs).toEqual([...pairs, ...result.added]);
  expect(translator.requestedTexts).toHaveLength(5);
});

test('by default the new pairs are filtered, and the input pairs are not', async () => {
  const roundTripSources = [
    '',
    '今日は雪だ。',
    '本日は晴れだ。',
    `今日は嵐${'、'.repeat(20)}`,
    '猫を飼っている',
  ];
  const pairs = [...FEW_PAIRS.slice(0, 5), { source: '', target: '雨' }];
  const translator = createMappingTranslator(
    (text) => roundTripSources[getSources(pairs).indexOf(text)],
  );
  const skipped = [];
  const onProgress = ({ type, line, reason }) => type === 'skipped' && skipped.push([line, reason]);
  const result = await augmentRoundTrip(pairs, { translator, onProgress });
  expect(getSources(result.pairs)).toEqual([...getSources(pairs), '本日は晴れだ。']);
  expect(result.dropped.map(({ index, filter }) => [index, filter])).toEqual([
    [1, 'dropDuplicates'],
    [3, 'maxLengthDifference'],
    [4, 'minChrf'],
  ]);
  expect(skipped).toEqual([
    [6, 'the source is empty'],
    [1, 'it got no translation'],
  ]);
  const unfiltered = await augmentRoundTrip(pairs, { translator, ...NO_FILTERS_OR_CACHE });
  expect(getSources(unfiltered.added)).toEqual(roundTripSources.slice(1));
  expect((await augmentRoundTrip(result.pairs, { translator })).added).toEqual([]);
});

test.each([
  [{ translator: async () => ['one'] }, 'TRANSLATION_FAILED', 'each of 6 texts'],
  [{ translator: async (texts) => texts.map(() => null) }, 'TRANSLATION_FAILED', 'null'],
  [{ translator: () => Promise.reject(new Error('down')) }, 'TRANSLATION_FAILED', 'down'],
  [{ translator: 'deepl' }, 'INVALID_OPTION', 'translator'],
  [
    { translator: createTaggingTranslator(), filters: { minChrf: -1 } },
    'INVALID_OPTION',
    'minChrf',
  ],
  [
    { translator: createTaggingTranslator(), filters: { maxLoss: 1 } },
    'INVALID_OPTION',
    'pairLoss',
  ],
])('%p fails with %s', async (options, code, text) => {
  await expect(augmentRoundTrip(FEW_PAIRS, options)).rejects.toMatchObject(
    errorContaining(code, text),
  );
});

describe('the cache', () => {
  const getAddedPairs = async (translator, cache, pairs = FEW_PAIRS) =>
    (await augmentRoundTrip(pairs, { translator, cache, filters: false })).added;

  test('hits only for a translator with the same defined id', async () => {
    const cache = createTemporaryDirectory();
    const translators = [
      createTaggingTranslator('a'),
      createTaggingTranslator('a'),
      createTaggingTranslator('b'),
      createTaggingTranslator(),
      createTaggingTranslator(),
    ];
    const pairs = [...FEW_PAIRS, { source: '雨\u2028\n"\ud800', target: '雨' }];
    const expected = await getAddedPairs(createTaggingTranslator(), false, pairs);
    for (const translator of translators) {
      expect(await getAddedPairs(translator, cache, pairs)).toEqual(expected);
    }
    expect(translators.map(({ requestedTexts }) => requestedTexts.length)).toEqual([
      14, 0, 14, 14, 14,
    ]);
  });

  test('loses only the unwritten entries when it is truncated at any byte', async () => {
    const cache = createTemporaryDirectory();
    const pairs = FEW_PAIRS.slice(0, 2);
    const expected = await getAddedPairs(createTaggingTranslator('a'), cache, pairs);
    const path = join(
      cache,
      readdirSync(cache).find((name) => name.endsWith('-en.jsonl')),
    );
    const logBytes = readFileSync(path);
    for (let end = 0; end < logBytes.length; end++) {
      writeFileSync(path, logBytes.subarray(0, end));
      const translator = createTaggingTranslator('a');
      expect(await getAddedPairs(translator, cache, pairs)).toEqual(expected);
      await getAddedPairs(translator, cache, pairs);
      const completeEntryCount = logBytes
        .subarray(0, end)
        .filter((byte) => byte === ']'.charCodeAt(0)).length;
      expect(translator.requestedTexts).toHaveLength(2 - completeEntryCount);
    }
  });

  test('must be writable before anything is translated', async () => {
    const translator = createTaggingTranslator('a');
    await expect(getAddedPairs(translator, writeTempFile(''))).rejects.toMatchObject({
      code: 'FILE_UNWRITABLE',
    });
    expect(translator.requestedTexts).toEqual([]);
  });
});

describe('a split', () => {
  const createNumberedPairs = (length) =>
    Array.from({ length }, (_, index) => ({ source: `雨${index}`, target: `雨${index}です` }));

  test('assigns the originals as it would without augmentation, also after a write and a read', async () => {
    const originals = createNumberedPairs(300);
    const { pairs } = await augmentRoundTrip(originals, {
      translator: createTaggingTranslator(),
      ...NO_FILTERS_OR_CACHE,
    });
    const path = join(createTemporaryDirectory(), 'more.jsonl');
    await writePairs(pairs, { path });
    const { test } = splitPairs(originals, { seed: 3 });
    const { pairs: expected } = await augmentRoundTrip(test, {
      translator: createTaggingTranslator(),
      ...NO_FILTERS_OR_CACHE,
    });
    expect(splitPairs(await readPairs(path), { seed: 3 }).test).toEqual(expected);
  });

  test('leaks no source or target, even if a round trip yields another source', async () => {
    const tripResults = fc.array(fc.nat(40), { minLength: 20, maxLength: 20 });
    const expectNoLeak = async (sourceIndices, seed) => {
      const translator = createMappingTranslator((text) => `雨${sourceIndices[text.slice(1)]}`);
      const { pairs } = await augmentRoundTrip(createNumberedPairs(20), {
        translator,
        ...NO_FILTERS_OR_CACHE,
      });
      const { train, test } = splitPairs(pairs, { seed, testShare: 0.4 });
      const getTexts = (split) => split.flatMap(({ source, target }) => [source, target]);
      expect(getTexts(test).filter((text) => getTexts(train).includes(text))).toEqual([]);
      expect([train.length > 0, test.length > 0]).toEqual([true, true]);
      expect(train.length + test.length).toBe(40);
    };
    await fc.assert(fc.asyncProperty(tripResults, fc.nat(), expectNoLeak), { seed: 5 });
  });
});

test('a written file reads back exactly, and no cell of it can start a formula', async () => {
  const formulaLikeText = fc.constantFrom(
    '=1+1',
    '雨,=1',
    '; @A1',
    '\t-1',
    '",+1',
    '\x7f\ue000\u{f0000}',
    'target',
  );
  const text = fc
    .oneof(anyText, formulaLikeText)
    .filter((value) => value.trim() !== '' && value.isWellFormed());
  const pair = fc.record(
    { source: text, target: text, english: text, augmentedFrom: text },
    { requiredKeys: ['source', 'target'] },
  );
  const file = { path: join(createTemporaryDirectory(), 'any.jsonl'), overwrite: true };
  const expectExactReadBack = async (pairs) => {
    await writePairs(pairs, file);
    expect(await readPairs(file.path)).toEqual(pairs);
    expect(readFileSync(file.path, 'utf8')).not.toMatch(/(^|[,;\t])[ "]*[=+\-@]/m);
  };
  const pairs = fc.array(pair, { minLength: 1, maxLength: 4 });
  await fc.assert(fc.asyncProperty(pairs, expectExactReadBack), { seed: 5, numRuns: 200 });
});

describe('local models', () => {
  const loadModel = (name, prefix?) => Rewriter.load(getFixturePath(name), { threads: 1, prefix });
  let models;
  beforeAll(
    async () =>
      (models = { toEnglish: await loadModel('v1.0'), toJapanese: await loadModel('v1.1') }),
  );
  afterAll(() => Promise.all(Object.values(models).map((model) => model.dispose())));

  test('have a cache ID that depends on their weights, prefix and decoding', async () => {
    const otherModels = [
      await loadModel('v1.0'),
      await loadModel('v1.0', '英訳: '),
      await loadModel('mt5'),
    ];
    const ids = [];
    for (const overrides of [
      {},
      ...otherModels.map((toEnglish) => ({ toEnglish })),
      { beams: 2 },
    ]) {
      ids.push((await localTranslator({ ...models, ...overrides })).id);
    }
    await Promise.all(otherModels.map((model) => model.dispose()));
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 2, 3, 4]);
  });

  test('return an empty translation if the output is truncated', async () => {
    const translator = await localTranslator({ ...models, maxTokens: 1 });
    expect(await translator(['今日は雨だ。'], { from: 'ja', to: 'en' })).toEqual(['']);
  });

  test('require an English-to-Japanese model', async () => {
    await expect(localTranslator({ toEnglish: models.toEnglish })).rejects.toMatchObject(
      errorContaining('INVALID_OPTION', 'toJapanese'),
    );
  });

  test('are chained by `buntai augment`', async () => {
    const pairs = (await readPairs(SAMPLE_PATH)).slice(0, 20);
    const input = writeTempFile(JSON.stringify(pairs), 'few.json');
    const out = join(createTemporaryDirectory(), 'new', 'more.jsonl');
    const { status } = runCli([
      ...['augment', input, '--out', out, '--no-cache', '--no-filters', '--threads', '1'],
      ...['--to-english', getFixturePath('v1.0'), '--to-japanese', getFixturePath('v1.1')],
    ]);
    expect(status).toBe(0);
    const added = (await readPairs(out)).slice(pairs.length);
    const englishTexts = await models.toEnglish.rewrite(added.map((pair) => pair.augmentedFrom));
    expect(added.length).toBeGreaterThan(0);
    expect(getSources(added)).toEqual(await models.toJapanese.rewrite(englishTexts));
  });
});
