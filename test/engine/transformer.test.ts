import { join } from 'node:path';
import { listSafetensors } from '../../lib/huggingface/checkpoint/safetensors';
import { loadEngine } from '../../lib/native/load';
import { joinSequences, splitSequences } from '../../lib/native/sequences';
import oracle from './fixtures/oracle.json';
import { NO_DROPOUT } from './random-models';
import { readTensors, relativeError } from './tensors';

const WEIGHTS_PATH = join(__dirname, 'fixtures', 'weights.safetensors');
const batch = { sources: joinSequences(oracle.sources), targets: joinSequences(oracle.targets) };
// The float32 summation order differs.
const TOLERANCE = 2e-5;

// oracle.json has its own names for the dimensions and for `scaleParameter`.
const CONFIG = {
  family: oracle.config.family,
  hiddenSize: oracle.config.width,
  headCount: oracle.config.heads,
  feedForwardSize: oracle.config.feedForward,
  encoderLayerCount: oracle.config.encoderLayers,
  decoderLayerCount: oracle.config.decoderLayers,
  sourceVocabularySize: oracle.config.sourceIds,
  targetVocabularySize: oracle.config.targetIds,
};
const toTrainerOptions = ({ relativeRates = false, ...options }) => ({
  ...options,
  scaleParameter: relativeRates,
});

describe.each([
  { backend: 'the CPU kernels on one thread', threads: 1, useAtenOps: false },
  { backend: 'the CPU kernels on two threads', threads: 2, useAtenOps: false },
  { backend: 'ATen operators', threads: 2, useAtenOps: true },
])('$backend, compared with torch.nn.Transformer', ({ threads, useAtenOps }) => {
  let model, trainer;
  beforeEach(async () => {
    const deviceConfig = { device: 'cpu', threads, useAtenOps };
    const tensors = await listSafetensors(WEIGHTS_PATH);
    model = await (await loadEngine()).loadModel(CONFIG, deviceConfig, tensors);
    trainer = await model.createTrainer(NO_DROPOUT);
  });
  afterEach(() => Promise.all([trainer.dispose(), model.dispose()]));

  test('logits and every gradient', async () => {
    const { logits, ...gradients } = await readTensors(
      join(__dirname, 'fixtures', 'results.safetensors'),
    );
    const actual = await trainer.inspectStep(batch);
    expect(relativeError(actual.logits, logits)).toBeLessThan(TOLERANCE);
    expect(Object.keys(actual.gradients).sort()).toEqual(Object.keys(gradients).sort());
    for (const [name, expected] of Object.entries(gradients)) {
      expect([name, relativeError(actual.gradients[name], expected) < TOLERANCE]).toEqual([
        name,
        true,
      ]);
    }
  });

  test("cached, batched decoding equals PyTorch's uncached loop", async () => {
    expect(splitSequences((await model.decode(batch.sources, {})).outputs)).toEqual(oracle.greedy);
  });

  test("Adam gives PyTorch's losses, and decoding uses the updated weights", async () => {
    await model.decode(batch.sources, {});
    for (const expected of oracle.losses) {
      const { sum, tokenCount } = await trainer.step([batch], [oracle.learningRate]);
      expect(sum / tokenCount).toBeCloseTo(expected, 4);
    }
    const { outputs } = await model.decode(batch.sources, {});
    expect(splitSequences(outputs)).toEqual(oracle.trainedGreedy);
  });

  test.each(oracle.optimizers)(
    "steps with $options give PyTorch's losses",
    async ({ options, losses }) => {
      const customTrainer = await model.createTrainer({
        seed: 0,
        dropout: 0,
        ...toTrainerOptions(options),
      });
      // The gradient of a key bias is only rounding error, which Adafactor normalizes to full
      // scale.
      const [stepCount, digits] = options.optimizer === 'adafactor' ? [4, 2] : [losses.length, 4];
      for (const expected of losses.slice(0, stepCount)) {
        const { sum, tokenCount } = await customTrainer.step([batch], [oracle.learningRate]);
        expect(sum / tokenCount).toBeCloseTo(expected, digits);
      }
    },
  );

  test('saveBestWeights copies the weights, so later steps do not change them', async () => {
    await trainer.saveBestWeights();
    await trainer.step([batch, batch], [0.01, 0.01]);
    await trainer.restoreBestWeights();
    const { sum, tokenCount } = await trainer.validate([batch]);
    expect(sum / tokenCount).toBeCloseTo(oracle.losses[0], 4);
  });
});
