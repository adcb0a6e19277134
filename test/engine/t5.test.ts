import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import { loadEngine } from '../../lib/native/load';
import { joinSequences, splitSequences } from '../../lib/native/sequences';
import { NO_DROPOUT } from './random-models';
import { readTensors, relativeError } from './tensors';

const EOS_ID = 1;
// The float32 summation order differs.
const TOLERANCE = 5e-5;

const BACKENDS = [
  { backend: 'the CPU kernels', useAtenOps: false },
  { backend: 'ATen operators', useAtenOps: true },
];

describe.each(
  ['v1.0', 'v1.1', 'mt5'].flatMap((fixtureName) =>
    BACKENDS.map((backend) => ({ fixtureName, ...backend })),
  ),
)('$fixtureName with $backend matches transformers', ({ fixtureName, useAtenOps }) => {
  const directory = join(__dirname, '..', 'fixtures', 't5', fixtureName);
  const oracle = JSON.parse(readFileSync(join(directory, 'oracle.json'), 'utf8'));
  const batch = {
    sources: joinSequences(oracle.sources),
    targets: joinSequences(oracle.targets),
  };
  const sources = joinSequences(oracle.cases.map(({ source }) => source));
  let model;
  beforeEach(async () => {
    const { architecture, tensors } = await readCheckpoint(directory);
    const deviceConfig = { device: 'cpu', threads: 2, useAtenOps };
    model = await (await loadEngine()).loadModel(architecture, deviceConfig, tensors);
  });
  afterEach(() => model.dispose());

  /** Returns the relative error of the logits, and the maximum over all gradients. */
  async function computeErrors(options: object) {
    const { logits, ...expected } = await readTensors(join(directory, 'oracle.safetensors'));
    const actual = await (
      await model.createTrainer({ ...NO_DROPOUT, ...options })
    ).inspectStep(batch);
    expect(Object.keys(actual.gradients).sort()).toEqual(Object.keys(oracle.weights).sort());
    const gradientErrors = Object.keys(oracle.weights).map((name) =>
      relativeError(actual.gradients[name], expected[`gradient.${name}`]),
    );
    return { logits: relativeError(actual.logits, logits), gradients: Math.max(...gradientErrors) };
  }

  async function decode(options: object) {
    const result = await model.decode(sources, { maxTokens: oracle.maxTokens, ...options });
    return splitSequences(result.outputs).map((ids, row) => ({
      ids: result.truncated[row] ? ids : [...ids, EOS_ID],
      score: result.scores[row],
    }));
  }

  test.each([
    ['in one micro-batch', {}],
    ['accumulated over micro-batches of one pair', { maxPairs: 1 }],
    ['accumulated over micro-batches with a token limit', { maxTokens: 100 }],
  ])('logits and every gradient, %s', async (_, microBatchLimits) => {
    const { logits, gradients } = await computeErrors({ microBatchLimits });
    expect(logits).toBeLessThan(TOLERANCE);
    expect(gradients).toBeLessThan(TOLERANCE);
  });

  test('bfloat16 products differ slightly from float32', async () => {
    const { logits, gradients } = await computeErrors({ useBf16: true });
    // Each product has 8 bits of precision, and the fixtures' attention distributions are peaked.
    expect(logits).toBeGreaterThan(10 * TOLERANCE);
    expect(logits).toBeLessThan(0.05);
    expect(gradients).toBeLessThan(0.25);
  });

  test('greedy decoding', async () => {
    expect(await decode({})).toEqual(
      oracle.cases.map(({ greedy: { ids, logProbability } }) => ({
        ids,
        score: expect.closeTo(logProbability / ids.length, 4),
      })),
    );
  });

  test.each([0, 1, 2])('beam search %i, with its scores and n-best hypotheses', async (index) => {
    const searches = oracle.cases.map((oracleCase) => oracleCase.searches[index]);
    const { beams, lengthPenalty, outputs } = searches[0];
    expect(await decode({ beams, lengthPenalty, hypothesisCount: outputs.length })).toEqual(
      searches.flatMap((search) =>
        search.outputs.map(({ ids, score }) => ({ ids, score: expect.closeTo(score, 4) })),
      ),
    );
  });

  test.each([1, 3])('with %i beams, a banned id is never generated', async (beams) => {
    const bannedIds = Int32Array.from(oracle.cases.map(({ greedy }) => greedy.ids[0]));
    const generatedIds = (await decode({ beams, bannedIds })).flatMap(({ ids }) => ids);
    expect(generatedIds.filter((id) => bannedIds.includes(id))).toEqual([]);
  });

  test('label smoothing mixes the uniform loss into training, and not into validation', async () => {
    const { logits } = await readTensors(join(directory, 'oracle.safetensors'));
    const tokenCount = oracle.targets.flat().length;
    const vocabularySize = logits.length / tokenCount;
    let uniformLoss = 0;
    for (let token = 0; token < tokenCount; token++) {
      const row = Array.from<number>(
        logits.subarray(token * vocabularySize, (token + 1) * vocabularySize),
      );
      const logSumExp = Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0));
      uniformLoss +=
        row.reduce((sum, logit) => sum + logSumExp - logit, 0) / vocabularySize / tokenCount;
    }
    expect(Math.abs(uniformLoss - oracle.loss)).toBeGreaterThan(0.005);
    const trainer = await model.createTrainer({ ...NO_DROPOUT, labelSmoothing: 0.25 });
    expect((await trainer.inspectStep(batch)).loss).toBeCloseTo(
      0.75 * oracle.loss + 0.25 * uniformLoss,
      4,
    );
    expect((await trainer.validate([batch])).sum / tokenCount).toBeCloseTo(oracle.loss, 4);
  });

  test('LoRA trains only adapters of the projections, and merging preserves their effect', async () => {
    const trainer = await model.createTrainer({ ...NO_DROPOUT, loraRank: 4 });
    const getMeanLoss = ({ sum, tokenCount }) => sum / tokenCount;
    expect(getMeanLoss(await trainer.validate([batch]))).toBeCloseTo(oracle.loss, 4);
    const names = Object.keys((await trainer.inspectStep(batch)).gradients);
    expect(names.filter((name) => !/\.\d+\..*(?<!norm)\.weight\.(up|down)$/.test(name))).toEqual(
      [],
    );
    const baseOutputs = await decode({});
    await trainer.step(Array(20).fill(batch), Array(20).fill(0.01));
    const trainedLoss = getMeanLoss(await trainer.validate([batch]));
    expect(trainedLoss).toBeLessThan(oracle.loss / 2);
    const adaptedOutputs = await decode({});
    await trainer.saveBestWeights();
    await trainer.restoreBestWeights();
    await trainer.dispose();

    const mergedTrainer = await model.createTrainer(NO_DROPOUT);
    expect(getMeanLoss(await mergedTrainer.validate([batch]))).toBeCloseTo(trainedLoss, 4);
    const mergedIds = (await decode({})).map(({ ids }) => ids);
    expect(mergedIds).toEqual(adaptedOutputs.map(({ ids }) => ids));
    expect(mergedIds).not.toEqual(baseOutputs.map(({ ids }) => ids));
  });
});
