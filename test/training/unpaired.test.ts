import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { addWordNoise } from '../../lib/augment/word-noise';
import { createRandomInt } from '../../lib/core/random';
import { Rewriter, train } from '../../lib/index';
import { TimeBudget } from '../../lib/training/time-budget';
import { createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS, loadPoliteSplit } from '../polite';

const SUBJECTS = ['彼', '母', '先生', '兄', '姉', '父', '弟', '妹'];
const createSentences = (phrases: string[]) =>
  SUBJECTS.flatMap((subject) => phrases.map((remainder) => subject + remainder));
const createPairs = (rows: string[][]) =>
  SUBJECTS.flatMap((subject) =>
    rows.map(([from, to = from]) => ({ source: subject + from, target: subject + to })),
  );

describe('the default model', () => {
  // The pairs show that the style writes words in kanji. Only the text shows which, and how.
  const kanjiByKana = {
    ねこ: '猫',
    いぬ: '犬',
    たまご: '卵',
    さかな: '魚',
    くるま: '車',
    つくえ: '机',
    かばん: '鞄',
    くつ: '靴',
  };
  const pairs = [
    ...Object.entries(kanjiByKana).map(([kana, kanji], row) => ({
      source: `${SUBJECTS[row]}は${kana}を見た。`,
      target: `${SUBJECTS[row]}は${kanji}を見た。`,
    })),
    ...createPairs([['は本を読む。'], ['は駅へ行く。']]),
  ];
  const valid = createPairs([['はたばこを買う。', 'は煙草を買う。']]).slice(0, 4);
  const targetText = createSentences([
    'は煙草を見た。',
    'は眼鏡を見た。',
    ...Object.values(kanjiByKana).map((word) => `は${word}を買う。`),
  ]);
  const options = { pairs, valid, maxSteps: 2 };

  test('learns a spelling that occurs only in the target-style text', async () => {
    const [pairsOnly, withText] = [await train(options), await train({ ...options, targetText })];
    expect(await pairsOnly.rewrite('私はめがねを見た。')).toBe('私はめがねを見た。');
    expect(await withText.rewrite('私はめがねを見た。')).toBe('私は眼鏡を見た。');
    expect(withText.training.unpaired).toEqual({
      sourceSentences: 0,
      targetSentences: 80,
      used: true,
    });
    expect(pairsOnly.reverse).toBeUndefined();
    await Promise.all([pairsOnly.dispose(), withText.dispose()]);
  });

  test('equals the pairs-only model if the text lowers the validation score', async () => {
    const unchangedOptions = { ...options, valid: createPairs([['はたばこを見た。']]) };
    const [pairsOnly, withText] = [createTemporaryDirectory(), createTemporaryDirectory()];
    await (await train({ ...unchangedOptions, out: pairsOnly })).dispose();
    const rewriter = await train({ ...unchangedOptions, targetText, out: withText });
    expect(rewriter.training.unpaired.used).toBe(false);
    for (const name of ['model.safetensors', 'vocabulary.json', 'phrases.bin']) {
      expect(readFileSync(join(withText, name)).equals(readFileSync(join(pairsOnly, name)))).toBe(
        true,
      );
    }
    await rewriter.dispose();
  });

  test('ignores sentences of the text that occur in a validation pair', async () => {
    const out = createTemporaryDirectory();
    const overlappingData = {
      pairs: FEW_PAIRS,
      valid: [{ source: '鯨だ。', target: '海豚です。速いです。' }],
    };
    const text = { sourceText: ['鯨だ。空だ。'], targetText: ['山です。', '海豚です。'] };
    const rewriter = await train({ ...overlappingData, ...text, maxSteps: 1, out });
    expect(rewriter.training.unpaired).toMatchObject({ sourceSentences: 1, targetSentences: 1 });
    expect(readFileSync(join(out, 'reverse-vocabulary.json'), 'utf8')).not.toMatch(/鯨|海豚/);
    await rewriter.dispose();
  });
});

