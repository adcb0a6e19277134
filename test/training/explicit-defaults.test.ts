import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { pretrain, train } from '../../lib/index';
import {
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
  readJson,
} from '../checkpoint/directories';
import { FEW_PAIRS, SAMPLE_PATH } from '../polite';
import { createOutputPath, trainAndSave, trainAndAbort } from './runs';

const base = getFixturePath('v1.1');
const commonOptions = { pairs: FEW_PAIRS, valid: FEW_PAIRS, maxSteps: 2 };
const DEFAULT_PRESET_OPTIONS = {
  preset: 'default',
  batchSize: 32,
  learningRate: 0.002,
  warmupSteps: 50,
  dropout: 0.1,
  maxGradientNorm: 0,
  optimizer: 'adamw',
  precision: 'fp32',
  lora: false,
  prefix: '',
  dropDuplicates: false,
  processes: 1,
};

test.each([
  ['the default preset', train, commonOptions, DEFAULT_PRESET_OPTIONS],
  [
    'LoRA with text',
    train,
    { ...commonOptions, base, lora: true, targetText: ['山です。'] },
    {
      lora: undefined,
      loraRank: 16,
      batchSize: 16,
      learningRate: 0.002,
      maxGradientNorm: 1,
      prefix: '',
      normalization: 'none',
      techniques: ['cycle', 'denoising'],
    },
  ],
  [
    'pre-training',
    pretrain,
    { files: SAMPLE_PATH, base, maxSteps: 2 },
    { batchTokens: 1024, learningRate: 0.003, warmupSteps: 100, dropout: 0, objective: 'restore' },
  ],
])(
  '%s resumes with its defaults explicit or omitted',
  async (_, trainFunction, implicitOptions, defaults) => {
    const expected = readJson(await trainAndSave(trainFunction, implicitOptions), 'model.json');
    const explicitOptions = {
      ...implicitOptions,
      ...defaults,
      precision: expected.training.precision,
    };
    for (const [firstOptions, secondOptions] of [
      [implicitOptions, explicitOptions],
      [explicitOptions, implicitOptions],
    ]) {
      const out = createOutputPath();
      await expect(trainAndAbort(trainFunction, { ...firstOptions, out })).rejects.toMatchObject({
        code: 'ABORTED',
      });
      await trainAndSave(trainFunction, { ...secondOptions, out, resume: true });
      expect(readJson(out, 'model.json').checksums).toEqual(expected.checksums);
      const onProgress = jest.fn();
      await trainAndSave(trainFunction, { ...firstOptions, out, resume: true, onProgress });
      expect(onProgress).not.toHaveBeenCalled();
    }
  },
);

test('a format 1 checkpoint resumes with explicit defaults', async () => {
  const directory = createTemporaryDirectory();
  cpSync(join(__dirname, '../formats/fixtures/checkpoint-1'), directory, { recursive: true });
  const { options } = readJson(directory, 'run.json');
  const steps = [];
  const onProgress = ({ type, step }) => type === 'step' && steps.push(step);
  const out = join(directory, 'model');
  await trainAndSave(train, {
    ...options,
    base,
    lora: true,
    optimizer: 'adamw',
    out,
    resume: true,
    onProgress,
  });
  expect(steps).toEqual([5, 6]);
});

test.each([
  [{}, { preset: 'free' }, '`preset` is not set in the saved run and "free" in this run'],
  [{ base }, { lora: true }, '`lora` is not set in the saved run and true in this run'],
  [
    { base, lora: true },
    { loraRank: 8 },
    '`loraRank` is not set in the saved run and 8 in this run',
  ],
  // These pairs also train `free`, whose warm-up takes 200 steps and not the edit model's 50.
  [
    { pairs: FEW_PAIRS.map(({ target }, index) => ({ source: `weather ${index}`, target })) },
    { warmupSteps: 50 },
    '`warmupSteps` is not set in the saved run and 50 in this run',
  ],
])('a value that changes the run is a mismatch (%#)', async (options, changes, message) => {
  const runOptions = { ...commonOptions, ...options, out: createOutputPath(), resume: true };
  await expect(trainAndAbort(train, runOptions)).rejects.toMatchObject({ code: 'ABORTED' });
  await expect(trainAndSave(train, { ...runOptions, ...changes })).rejects.toMatchObject(
    errorContaining('RUN_MISMATCH', message),
  );
});
