import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { loadEngine } from '../../lib/native/load';
import { splitSequences } from '../../lib/native/sequences';
import { tempDirectory } from '../scratch-files';
import { createEditBatch, createEditConfig, NO_DROPOUT, writeRandomModel } from './random-models';
import { relativeError } from './tensors';

const CPU = { device: 'cpu', threads: 2 };

test("the CPU kernels agree with LibTorch's operators on any shape", async () => {
  const engine = await loadEngine();
  const shapes = fc.record({
    headCount: fc.integer({ min: 1, max: 4 }),
    headSize: fc.constantFrom(4, 6, 16, 30, 34, 64),
    feedForwardSize: fc.integer({ min: 8, max: 600 }),
    vocabularySize: fc.integer({ min: 9, max: 700 }),
    lengths: fc.array(fc.integer({ min: 2, max: 70 }), {
      minLength: 1,
      maxLength: 16,
      size: 'max',
    }),
  });
  const property = fc.asyncProperty(shapes, async (shape) => {
    const config = createEditConfig(
      shape.headCount,
      shape.headSize,
      shape.feedForwardSize,
      shape.vocabularySize,
    );
    const batch = createEditBatch(shape.lengths, shape.vocabularySize);
    const tensors = await writeRandomModel(join(tempDirectory, 'random.safetensors'), config, 1);
    const [actual, expected] = await Promise.all(
      [false, true].map(async (useAtenOps) => {
        const model = await engine.loadModel(config, { ...CPU, useAtenOps }, tensors);
        const trainer = await model.createTrainer(NO_DROPOUT);
        return {
          ...(await trainer.inspectStep(batch)),
          bf16Result:
            useAtenOps || !(await model.supportsBf16())
              ? undefined
              : await (
                  await model.createTrainer({ ...NO_DROPOUT, useBf16: true })
                ).inspectStep(batch),
          ...(await model.decode(batch.sources, { maxTokens: 5 })),
        };
      }),
    );
    expect(relativeError(actual.logits, expected.logits)).toBeLessThan(1e-5);
    for (const [name, gradient] of Object.entries(expected.gradients)) {
      // Rounding can flip the sign of a ReLU input, which changes one token's contribution.
      expect(relativeError(actual.gradients[name], gradient)).toBeLessThan(2e-2);
    }
    // If the CPU supports bfloat16, both operands of each product have 8 bits of precision.
    const bf16Result = actual.bf16Result ?? actual;
    expect(relativeError(bf16Result.logits, expected.logits)).toBeLessThan(2e-2);
    for (const name of ['head.weight', 'decoder.0.feed_forward.contract.weight']) {
      expect(relativeError(bf16Result.gradients[name], expected.gradients[name])).toBeLessThan(
        5e-2,
      );
    }
    expect(splitSequences(actual.outputs)).toEqual(splitSequences(expected.outputs));
    expect(relativeError(actual.scores, expected.scores)).toBeLessThan(1e-4);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('with dropout on, each gradient agrees with finite differences', async () => {
  const engine = await loadEngine();
  const config = createEditConfig(2, 6, 10, 12);
  const batch = createEditBatch([4, 9, 1], 12);
  const path = join(tempDirectory, 'weights.safetensors');
  const tensors = await writeRandomModel(path, config, 3);
  const originalBytes = new Uint8Array(readFileSync(path));
  const inspectStep = async (dropout = 0.3, seed = 5) => {
    const model = await engine.loadModel(config, CPU, tensors);
    return (await model.createTrainer({ ...NO_DROPOUT, dropout, seed })).inspectStep(batch);
  };
  const { gradients, loss } = await inspectStep();
  expect((await inspectStep(0)).loss).not.toBeCloseTo(loss, 3);
  expect((await inspectStep(0.3, 6)).loss).not.toBeCloseTo(loss, 3);

  for (const { name, offset } of tensors) {
    const gradient = gradients[name];
    const norm = Math.hypot(...gradient);
    const stepSize = 2e-4 / norm;
    const computePerturbedLoss = async (sign: number) => {
      const bytes = originalBytes.slice();
      const weights = new Float32Array(bytes.buffer, offset, gradient.length);
      gradient.forEach((value, index) => (weights[index] += (sign * stepSize * value) / norm));
      writeFileSync(path, bytes);
      return (await inspectStep()).loss;
    };
    const derivative =
      ((await computePerturbedLoss(1)) - (await computePerturbedLoss(-1))) / (2 * stepSize);
    // The tolerance covers the float32 loss and ReLU's non-differentiable point.
    expect([name, Math.abs(derivative / norm - 1) < 0.03]).toEqual([name, true]);
  }
});
