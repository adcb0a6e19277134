import fs from 'node:fs';
import { dirname, join } from 'node:path';
import fsExtensions from 'fs-native-extensions';
import { evaluate, filterPairs, lossOf, readPairs, Rewriter, score, train } from '../../lib/index';
import { loadEngine, loadTextAddon } from '../../lib/native/load';
import { openMecab } from '../../lib/tokenizers/mecab';
import { openWordTokenizer, fitProposer } from '../../lib/tokenizers/word-tokenizer';
import { errorContaining, getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS, SAMPLE_PATH } from '../polite';
import { writeTempFile } from '../scratch-files';
import { createOutputPath } from '../training/runs';

const getModelPath = (family) => join(__dirname, '../formats/fixtures', `model-1-${family}`);
const loadRewriter = (directory, options = {}) =>
  Rewriter.load(directory, { threads: 1, ...options });
const SOURCES = FEW_PAIRS.map(({ source }) => source);
const TARGETS = FEW_PAIRS.map(({ target }) => target);
const TRAIN_OPTIONS = { pairs: FEW_PAIRS, threads: 1, maxSteps: 2 };

let rewriter: Rewriter;
beforeAll(async () => (rewriter = await loadRewriter(getModelPath('default'))));
afterAll(() => rewriter.dispose());

const CALLS = {
  rewrite: (options) => rewriter.rewrite(SOURCES[0], options),
  evaluate: (options) => evaluate(rewriter, FEW_PAIRS, options),
  score: (options) => score(SOURCES, TARGETS, options),
  readPairs: (options) =>
    readPairs(writeTempFile('雨だ\t雨です\n雪だ\t\n晴れだ\t晴れです\n'), options),
  filterPairs: (options) => filterPairs(FEW_PAIRS, { dropDuplicates: true, ...options }),
  lossOf: (options) => lossOf(rewriter, { threads: 1 })(FEW_PAIRS, options),
  rewriteStream: (options) => Array.fromAsync(rewriter.rewriteStream(SOURCES, options)),
  train: (options) => train({ ...TRAIN_OPTIONS, ...options }),
};

test.each(Object.keys(CALLS))('%s fails if onProgress throws or rejects', async (name) => {
  // It has no `message`, and converting it to a string throws.
  const cause = Object.create(null);
  const throwCause = () => {
    throw cause;
  };
  for (const onProgress of [throwCause, async () => throwCause()]) {
    const error = await CALLS[name]({ onProgress }).catch((error) => error);
    expect(error).toMatchObject(errorContaining('CALLBACK_FAILED', 'onProgress'));
    expect(error.cause).toBe(cause);
  }
});

/** Returns the set of undisposed native handles, and calls `onCreate` for each creation request. */
async function trackNativeHandles(onCreate: () => void): Promise<Set<unknown>> {
  const liveHandles = new Set();
  const trackFactory = (owner, name) => {
    const create = owner[name];
    jest.spyOn(owner, name).mockImplementation((...args) => {
      const job = create(...args);
      const trackHandle = (handle) => {
        const { dispose } = handle;
        liveHandles.add(handle);
        handle.dispose = () => (liveHandles.delete(handle), dispose());
        if (handle.createTrainer) trackFactory(handle, 'createTrainer');
      };
      job.then(trackHandle, () => {});
      onCreate();
      return job;
    });
  };
  const engine = await loadEngine();
  for (const name of ['createModel', 'loadModel']) trackFactory(engine, name);
  trackFactory(await loadTextAddon(), 'openSentencePiece');
  trackFactory(await openMecab(), 'createEditProcessor');
  return liveHandles;
}

test.each([
  ['load', (options) => loadRewriter(getModelPath('default'), options)],
  [
    'train',
    (options, outputDirectory) => train({ ...TRAIN_OPTIONS, out: outputDirectory, ...options }),
  ],
  [
    'fine-tuning',
    (options, outputDirectory) =>
      train({ ...TRAIN_OPTIONS, base: getFixturePath('v1.1'), out: outputDirectory, ...options }),
  ],
])(
  '%s, aborted at each native allocation or progress event, disposes of every handle',
  async (_, call) => {
    let [remainingCount, controller] = [0, new AbortController()];
    const countDown = () => void (--remainingCount === 0 && controller.abort());
    const liveHandles = await trackNativeHandles(countDown);
    let abortPoint = 0;
    try {
      do {
        [remainingCount, controller] = [++abortPoint, new AbortController()];
        const outputDirectory = createOutputPath();
        await call({ signal: controller.signal, onProgress: countDown }, outputDirectory).then(
          (handle) => handle.dispose(),
          (error) => expect(error).toMatchObject({ code: 'ABORTED' }),
        );
        // This job runs in both addons' queues after any abandoned jobs.
        await rewriter.rewrite(SOURCES);
        const lockPaths = fs.globSync('**/lock', { cwd: dirname(outputDirectory) });
        expect({ abortPoint, handleCount: liveHandles.size, lockPaths }).toEqual({
          abortPoint,
          handleCount: 0,
          lockPaths: [],
        });
      } while (controller.signal.aborted);
    } finally {
      jest.restoreAllMocks();
    }
    expect(abortPoint).toBeGreaterThan(2);
  },
);

