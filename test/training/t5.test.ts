import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRandomInt } from '../../lib/core/random';
import { TextCorpus } from '../../lib/data/text-corpus';
import { pretrain, readPairs, Rewriter, train } from '../../lib/index';
import { splitSequences } from '../../lib/native/sequences';
import {
  parseModelProto,
  PieceType,
  serializeModelProto,
} from '../../lib/tokenizers/sentencepiece/model-proto';
import { openSentencePiece } from '../../lib/tokenizers/sentencepiece/open-tokenizer';
import { readCheckpointTokenizer } from '../../lib/tokenizers/sentencepiece/read-checkpoint';
import { getLearningRate } from '../../lib/training/config/schedule';
import { collateBatch } from '../../lib/training/data/pair-loader';
import { streamBatches, sampleText } from '../../lib/training/data/text-loader';
import {
  copyFixture,
  createTemporaryDirectory,
  getFixturePath,
  readJson,
} from '../checkpoint/directories';
import { readTensors, relativeError } from '../engine/tensors';
import { FEW_PAIRS, loadPoliteSplit, SAMPLE_PATH } from '../polite';
import { writeTempFile } from '../scratch-files';

const base = getFixturePath('v1.1');
const smallRun = { base, pairs: FEW_PAIRS, valid: FEW_PAIRS, precision: 'fp32', dropout: 0 };

/** Runs `train` or `pretrain` with the default thread count, and returns its output directory. */
async function trainInNewDirectory(trainFunction, options) {
  const out = createTemporaryDirectory();
  await (await trainFunction({ out, ...options })).dispose();
  return out;
}

const readWeights = (directory: string) => readTensors(join(directory, 'model.safetensors'));

describe('fine-tuning', () => {
  test.each([
    { optimizer: 'adamw' },
    { optimizer: 'adafactor' },
    { precision: 'bf16' },
    { lora: true },
  ])('with %o learns its pairs, and the prefix is saved', async (options) => {
    const valid = FEW_PAIRS.slice(0, 2);
    const pairs = Array(60).fill(valid).flat();
    const out = await trainInNewDirectory(train, {
      ...smallRun,
      pairs,
      valid,
      prefix: '敬語: ',
      learningRate: 0.01,
      ...options,
    });
    expect(readJson(out, 'model.json')).toMatchObject({
      tokenizer: { prefix: '敬語: ' },
      training: { preset: 'fine-tuning', base: 'v1.1', precision: options.precision ?? 'fp32' },
    });
    const rewriter = await Rewriter.load(out);
    expect(await rewriter.rewrite(valid.map(({ source }) => source))).toEqual(
      valid.map(({ target }) => target),
    );
    await rewriter.dispose();
  });

  test('LoRA changes only the projection weights', async () => {
    const baseDirectory = createTemporaryDirectory();
    await (await Rewriter.load(base)).save(baseDirectory);
    const baseWeights = await readWeights(baseDirectory);
    const tunedWeights = await readWeights(
      await trainInNewDirectory(train, { ...smallRun, loraRank: 2, maxSteps: 3 }),
    );
    const changedNames = Object.keys(tunedWeights).filter(
      (name) => relativeError(tunedWeights[name], baseWeights[name]) > 0,
    );
    expect(changedNames).toEqual(
      Object.keys(baseWeights).filter((name) => !/norm|bias|embedding|head/.test(name)),
    );
  });

  test('accumulating small batches gives the weights of one large batch', async () => {
    const options = { ...smallRun, pairs: (await loadPoliteSplit()).train, maxSteps: 3 };
    const largeBatchWeights = await readWeights(
      await trainInNewDirectory(train, { ...options, batchSize: 12 }),
    );
    const accumulatedWeights = await readWeights(
      await trainInNewDirectory(train, { ...options, batchSize: 4, accumulation: 3 }),
    );
    const smallBatchWeights = await readWeights(
      await trainInNewDirectory(train, { ...options, batchSize: 4 }),
    );
    const name = 'encoder.0.feed_forward.expand.weight';
    expect(relativeError(accumulatedWeights[name], largeBatchWeights[name])).toBeLessThan(1e-5);
    expect(relativeError(smallBatchWeights[name], largeBatchWeights[name])).toBeGreaterThan(1e-4);
  });

  test('a base whose vocabulary does not cover the pairs is rejected before the first step', async () => {
    const directory = copyFixture('v1.1');
    const model = parseModelProto(readFileSync(join(directory, 'spiece.model')));
    const pieces = (await model).pieces.filter(({ type }) => type !== PieceType.Byte);
    const modelWithoutBytes = await serializeModelProto({
      ...(await model),
      pieces,
      byteFallback: false,
    });
    writeFileSync(join(directory, 'spiece.model'), modelWithoutBytes);
    const events = [];
    const pairs = ['가나다', '라마바', '사아자'].map((source) => ({
      source,
      target: `${source}요`,
    }));
    await expect(
      train({ base: directory, pairs, onProgress: (event) => events.push(event) }),
    ).rejects.toMatchObject({ code: 'UNSUITABLE_BASE' });
    expect(events).toEqual([]);
  });

  test('a non-finite loss stops the run, and the best weights before it are saved', async () => {
    // Weight decay at this rate multiplies the weights a hundredfold at each step.
    const divergentOptions = { pairs: FEW_PAIRS, learningRate: 1e4, warmupSteps: 0, maxSteps: 50 };
    const [out, events] = [createTemporaryDirectory(), []];
    await expect(
      train({ ...divergentOptions, out, onProgress: (event) => events.push(event) }),
    ).rejects.toMatchObject({ code: 'NON_FINITE_LOSS', path: out });
    const { step } = events.findLast(({ best }) => best);
    expect(await readWeights(out)).toEqual(
      await readWeights(await trainInNewDirectory(train, { ...divergentOptions, maxSteps: step })),
    );

    // The base was trained on these pairs, so its loss is lower than that of any epoch of the run.
    const memorizedPairs = (await readPairs(SAMPLE_PATH)).slice(0, 5);
    const unusedOut = join(createTemporaryDirectory(), 'none');
    await expect(
      train({ ...divergentOptions, base, valid: memorizedPairs, out: unusedOut }),
    ).rejects.toMatchObject({
      code: 'NON_FINITE_LOSS',
      message: expect.stringContaining('Nothing was saved'),
    });
    expect(existsSync(unusedOut)).toBe(false);
  });
});

