import { pretrain, readPairs, Rewriter, train } from '../../lib/index';
import { loadEngine } from '../../lib/native/load';
import { createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS, loadPoliteSplit, SAMPLE_PATH } from '../polite';
import { CLI } from '../processes';
import {
  getFileChecksums,
  getMaxWeightDifference,
  formatFlags,
  launchRanks,
  createOutputPath,
  trainAndSave,
  trainAndAbort,
} from '../training/runs';
import { GPU } from './device';

const baseOptions = {
  dropout: 0,
  maxSteps: 24,
  warmupSteps: 0,
  pairs: FEW_PAIRS,
  valid: FEW_PAIRS,
};
const t5Options = { base: getFixturePath('v1.1'), precision: 'fp32', learningRate: 0.003 };
const unpairedText = {
  sourceText: ['これは雨だ。', '明日は雪だ。'],
  targetText: ['あれは霧です。'],
};
const sources = FEW_PAIRS.map(({ source }) => source);

/** Trains on `device`. Returns the output directory and the validation loss of each epoch. */
async function trainOnDevice(trainFunction, options, device) {
  const [out, losses] = [createTemporaryDirectory(), []];
  const onProgress = (event) => event.type === 'epoch' && losses.push(event.validLoss);
  await (await trainFunction({ ...options, out, device, onProgress })).dispose();
  return { out, losses };
}

async function rewriteSources(modelDirectory, loadOptions, options = {}) {
  const rewriter = await Rewriter.load(modelDirectory, loadOptions);
  return rewriter.rewrite(sources, options).finally(() => rewriter.dispose());
}

function expectCloseLosses(actual: number[], expected: number[]) {
  expect(expected.length).toBeGreaterThan(0);
  expect(actual).toHaveLength(expected.length);
  // Adam amplifies the rounding error of small gradients.
  expected.forEach((loss, index) =>
    expect(Math.abs(actual[index] - loss)).toBeLessThan(0.02 * (1 + loss)),
  );
}

(GPU ? describe : describe.skip)('on a GPU', () => {
  test('the GPU is the default device', async () => {
    const devices = [];
    const onProgress = (event) => event.type === 'start' && devices.push(event.device);
    await (await train({ ...baseOptions, onProgress })).dispose();
    expect(devices[0]).toMatch(new RegExp(`^${GPU}`));
  });

  test.each([
    ['the default model', train, baseOptions],
    ['a Transformer', train, { ...baseOptions, preset: 'free' }],
    [
      'cycle training',
      train,
      { ...baseOptions, ...unpairedText, preset: 'free', techniques: ['denoising', 'cycle'] },
    ],
    ['a T5', train, { ...baseOptions, ...t5Options }],
    ['LoRA', train, { ...baseOptions, ...t5Options, lora: true }],
    [
      'pre-training',
      pretrain,
      { files: SAMPLE_PATH, size: 'tiny', maxSteps: 24, dropout: 0, precision: 'fp32' },
    ],
  ])(
    '%s has the same losses as on the CPU, and both models run on both devices',
    async (_, trainFunction, options) => {
      const [gpuRun, cpuRun] = [
        await trainOnDevice(trainFunction, options, GPU),
        await trainOnDevice(trainFunction, options, 'cpu'),
      ];
      expectCloseLosses(gpuRun.losses, cpuRun.losses);
      for (const { out } of [gpuRun, cpuRun]) {
        for (const searchOptions of [{}, { draft: false }, { beams: 3 }]) {
          const expected = await rewriteSources(out, { device: 'cpu' }, searchOptions);
          expect(await rewriteSources(out, { device: GPU }, searchOptions)).toEqual(expected);
        }
      }
    },
  );

  test('bfloat16 gives the same rewrites as float32, and int8 falls back to the CPU', async () => {
    const { out } = await trainOnDevice(
      train,
      { pairs: (await loadPoliteSplit()).train, maxSteps: 50 },
      GPU,
    );
    const expected = await rewriteSources(out, { device: 'cpu' });
    expect(await rewriteSources(out, { device: GPU, precision: 'bf16' })).toEqual(expected);
    expect(await rewriteSources(out, { precision: 'int8' })).toEqual(expected);
  });

  test.each([
    ['the default model', { pairs: FEW_PAIRS }],
    ['a T5', { pairs: FEW_PAIRS, base: t5Options.base }],
  ])(
    '%s, aborted and resumed, is bit-identical to an uninterrupted run',
    async (_, modelOptions) => {
      const options = {
        ...modelOptions,
        valid: FEW_PAIRS,
        batchSize: 2,
        maxSteps: 60,
        device: GPU,
      };
      const out = createOutputPath();
      await expect(trainAndAbort(train, { ...options, out }, 2)).rejects.toMatchObject({
        code: 'ABORTED',
      });
      await trainAndSave(train, { ...options, out, resume: true });
      expect(getFileChecksums(out)).toEqual(getFileChecksums(await trainAndSave(train, options)));
    },
  );

  describe('two ranks', () => {
    const deterministicOptions = {
      ...t5Options,
      dropout: 0,
      warmupSteps: 0,
      maxSteps: 6,
      learningRate: 3e-4,
    };
    let gpuCount, pairs, doubleBatchDirectory;
    beforeAll(async () => {
      gpuCount = (await (await loadEngine()).getEngineInfo()).cudaDeviceCount;
      pairs = await readPairs(SAMPLE_PATH);
      doubleBatchDirectory = await trainAndSave(train, {
        ...deterministicOptions,
        pairs,
        batchSize: 10,
        device: GPU,
      });
    });

    test('started by a launcher, over NCCL, give the weights of one rank with twice the batch size', async () => {
      const out = createOutputPath();
      const args = [
        CLI,
        'train',
        SAMPLE_PATH,
        ...formatFlags({ ...deterministicOptions, batchSize: 5, device: GPU, out }),
      ];
      // NCCL lets two ranks share a GPU only if their NCCL_HOSTID values differ.
      const ranks = await launchRanks([args, args], (rank) =>
        gpuCount > 1 ? { LOCAL_RANK: rank } : { LOCAL_RANK: 0, NCCL_HOSTID: `rank-${rank}` },
      );
      expect(await Promise.all(ranks.map(({ ended }) => ended))).toMatchObject([
        { status: 0, stderr: expect.stringContaining('nccl') },
        { status: 0, stderr: '' },
      ]);
      expect(await getMaxWeightDifference(out, doubleBatchDirectory)).toBeLessThan(1e-4);
    });

    test('started by `processes` give the same weights, or fail if there is only one GPU', async () => {
      const twoProcessRun = trainAndSave(train, {
        ...deterministicOptions,
        pairs,
        batchSize: 5,
        device: GPU,
        processes: 2,
      });
      if (gpuCount === 1) await expect(twoProcessRun).rejects.toThrow(/cuda:1/);
      else
        expect(
          await getMaxWeightDifference(await twoProcessRun, doubleBatchDirectory),
        ).toBeLessThan(1e-4);
    });
  });
});
