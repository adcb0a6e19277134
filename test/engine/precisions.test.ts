import { join } from 'node:path';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import { createRandomInt } from '../../lib/core/random';
import { writeWeights } from '../../lib/model/save';
import { loadEngine } from '../../lib/native/load';
import { joinSequences, splitSequences } from '../../lib/native/sequences';
import { getFixturePath } from '../checkpoint/directories';
import { tempDirectory } from '../scratch-files';
import { modifyWeights } from './random-models';

const EOS_ID = 1;
const CPU = { device: 'cpu', threads: 2 };
const weightsPath = join(tempDirectory, 'weights.safetensors');
// The output head is large enough for approximate top-k, and no size is a multiple of a block size.
const DIMENSIONS = {
  vocabularySize: 8001,
  hiddenSize: 135,
  feedForwardSize: 601,
  encoderLayerCount: 1,
  decoderLayerCount: 1,
};

const randomInt = createRandomInt(1);
const sources = joinSequences(
  Array.from({ length: 40 }, (_, row) => [
    ...Array.from({ length: 1 + (row % 9) }, () => 3 + randomInt(DIMENSIONS.vocabularySize - 3)),
    EOS_ID,
  ]),
);

/**
 * Creates a T5 like `fixtureName`, applies `modify` to its weights, and returns its decode
 * function.
 */
async function createT5(
  fixtureName: string,
  modify?: (name: string, values: Float32Array) => void,
) {
  const engine = await loadEngine();
  const config = {
    ...(await readCheckpoint(getFixturePath(fixtureName))).architecture,
    ...DIMENSIONS,
  };
  await writeWeights(weightsPath, await engine.createModel(config, CPU, 1));
  const tensors = await modifyWeights(weightsPath, ({ name }, values) => modify?.(name, values));
  return async (precision, options, deviceOverrides = {}) => {
    const model = await engine.loadModel(
      config,
      { ...CPU, ...deviceOverrides },
      tensors,
      precision,
    );
    const { outputs, scores } = await model.decode(sources, options);
    await model.dispose();
    return { outputs: splitSequences(outputs), scores: Array.from<number>(scores) };
  };
}

const ATEN_OPS = { useAtenOps: true };
const meanAbsoluteError = (actual: number[], expected: number[]) =>
  actual.reduce((sum, value, index) => sum + Math.abs(value - expected[index]), 0) / actual.length;

describe.each(['v1.0', 'v1.1'])('a T5 like %s', (fixtureName) => {
  test.each([1, 4])(
    'with %i beams, the approximate output head selects the same tokens as ATen',
    async (beams) => {
      const decode = await createT5(fixtureName);
      const options = { maxTokens: 6, beams };
      const [actual, expected] = [
        await decode('fp32', options),
        await decode('fp32', options, ATEN_OPS),
      ];
      expect(actual.outputs).toEqual(expected.outputs);
      // Only ids with negligible probability keep their approximate logits.
      expect(meanAbsoluteError(actual.scores, expected.scores)).toBeLessThan(1e-3);
    },
  );

  // A weight has 8 bits of precision in bf16, and about 6 in int8.
  test.each([
    ['bf16', 0.02],
    ['int8', 0.08],
  ])(
    '%s differs slightly from fp32, and gives the same output with or without drafts',
    async (precision, tolerance) => {
      const decode = await createT5(fixtureName);
      const firstTokenOptions = { maxTokens: 1 };
      const error = meanAbsoluteError(
        (await decode(precision, firstTokenOptions)).scores,
        (await decode('fp32', firstTokenOptions, ATEN_OPS)).scores,
      );
      expect(error).toBeGreaterThan(1e-5);
      expect(error).toBeLessThan(tolerance);
      expect(await decode(precision, { maxTokens: 6 })).toEqual(
        await decode(precision, { maxTokens: 6, draft: false }),
      );
    },
  );
});

test('int8 accumulators do not overflow when every product has the maximum magnitude', async () => {
  // All inputs of the `contract` projection are equal, and so are the weights of each of its rows.
  const decode = await createT5('v1.0', (name, values) => {
    const { hiddenSize, feedForwardSize } = DIMENSIONS;
    if (name.endsWith('expand.weight'))
      values.forEach((_, index) => (values[index] = values[index % hiddenSize]));
    if (name.endsWith('contract.weight'))
      values.forEach(
        (_, index) => (values[index] = (Math.floor(index / feedForwardSize) % 2 ? 3 : -3) / 601),
      );
  });
  const firstTokenOptions = { maxTokens: 1 };
  const { scores } = await decode('fp32', firstTokenOptions, ATEN_OPS);
  expect(meanAbsoluteError((await decode('int8', firstTokenOptions)).scores, scores)).toBeLessThan(
    0.08,
  );
});