test('dispose rejects every pending call with DISPOSED, and leaves no partial model', async () => {
  const [disposedRewriter, outputDirectory] = [
    await loadRewriter(getModelPath('default')),
    createOutputPath(),
  ];
  const startCalls = () => [
    disposedRewriter.rewrite(SOURCES),
    disposedRewriter.save(outputDirectory),
    evaluate(disposedRewriter, FEW_PAIRS),
    lossOf(disposedRewriter)(FEW_PAIRS),
  ];
  const pendingResults = Promise.allSettled(startCalls());
  await disposedRewriter.dispose();
  const results = [...(await pendingResults), ...(await Promise.allSettled(startCalls()))];
  expect(results.map(({ reason }) => reason?.code)).toEqual(Array(8).fill('DISPOSED'));
  expect(fs.readdirSync(dirname(outputDirectory))).toEqual([]);
});

test('models of every family load and rewrite concurrently, between training steps', async () => {
  const controller = new AbortController();
  let [stepCount, onStep] = [0, () => {}];
  const training = train({
    pairs: await readPairs(SAMPLE_PATH),
    preset: 'free',
    threads: 1,
    signal: controller.signal,
    onProgress: ({ type }) => type === 'step' && ++stepCount && onStep(),
  }).catch(({ code }) => code);
  await new Promise((resolve) => (onStep = resolve));
  const models = await Promise.all(
    ['default', 'free', 'yasuno', 't5']
      .map(getModelPath)
      .map((directory) => loadRewriter(directory)),
  );
  const initialStepCount = stepCount;
  const rewrites = await Promise.all(models.map((model) => model.rewrite(SOURCES)));
  const elapsedStepCount = stepCount - initialStepCount;
  controller.abort();
  await Promise.all(models.map((model) => model.dispose()));
  expect(await training).toBe('ABORTED');
  expect(rewrites).toEqual(Array(4).fill(TARGETS));
  expect(elapsedStepCount).toBeLessThanOrEqual(models.length);
});

test('rewriting is not blocked by fitProposer', async () => {
  const tokenizer = await openWordTokenizer({ family: 'edit' }, {});
  const pairs = await readPairs(SAMPLE_PATH);
  for (const prefix of ['', 'さて、', 'でも、', 'では、']) {
    const getTexts = (name) => pairs.map((pair) => prefix + pair[name]);
    await tokenizer.addTrainingPairs(getTexts('source'), getTexts('target'));
  }
  const controller = new AbortController();
  const pendingFit = fitProposer(tokenizer, controller.signal);
  await rewriter.rewrite(SOURCES);
  controller.abort();
  await expect(pendingFit).rejects.toMatchObject({ code: 'ABORTED' });
  await tokenizer.dispose();
});

describe('a model that is replaced', () => {
  let outputDirectory: string;
  beforeEach(() =>
    fs.cpSync(getModelPath('free'), (outputDirectory = createOutputPath()), { recursive: true }),
  );
  afterEach(() => jest.restoreAllMocks());

  test('is never moved out of its directory first', async () => {
    const rename = jest.spyOn(fs.promises, 'rename');
    await rewriter.save(outputDirectory, { overwrite: true });
    expect(rename).not.toHaveBeenCalled();
    expect([fs.readdirSync(dirname(outputDirectory)), fs.readdirSync(outputDirectory)]).toEqual([
      ['model'],
      expect.arrayContaining(['phrases.bin']),
    ]);
  });

  test('is preserved if the atomic swap is unsupported and a rename fails', async () => {
    jest.spyOn(fsExtensions, 'swap').mockRejectedValue(new Error('EINVAL'));
    const { rename } = fs.promises;
    jest
      .spyOn(fs.promises, 'rename')
      .mockImplementationOnce(rename)
      .mockRejectedValueOnce(new Error('EIO'));
    await expect(rewriter.save(outputDirectory, { overwrite: true })).rejects.toMatchObject(
      errorContaining('FILE_UNWRITABLE', 'EIO'),
    );
    expect(fs.readdirSync(outputDirectory)).toEqual(fs.readdirSync(getModelPath('free')));
    await rewriter.save(outputDirectory, { overwrite: true });
    expect(fs.readdirSync(dirname(outputDirectory))).toEqual(['model']);
  });

  test('during loading is reloaded', async () => {
    const engine = await loadEngine();
    const { loadModel } = engine;
    jest
      .spyOn(engine, 'loadModel')
      .mockImplementationOnce((...args) =>
        rewriter.save(outputDirectory, { overwrite: true }).then(() => loadModel(...args)),
      );
    const loaded = await loadRewriter(outputDirectory);
    await loaded.dispose();
    expect(loaded.training.preset).toBe('default');
  });
});