test('`free` equals the pairs-only model if the text does not improve the validation score', async () => {
  // The pairs-only model already rewrites the validation pair exactly, which is the maximum score.
  const schedule = { preset: 'free', maxSteps: 40, warmupSteps: 0, dropout: 0 };
  const options = { pairs: FEW_PAIRS, valid: FEW_PAIRS.slice(0, 1), ...schedule };
  const [pairsOnly, withText] = [createTemporaryDirectory(), createTemporaryDirectory()];
  await (await train({ ...options, out: pairsOnly })).dispose();
  const eventNames = [];
  const onProgress = ({ type, stage }) => type !== 'step' && eventNames.push(stage ?? type);
  const rewriter = await train({
    ...options,
    sourceText: createSentences(['は学生だ。']),
    out: withText,
    onProgress,
  });
  const readWeights = (directory: string) => readFileSync(join(directory, 'model.safetensors'));
  expect(readWeights(withText).equals(readWeights(pairsOnly))).toBe(true);
  // The reverse model's history has both its supervised and its joint epochs.
  const epochs = eventNames.slice(eventNames.indexOf('reverse')).filter((type) => type === 'epoch');
  expect(rewriter.reverse.training.history).toHaveLength(epochs.length);
  await rewriter.dispose();
});

test('the remaining time is divided among the remaining stages', () => {
  const nowSpy = jest.spyOn(performance, 'now').mockReturnValue(0);
  const timeBudget = Object.assign(new TimeBudget(1), { remainingStageCount: 3 });
  const deadlines = [0, 10_000, 35_000].map(
    (now) => nowSpy.mockReturnValue(now) && timeBudget.allocateStageDeadline(),
  );
  nowSpy.mockRestore();
  expect(deadlines).toEqual([20_000, 35_000, 60_000]);
});

describe('the reverse model', () => {
  const out = createTemporaryDirectory();
  beforeAll(async () => {
    const { train: pairs, test: remainder } = await loadPoliteSplit();
    const sourceText = remainder.map(({ source }) => source);
    await (await train({ pairs, sourceText, maxSteps: 40, out })).dispose();
  });

  test('is saved, loaded, saved again and freed with its model', async () => {
    const rewriter = await Rewriter.load(out);
    expect(await rewriter.rewrite('今日は雨だ。')).toBe('今日は雨です。');
    expect(await rewriter.reverse.rewrite('今日は雨です。')).toBe('今日は雨だ。');
    const copy = createTemporaryDirectory();
    await rewriter.save(copy);
    await rewriter.save(copy, { overwrite: true });
    expect(readdirSync(copy)).toEqual(readdirSync(out));
    await rewriter.dispose();
    await expect(rewriter.reverse.rewrite('雨です。')).rejects.toMatchObject({ code: 'DISPOSED' });
  });

  test.each(['reverse-phrases.bin', 'reverse-model.json'])(
    'fails to load, naming the file, if %s is missing',
    async (name) => {
      rmSync(join(out, name));
      await expect(Rewriter.load(out)).rejects.toMatchObject({
        code: 'CORRUPT_MODEL',
        message: expect.stringContaining(name),
      });
    },
  );
});

describe('joint training', () => {
  const text = {
    sourceText: createSentences(['は元気だ。', 'は学生だ。']),
    targetText: createSentences(['は医者です。']),
  };
  const smallRun = {
    pairs: FEW_PAIRS,
    valid: FEW_PAIRS.slice(0, 2),
    maxSteps: 3,
    warmupSteps: 0,
    threads: 1,
  };
  const trainAndGetLosses = async (options) => {
    const rewriter = await train({ ...smallRun, ...text, ...options });
    await rewriter.dispose();
    return rewriter.training.history.map(({ validLoss }) => validLoss);
  };

  test.each([
    // After more steps its softmax saturates, and the cycle gradient rounds to 0.
    { preset: 'default', maxSteps: 3 },
    { preset: 'free' },
    { base: getFixturePath('v1.1'), precision: 'fp32' },
    { base: getFixturePath('v1.1'), lora: true },
  ])('with %o is deterministic, and each technique gives different losses', async (model) => {
    const histories = [];
    for (const techniques of [['denoising'], ['back-translation'], ['cycle'], ['cycle']]) {
      const stages = [];
      const epochs = [];
      const onProgress = (event) => {
        if (event.type === 'stage') stages.push(event.stage);
        if (event.type === 'epoch' && stages.at(-1) === 'together') epochs.push(event.validLoss);
      };
      // With fewer steps the model rarely generates the end-of-sequence token.
      await trainAndGetLosses({
        maxSteps: 40,
        learningRate: 0.003,
        ...model,
        techniques,
        onProgress,
      });
      expect(epochs.length).toBeGreaterThan(0);
      histories.push(epochs.join());
    }
    expect(histories[3]).toBe(histories[2]);
    expect(new Set(histories).size).toBe(3);
  });

  test("the yasuno cycle updates the forward model only through Adam's momentum, independently of the text", async () => {
    const yasuno = { preset: 'yasuno', targetText: undefined };
    const expectedLosses = await trainAndGetLosses(yasuno);
    // The text has the same words, so the vocabulary and the initial weights are equal.
    const actualLosses = await trainAndGetLosses({
      ...yasuno,
      sourceText: [...text.sourceText, '彼は雨だ。'],
    });
    expect(expectedLosses).toHaveLength(6);
    expect(expectedLosses[3]).not.toBe(expectedLosses[2]);
    expect(actualLosses).toEqual(expectedLosses);
  });
});