describe('pre-training', () => {
  let files, sentences;
  beforeAll(async () => {
    sentences = (await loadPoliteSplit()).train.flatMap(({ source, target }) => [source, target]);
    files = writeTempFile(sentences.join('\n'), 'text.txt');
  });

  test('trains a new T5 to copy unseen sentences', async () => {
    const randomInt = createRandomInt(0);
    const getRandomLetter = () => String.fromCodePoint(0x3042 + randomInt(60));
    const texts = Array.from({ length: 20_000 }, () =>
      Array.from({ length: 4 + randomInt(4) }, getRandomLetter).join(''),
    );
    const unseenTexts = texts.splice(0, 100);
    const options = { size: 'tiny', pieces: 340, batchTokens: 256, maxSteps: 500 };
    const rewriter = await pretrain({
      files: writeTempFile(texts.join('\n'), 'letters.txt'),
      ...options,
    });
    const copies = await rewriter.rewrite(unseenTexts, { raw: true });
    await rewriter.dispose();
    expect(copies.filter((text, row) => text === unseenTexts[row]).length).toBeGreaterThan(80);
    expect(rewriter.training.history.map(({ step }) => step)).toEqual([200, 400, 500]);
  });

  test('is deterministic for a given seed', async () => {
    const options = { files, size: 'tiny', maxSteps: 3 };
    const [manifest, sameSeedManifest, otherSeedManifest] = await Promise.all(
      [0, 0, 1].map(async (seed) =>
        readJson(await trainInNewDirectory(pretrain, { ...options, seed }), 'model.json'),
      ),
    );
    expect(sameSeedManifest).toEqual(manifest);
    expect(otherSeedManifest.checksums).not.toEqual(manifest.checksums);
  });

  test.each(['restore', 'sentinel'])('continues a base with %s', async (objective) => {
    const out = await trainInNewDirectory(pretrain, {
      files,
      base,
      objective,
      batchTokens: 64,
      maxSteps: 400,
    });
    const [firstEpoch, secondEpoch] = readJson(out, 'model.json').training.history;
    expect(secondEpoch.validLoss).toBeLessThan(firstEpoch.validLoss);
    expect(readFileSync(join(out, 'spiece.model'))).toEqual(
      readFileSync(join(base, 'spiece.model')),
    );
  });

  test('stops at its time limit, with a model', async () => {
    const out = await trainInNewDirectory(pretrain, { files, base, maxMinutes: 1e-6 });
    expect(readJson(out, 'model.json').training.history).toMatchObject([{ step: 1 }]);
  });

  test('neither the vocabulary nor any pass sees a validation sentence, though it is repeated', async () => {
    const corpus = await TextCorpus.open([files, files], {});
    const sample = await sampleText(corpus, 1e6, 0);
    expect(sample.validSentences.size).toBeGreaterThan(50);
    expect(sample.sentences.filter((text) => sample.validSentences.has(text))).toEqual([]);

    const tokenizer = await openSentencePiece(await readCheckpointTokenizer(base, 422));
    const encodeAsKeys = async (texts) =>
      splitSequences(await tokenizer.encodeSources(texts)).map(String);
    const stream = streamBatches(corpus, sample.validSentences, {
      tokenizer,
      objective: 'restore',
      batchTokens: 4096,
      seed: 0,
    });
    const seenKeys = new Set();
    for (let step = 0; step < 80; step++) {
      for (const ids of splitSequences(collateBatch((await stream.next()).value).targets))
        seenKeys.add(String(ids));
    }
    expect(seenKeys).toEqual(new Set(await encodeAsKeys(sample.sentences)));
  });
});

test('the learning rate has a linear warm-up and inverse square root decay', () => {
  const schedule = { learningRate: 2, warmupSteps: 4, decayFromStep: 100 };
  expect([1, 4, 100, 400].map((step) => getLearningRate(schedule, step))).toEqual([0.5, 2, 2, 1]);
});
