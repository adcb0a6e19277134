import { join } from 'node:path';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import { createRandomInt } from '../../lib/core/random';
import { loadEngine } from '../../lib/native/load';
import { joinSequences, splitSequences } from '../../lib/native/sequences';
import { getFixturePath } from '../checkpoint/directories';
import {
  createEditBatch,
  createEditConfig,
  NO_DROPOUT,
  writeRandomModel,
} from '../engine/random-models';
import { relativeError } from '../engine/tensors';
import { tempDirectory } from '../scratch-files';
import { CPU, DEVICE } from './device';

const [EOS_ID, VOCABULARY_SIZE] = [1, 40];
const DIMENSIONS = {
  hiddenSize: 32,
  headCount: 2,
  feedForwardSize: 48,
  encoderLayerCount: 2,
  decoderLayerCount: 2,
};
// The first four batches are padded to the same shape. Larger shapes follow, then the first again.
const BATCH_LENGTHS = [
  [3, 2, 4],
  [2, 2, 5],
  [5, 1, 1],
  [1, 4, 2],
  [40, 3],
  [38, 5],
  [41, 2],
  [2, 4, 3],
];

function createWordBatch(lengths: number[]) {
  const randomInt = createRandomInt(lengths[0]);
  const createSequences = () =>
    joinSequences(
      lengths.map((length) => [
        ...Array.from({ length }, () => 3 + randomInt(VOCABULARY_SIZE - 3)),
        EOS_ID,
      ]),
    );
  return { sources: createSequences(), targets: createSequences() };
}

const CONFIG_FACTORIES = {
  t5: async () => ({
    ...(await readCheckpoint(getFixturePath('v1.1'))).architecture,
    ...DIMENSIONS,
    vocabularySize: VOCABULARY_SIZE,
  }),
  free: async () => ({
    family: 'free',
    ...DIMENSIONS,
    sourceVocabularySize: VOCABULARY_SIZE,
    targetVocabularySize: VOCABULARY_SIZE,
  }),
  edit: async () => createEditConfig(2, 16, 48, VOCABULARY_SIZE),
};

describe.each(Object.keys(CONFIG_FACTORIES))('the %s family', (family) => {
  const createBatch = (lengths) =>
    family === 'edit' ? createEditBatch(lengths, VOCABULARY_SIZE) : createWordBatch(lengths);
  const batches = BATCH_LENGTHS.map(createBatch);
  let model, referenceModel;
  beforeEach(async () => {
    const [engine, config] = [await loadEngine(), await CONFIG_FACTORIES[family]()];
    const tensors = await writeRandomModel(join(tempDirectory, 'random.safetensors'), config, 1);
    model = await engine.loadModel(config, DEVICE, tensors);
    referenceModel = await engine.loadModel(config, CPU, tensors);
  });
  afterEach(() => Promise.all([model.dispose(), referenceModel.dispose()]));

  async function expectSameOutputs({ sources }, options) {
    const actual = await model.decode(sources, { maxTokens: 12, ...options });
    const expected = await referenceModel.decode(sources, { maxTokens: 12, ...options });
    expect(splitSequences(actual.outputs)).toEqual(splitSequences(expected.outputs));
    // The summation order differs.
    expect(relativeError(actual.scores, expected.scores)).toBeLessThan(1e-3);
  }

  test.each([{ draft: false }, { draft: true }, { beams: 3 }])(
    'replays captured graphs, and decodes like the CPU kernels with %j',
    async (options) => {
      for (const batch of batches) await expectSameOutputs(batch, options);
      const initialReplayCount = await model.getReplayCount();
      expect(initialReplayCount).toBeGreaterThan(batches.length);
      // 700 sources force the KV cache to be reallocated, and exceed the batch size, so some are
      // queued.
      await expectSameOutputs(
        createBatch(Array.from({ length: 700 }, (_, index) => 1 + (index % 7))),
        options,
      );
      for (const batch of batches.slice(0, 3)) await expectSameOutputs(batch, options);
      expect(await model.getReplayCount()).toBeGreaterThan(initialReplayCount);
    },
  );

  test.each([
    {},
    { microBatchLimits: { maxPairs: 1 } },
    { loraRank: 2 },
    // The gradient of a key bias is only rounding error, which Adafactor normalizes to full scale.
    // A T5 has no key bias.
    { optimizer: family === 't5' ? 'adafactor' : 'adamw', emaDecay: 0.9, maxGradientNorm: 0.5 },
  ])('replays captured graphs, and trains like the CPU kernels with %j', async (options) => {
    const [actual, expected] = await Promise.all(
      [model, referenceModel].map((network) =>
        network.createTrainer({ ...NO_DROPOUT, ...options }),
      ),
    );
    for (const batch of batches) {
      const [actualResult, expectedResult] = [
        await actual.inspectStep(batch),
        await expected.inspectStep(batch),
      ];
      expect(relativeError(actualResult.logits, expectedResult.logits)).toBeLessThan(1e-4);
      for (const [name, gradient] of Object.entries(expectedResult.gradients))
        expect([name, relativeError(actualResult.gradients[name], gradient) < 2e-3]).toEqual([
          name,
          true,
        ]);
    }
    expect(await model.getReplayCount()).toBeGreaterThanOrEqual(8);
    // Captured graphs stay valid across steps, validation and decoding, and read the updated
    // weights.
    for (let round = 0; round < 2; round++) {
      for (const method of ['step', 'validate']) {
        const extraArgs = method === 'step' ? [batches.map(() => 0.002)] : [];
        const actualResult = await actual[method](batches, ...extraArgs);
        const expectedResult = await expected[method](batches, ...extraArgs);
        // Both optimizers amplify the rounding error of small gradients.
        expect(relativeError([actualResult.sum], [expectedResult.sum])).toBeLessThan(2e-3);
      }
      await expectSameOutputs(batches[0], {});
    }
    await Promise.all([actual.dispose(), expected.dispose()]);
    await expectSameOutputs(batches[0], {});
  });

  test('uses the same dropout mask within a step, replayed or not, and a new one for the next', async () => {
    const trainer = await model.createTrainer({ ...NO_DROPOUT, dropout: 0.3 });
    const computeLoss = async () => (await trainer.inspectStep(batches[0])).loss;
    const initialLoss = await computeLoss();
    for (let repetition = 0; repetition < 2; repetition++)
      expect(await computeLoss()).toBeCloseTo(initialLoss, 5);
    await trainer.step([batches[0]], [0]);
    expect(await computeLoss()).not.toBeCloseTo(initialLoss, 5);
    await trainer.dispose();
  });

  test('stays close to float32 when it trains in bfloat16', async () => {
    const bf16Trainer = await model.createTrainer({ ...NO_DROPOUT, useBf16: true });
    const fp32Trainer = await referenceModel.createTrainer(NO_DROPOUT);
    for (const batch of batches.slice(0, 3)) {
      const { logits } = await bf16Trainer.inspectStep(batch);
      const error = relativeError(logits, (await fp32Trainer.inspectStep(batch)).logits);
      // Both operands of each product have 8 bits of precision.
      expect(error).toBeGreaterThan(1e-5);
      expect(error).toBeLessThan(5e-2);
    }
    await Promise.all([bf16Trainer.dispose(), fp32Trainer.dispose()]);
  });
});
