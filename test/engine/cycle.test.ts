import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listSafetensors } from '../../lib/huggingface/checkpoint/safetensors';
import { createRandomInt } from '../../lib/core/random';
import { train } from '../../lib/index';
import { loadModel } from '../../lib/model/load';
import { releaseResources, getModelResources } from '../../lib/model/types';
import { loadEngine } from '../../lib/native/load';
import { collateBatch } from '../../lib/training/data/pair-loader';
import { encodeCycle } from '../../lib/training/unpaired/cycle-batch';
import { createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS, loadPoliteSplit } from '../polite';
import { NO_DROPOUT } from './random-models';
import { relativeError } from './tensors';

const DEVICE_CONFIG = { device: 'cpu', threads: 1 };
const WEIGHT_FILES = ['model.safetensors', 'reverse-model.safetensors'];
const SENTENCES = ['今日は雨だ。', '今日は雪だ。', '明日は休む。', '見たら分かるよね？'];

const dotProduct = (left, right) =>
  Object.keys(left).reduce(
    (sum, name) =>
      left[name].reduce(
        (total, value, elementIndex) => total + value * right[name][elementIndex],
        sum,
      ),
    0,
  );

describe.each([
  // With more pairs or steps, its softmax saturates and the gradient is too small for float32.
  { family: 'edit', options: { pairs: FEW_PAIRS, maxSteps: 2, warmupSteps: 0 } },
  { family: 'transformer', options: { preset: 'free', maxSteps: 40, warmupSteps: 0 } },
  {
    family: 't5',
    options: {
      base: getFixturePath('v1.1'),
      pairs: Array(40).fill(FEW_PAIRS).flat(),
      maxSteps: 40,
    },
    t5Options: { prefix: '敬語: ', precision: 'fp32', learningRate: 0.01, warmupSteps: 0 },
  },
])('the cycle of two $family models', ({ options, t5Options }) => {
  const out = createTemporaryDirectory();
  let model, cycle;
  beforeAll(async () => {
    const { train: pairs } = await loadPoliteSplit();
    // These words occur in the pairs, so the two vocabularies match whichever candidate is
    // selected.
    const unpairedText = { sourceText: ['これは雨だ。'], techniques: [] };
    await (
      await train({ pairs, ...unpairedText, ...options, ...t5Options, ...DEVICE_CONFIG, out })
    ).dispose();
    model = await loadModel(out, DEVICE_CONFIG);
    cycle = await encodeCycle(model, model.reverse, SENTENCES);
  });
  afterAll(() => releaseResources(...getModelResources(model)));

  /**
   * Computes the cycle loss and both models' gradients, after adding `step * direction` to the
   * weights of the model at `modelIndex`.
   */
  async function computeCycleGradients(
    forwardGradientScale: number,
    modelIndex = 0,
    direction = {},
    step = 0,
  ) {
    const engine = await loadEngine();
    const networks = [];
    for (const [index, { architecture, tokenizer }] of [model, model.reverse].entries()) {
      const bytes = new Uint8Array(readFileSync(join(out, WEIGHT_FILES[index])));
      const tensors = await listSafetensors(join(out, WEIGHT_FILES[index]));
      for (const { name, offset } of index === modelIndex ? tensors : []) {
        const weights = new Float32Array(bytes.buffer, offset, direction[name]?.length ?? 0);
        weights.forEach(
          (_, elementIndex) => (weights[elementIndex] += step * direction[name][elementIndex]),
        );
      }
      const path = join(createTemporaryDirectory(), 'perturbed.safetensors');
      writeFileSync(path, bytes);
      const config = { ...architecture, ...(await tokenizer.getVocabularySizes?.()) };
      networks.push(await engine.loadModel(config, DEVICE_CONFIG, await listSafetensors(path)));
    }
    const trainers = await Promise.all(
      networks.map((network) => network.createTrainer(NO_DROPOUT)),
    );
    const { sum, tokenCount } = await trainers[0].accumulateCycleGradients(trainers[1], cycle, {
      weight: 1,
      forwardGradientScale,
    });
    const gradients = [];
    for (const trainer of trainers)
      gradients.push((await trainer.inspectStep(collateBatch([]))).gradients);
    const supervised = await trainers[1].inspectStep(cycle.backward);
    await releaseResources(...trainers, ...networks);
    return { loss: sum / tokenCount, gradients, supervised };
  }

  test.each([
    ['A to B', 0],
    ['B to A', 1],
  ])('has a gradient in %s, which agrees with finite differences', async (_, modelIndex) => {
    const gradient = (await computeCycleGradients(1)).gradients[modelIndex];
    expect(dotProduct(gradient, gradient)).toBeGreaterThan(1e-8);
    // The derivative along a purely random direction is too small to measure in float32. Randomly
    // scaled entries of the gradient give a large enough one, and still weight each entry
    // differently.
    for (const seed of [1, 2]) {
      const randomInt = createRandomInt(seed);
      const direction = Object.fromEntries(
        Object.entries(gradient).map(([name, values]) => {
          const scale = 1 + randomInt(4);
          return [name, values.map((value) => value * scale * randomInt(3))];
        }),
      );
      const derivative = dotProduct(gradient, direction);
      const step = 0.004 / Math.sqrt(dotProduct(direction, direction));
      const [plus, minus] = [
        await computeCycleGradients(1, modelIndex, direction, step),
        await computeCycleGradients(1, modelIndex, direction, -step),
      ];
      // The tolerance covers ReLU's non-differentiable point and float32 rounding.
      expect(Math.abs((plus.loss - minus.loss) / (2 * step) / derivative - 1)).toBeLessThan(0.03);
    }
  });

  test("with forwardGradientScale 0 equals supervised training of B to A on A to B's outputs", async () => {
    const { loss, gradients, supervised } = await computeCycleGradients(0);
    expect(dotProduct(gradients[0], gradients[0])).toBe(0);
    expect(loss).toBeCloseTo(supervised.loss, 5);
    for (const [name, expected] of Object.entries(supervised.gradients)) {
      expect(relativeError(gradients[1][name], expected)).toBeLessThan(1e-5);
    }
  });

  test('with forwardGradientScale 0.5 halves only the gradient of A to B', async () => {
    const [halfGradients, fullGradients] = [
      (await computeCycleGradients(0.5)).gradients,
      (await computeCycleGradients(1)).gradients,
    ];
    const getRatio = (modelIndex) =>
      dotProduct(halfGradients[modelIndex], fullGradients[modelIndex]) /
      dotProduct(fullGradients[modelIndex], fullGradients[modelIndex]);
    expect(getRatio(0)).toBeCloseTo(0.5, 3);
    expect(getRatio(1)).toBeCloseTo(1, 3);
  });
});