test('the default preset selects `free` if the targets share no words with the sources', async () => {
  const [nouns, english] = [
    ['犬', '猫', '鳥', '馬', '牛', '魚'],
    ['dog', 'cat', 'bird', 'horse', 'cow', 'fish'],
  ];
  const allPairs = nouns.flatMap((first, i) =>
    nouns.flatMap((second, j) =>
      nouns.map((third, k) => ({
        source: `${english[i]} and ${english[j]} chase ${english[k]}`,
        target: `${third}を追う${first}と${second}`,
      })),
    ),
  );
  const testPairs = allPairs.filter((_, row) => row % 31 === 7);
  const stages = [];
  const rewriter = await train({
    pairs: allPairs.filter((pair) => !testPairs.includes(pair)),
    batchSize: 8,
    maxSteps: 600,
    onProgress: ({ stage }) => stage && stages.push(stage),
  });
  expect(stages).toEqual(['free generation']);
  expect(rewriter.training.preset).toBe('free');
  expect(await rewriter.rewrite(testPairs.map(({ source }) => source))).toEqual(
    testPairs.map(({ target }) => target),
  );
  await rewriter.dispose();
});

test.each([
  [{ pairs: [], targetText: ['雨です。'] }, 'TOO_FEW_PAIRS', 'Provide `pairs` as well'],
  [{ pairs: undefined, targetText: ['雨です。'] }, 'TOO_FEW_PAIRS', 'Provide `pairs` as well'],
  [{ targetText: ['', ' '] }, 'EMPTY_INPUT', 'target-style'],
  [{ sourceText: '雨だ。' }, 'INVALID_OPTION', 'sourceText'],
  [{ sourceText: ['雨だ。', 3] }, 'INVALID_ARGUMENT', 'sourceText[1]'],
  [{ sourceText: ['雨だ。', 'あ'.repeat(5e6)] }, 'INPUT_TOO_LARGE', 'line 2'],
  [{ techniques: ['cycle'] }, 'INVALID_OPTION', 'unpaired text'],
  [
    { preset: 'yasuno', targetText: ['雨です。'] },
    'INVALID_OPTION',
    'fixed cycle objective on source-style text',
  ],
])('invalid call %# is rejected', async (options, code, text) => {
  await expect(train({ pairs: FEW_PAIRS, ...options })).rejects.toMatchObject({
    code,
    message: expect.stringContaining(text),
  });
});

test('word noise changes some sentences, adds no new words, and empties none', () => {
  const sentences = fc.array(fc.array(fc.constantFrom(...'abcdef'), { minLength: 1 }), {
    minLength: 100,
  });
  const property = fc.property(sentences, fc.nat(), (wordLists, seed) => {
    const noised = addWordNoise(wordLists, createRandomInt(seed));
    const changedCount = noised.filter((text, row) => text !== wordLists[row].join('')).length;
    expect(changedCount).toBeGreaterThan(0);
    expect(changedCount).toBeLessThan(wordLists.length);
    noised.forEach((text, row) =>
      expect(text).toMatch(new RegExp(`^[a-f]{1,${wordLists[row].length}}$`)),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
