import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Rewriter, runExperiment, train } from '../../lib/index';
import { GENERATIVE_JOINT_CONFIG, PRESETS } from '../../lib/training/config/presets';
import { Trainer } from '../../lib/training/trainer';
import {
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
  readJson,
} from '../checkpoint/directories';
import { FEW_PAIRS } from '../polite';
import { getMaxWeightDifference, createOutputPath, trainAndSave, trainAndAbort } from './runs';

const sourceText = ['彼は元気だ。', '母は学生だ。', '今日は風だ。'];
const schedule = { maxSteps: 3, warmupSteps: 0, precision: 'fp32' };
const commonOptions = { pairs: FEW_PAIRS, valid: FEW_PAIRS, ...schedule };
const reversePairs = FEW_PAIRS.map(({ source, target }) => ({ source: target, target: source }));
const base = getFixturePath('v1.1');

/** Overrides hyperparameters of the joint stage alone, so the supervised stages converge. */
function overrideJointConfigs(overrides) {
  for (const config of [
    GENERATIVE_JOINT_CONFIG,
    PRESETS.default.jointTraining,
    PRESETS.yasuno.jointTraining,
  ])
    for (const [name, value] of Object.entries(overrides))
      jest.replaceProperty(config, name, value);
}
afterEach(() => jest.restoreAllMocks());

/** Trains until the run diverges, and returns the output directory. */
async function trainToDivergence(options, out = createOutputPath()) {
  await expect(
    trainAndSave(train, { ...commonOptions, sourceText, ...options, out }),
  ).rejects.toMatchObject({
    ...errorContaining('NON_FINITE_LOSS', `${out} holds the best weights`),
    path: out,
  });
  return out;
}

test.each([
  ['the edit model', { techniques: ['cycle'] }],
  ['free', { preset: 'free' }],
  ['yasuno', { preset: 'yasuno' }],
  ['a T5 with LoRA', { base, lora: true }],
])('%s keeps both directions when joint training diverges', async (_, options) => {
  overrideJointConfigs({ learningRateScale: 1e30, sentencesPerStep: 2 });
  await using rewriter = await Rewriter.load(await trainToDivergence(options), { threads: 1 });
  // Decoding throws on weights that are not finite.
  for (const direction of [rewriter, rewriter.reverse]) {
    expect(await direction.rewrite(['雨だ。'], { maxTokens: 4 })).toHaveLength(1);
    expect(direction.training.bestEpoch).toBeGreaterThan(0);
  }
});

test.each([{ base }, { preset: 'yasuno' }])(
  'divergence in the first joint epoch saves the supervised weights (%#)',
  async (options) => {
    const expected = await trainAndSave(train, { ...commonOptions, ...options });
    overrideJointConfigs({ learningRateScale: 1e30, sentencesPerStep: 2 });
    expect(await getMaxWeightDifference(await trainToDivergence(options), expected)).toBe(0);
  },
);

test.each([
  ['training loss', { sentencesPerStep: 1, techniques: ['denoising'] }],
  ['validation loss', { maxStepsPerEpoch: 1, maxPasses: 1 }],
  ['decoding', { sentencesPerStep: 1 }],
])('divergence of the reverse model alone is detected in its %s', async (_, overrides) => {
  const reverseOptions = { ...commonOptions, base, pairs: reversePairs, valid: reversePairs };
  const expected = readJson(await trainAndSave(train, reverseOptions), 'model.json').checksums;
  overrideJointConfigs(overrides);
  const { resetOptimizer } = Trainer.prototype;
  jest
    .spyOn(Trainer.prototype, 'resetOptimizer')
    .mockImplementationOnce(resetOptimizer)
    .mockImplementationOnce(async function () {
      await resetOptimizer.call(this);
      this.config = { ...this.config, learningRate: 1e38 };
    });
  const out = await trainToDivergence({ base, targetText: ['山です。'] });
  expect(readJson(out, 'reverse-model.json').checksums).toEqual(expected);
});

test('a run that is resumed in the joint stage saves the same weights', async () => {
  overrideJointConfigs({ learningRateScale: 1e30, sentencesPerStep: 1 });
  const [options, out] = [{ preset: 'yasuno', resume: true }, createOutputPath()];
  // Each direction reports 3 steps and 3 epochs before the first joint step.
  await expect(
    trainAndAbort(train, { ...commonOptions, sourceText, ...options, out }, 13),
  ).rejects.toMatchObject({ code: 'ABORTED' });
  await trainToDivergence(options, out);
  expect(
    await getMaxWeightDifference(out, await trainAndSave(train, { ...commonOptions, ...options })),
  ).toBe(0);
});

test('an experiment finishes its other cells when joint training diverges', async () => {
  overrideJointConfigs({ learningRateScale: 1e30, sentencesPerStep: 1 });
  const [corpus, out] = [join(createTemporaryDirectory(), 'pairs.tsv'), createTemporaryDirectory()];
  const rows = Array.from({ length: 30 }, (_, day) => `${day}日は雨だ。\t${day}日は雨です。\n`);
  writeFileSync(corpus, rows.join(''));
  const recipe = { preset: 'yasuno', maxSteps: 3, rewrite: { maxTokens: 2 } };
  const experiment = {
    title: 'divergence',
    corpus: { train: corpus },
    recipes: { joint: { ...recipe, text: 'source' }, supervised: recipe },
    grids: [{ pairs: [10], extra: [4], recipes: ['joint', 'supervised'] }],
  };
  await expect(runExperiment(experiment, { out, threads: 1 })).rejects.toMatchObject(
    errorContaining('NON_FINITE_LOSS', '1 of 2 cells failed'),
  );
  expect(readJson(out, 'results.json').cells).toMatchObject([{ recipe: 'supervised' }]);
});
