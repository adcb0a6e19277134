import { join } from 'node:path';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import { createRandomInt } from '../../lib/core/random';
import { loadEngine } from '../../lib/native/load';
import { joinSequences, splitSequences } from '../../lib/native/sequences';
import { getFixturePath } from '../checkpoint/directories';
import { createEditBatch, createEditConfig, NO_DROPOUT, writeRandomModel } from './random-models';
import { tempDirectory } from '../scratch-files';

const EOS_ID = 1;
const CPU = { device: 'cpu', threads: 2 };
const DIMENSIONS = {
  hiddenSize: 32,
  headCount: 2,
  feedForwardSize: 48,
  encoderLayerCount: 1,
  decoderLayerCount: 1,
};
const VOCABULARY_SIZE = 24;

/**
 * Generates `count` random sentences of 1 to 9 tokens. 450 of them exceed the decoding batch size.
 */
function generateSentences(count: number, seed: number): number[][] {
  const randomInt = createRandomInt(seed);
  const generateTokens = () =>
    Array.from({ length: 1 + randomInt(9) }, () => 3 + randomInt(VOCABULARY_SIZE - 3));
  return Array.from({ length: count }, () => [...generateTokens(), EOS_ID]);
}

/** Trains `model` to copy with a few edits, so that drafts are both accepted and rejected. */
async function trainToCopy(model) {
  const applyEdits = (ids: number[]) => ids.flatMap((id) => ({ 5: [], 6: [7, 8] })[id] ?? [id]);
  const batches = Array.from({ length: 120 }, (_, seed) => generateSentences(16, seed)).map(
    (sources) => ({
      sources: joinSequences(sources),
      targets: joinSequences(sources.map(applyEdits)),
    }),
  );
  const trainer = await model.createTrainer(NO_DROPOUT);
  await trainer.step(batches, Array(batches.length).fill(0.005));
  await trainer.dispose();
  return { model, sources: joinSequences(generateSentences(450, 1000)) };
}

const MODEL_FACTORIES = {
  t5: async (engine) => {
    const { architecture } = await readCheckpoint(getFixturePath('v1.1'));
    return trainToCopy(
      await engine.createModel(
        { ...architecture, ...DIMENSIONS, vocabularySize: VOCABULARY_SIZE },
        CPU,
        1,
      ),
    );
  },
  free: async (engine) =>
    trainToCopy(
      await engine.createModel(
        {
          family: 'free',
          ...DIMENSIONS,
          sourceVocabularySize: VOCABULARY_SIZE,
          targetVocabularySize: VOCABULARY_SIZE,
        },
        CPU,
        1,
      ),
    ),
  edit: async (engine) => {
    const config = createEditConfig(2, 16, 48, VOCABULARY_SIZE);
    const tensors = await writeRandomModel(join(tempDirectory, 'edit.safetensors'), config, 1);
    const lengths = generateSentences(450, 1).map(({ length }) => length);
    return {
      model: await engine.loadModel(config, CPU, tensors),
      sources: createEditBatch(lengths, VOCABULARY_SIZE).sources,
    };
  },
};

describe.each(Object.keys(MODEL_FACTORIES))('the %s family', (family) => {
  let model, sources;
  beforeAll(async () => ({ model, sources } = await MODEL_FACTORIES[family](await loadEngine())));
  afterAll(() => model.dispose());

  async function decode(batch, options) {
    const { outputs, scores, truncated } = await model.decode(batch, options);
    return splitSequences(outputs).map((ids, row) => [ids, scores[row], truncated[row]]);
  }

  test.each([{}, { maxTokens: 4 }, { beams: 3 }])(
    'gives the same output alone or with continuous batching, with or without drafts, with %j',
    async (options) => {
      const undraftedResults = await decode(sources, { ...options, draft: false });
      expect(new Set(undraftedResults.map(([ids]) => String(ids))).size).toBeGreaterThan(20);
      expect(await decode(sources, options)).toEqual(undraftedResults);
      for (const [row, source] of splitSequences(sources).entries()) {
        if (row % 15 > 0) continue;
        const singleResult = await decode(joinSequences([source], sources.columnCount), options);
        expect(singleResult).toEqual([undraftedResults[row]]);
      }
    },
  );
});
