import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { pretrain, train } from '../../lib/index';
import { CheckpointDirectory } from '../../lib/training/checkpoint/directory';
import { RunAbortController } from '../../lib/distributed/abort-controller';
import { ProcessGroup } from '../../lib/distributed/process-group';
import { CheckpointManager } from '../../lib/training/checkpoint/manager';
import { editFile, errorContaining, getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS, loadPoliteSplit, SAMPLE_PATH } from '../polite';
import { CLI } from '../processes';
import {
  waitForCheckpoint,
  getFileChecksums,
  EAGER_CLI,
  createOutputPath,
  trainAndSave,
  startProcess,
  trainAndAbort,
} from './runs';

const base = getFixturePath('v1.1');
const smallRun = { base, pairs: FEW_PAIRS, valid: FEW_PAIRS, batchSize: 2, maxSteps: 5 };
const listParentDirectory = (out: string) => fs.readdirSync(dirname(out));
let pairs, valid, sourceText, targetText;
beforeAll(async () => {
  const { train: trainPairs } = await loadPoliteSplit();
  [pairs, valid] = [trainPairs.slice(0, 20), trainPairs.slice(20, 24)];
  sourceText = trainPairs.slice(30, 40).map(({ source }) => source);
  targetText = trainPairs.slice(40, 50).map(({ target }) => target);
});
afterEach(() => jest.restoreAllMocks());

test.each([
  [
    'the default model with text',
    train,
    3,
    () => ({
      pairs,
      valid,
      sourceText,
      targetText,
      techniques: ['denoising', 'cycle'],
      batchSize: 2,
      maxSteps: 12,
    }),
  ],
  [
    'the yasuno preset with text',
    train,
    3,
    () => ({ pairs, valid, sourceText, preset: 'yasuno', maxSteps: 2 }),
  ],
  [
    'LoRA with text',
    train,
    3,
    () => ({ ...smallRun, targetText, loraRank: 2, optimizer: 'adafactor', maxSteps: 4 }),
  ],
  [
    'pre-training',
    pretrain,
    2,
    () => ({ files: SAMPLE_PATH, size: 'tiny', pieces: 900, batchTokens: 64, maxSteps: 5 }),
  ],
  // 215 steps cover more than one pass over the text, and extend into a second epoch.
  [
    'continued pre-training',
    pretrain,
    70,
    () => ({ files: SAMPLE_PATH, base, batchTokens: 128, maxSteps: 215 }),
  ],
])(
  '%s, aborted and resumed repeatedly, equals an uninterrupted run',
  async (_, trainFunction, eventsPerRun, getOptions) => {
    const options = { ...getOptions(), out: createOutputPath(), resume: true };
    let abortCount = 0;
    while (
      await trainAndAbort(trainFunction, options, eventsPerRun).then(
        () => false,
        (error) => error.code === 'ABORTED' || Promise.reject(error),
      )
    )
      expect(++abortCount).toBeLessThan(10);
    expect(abortCount).toBeGreaterThan(1);
    expect(getFileChecksums(options.out)).toEqual(
      getFileChecksums(await trainAndSave(trainFunction, getOptions())),
    );
    expect(listParentDirectory(options.out)).toEqual(['model']);
  },
);

describe('a checkpoint', () => {
  let out, directory;
  beforeEach(async () => {
    out = createOutputPath();
    directory = `${out}.checkpoint`;
    await expect(trainAndAbort(train, { ...smallRun, out })).rejects.toMatchObject({
      code: 'ABORTED',
      path: directory,
    });
  });
  const resumeRun = (changes = {}) =>
    trainAndSave(train, { ...smallRun, out, resume: true, ...changes });

  test('is rejected and left unchanged if the data or the settings differ', async () => {
    const expectedChecksums = getFileChecksums(directory);
    for (const [changes, expectedText] of [
      [{ seed: 3 }, '`seed` is 0 in the saved run and 3 in this run'],
      [{ learningRate: 0.1 }, '`learningRate` is not set in the saved run and 0.1 in this run'],
      [{ pairs: FEW_PAIRS.toReversed() }, 'training pairs'],
      [{ valid: FEW_PAIRS.slice(1) }, 'validation pairs'],
      [{ targetText: ['猫がいます。'] }, 'target-style text'],
      [{ base: getFixturePath('v1.0') }, 'the base'],
    ])
      await expect(resumeRun(changes)).rejects.toMatchObject(
        errorContaining('RUN_MISMATCH', expectedText),
      );
    expect(getFileChecksums(directory)).toEqual(expectedChecksums);
  });

  test('is discarded only with overwrite', async () => {
    await expect(trainAndSave(train, { ...smallRun, out })).rejects.toMatchObject(
      errorContaining('OUTPUT_EXISTS', '--resume'),
    );
    await trainAndSave(train, { ...smallRun, out, seed: 3, overwrite: true });
    expect(listParentDirectory(out)).toEqual(['model']);
  });

  test('skips its completed steps, and resuming a finished run takes no step', async () => {
    const steps = [];
    const onProgress = ({ type, step }) => type === 'step' && steps.push(step);
    await resumeRun({ onProgress });
    await resumeRun({ onProgress });
    expect(steps).toEqual([2, 3, 4, 5]);
    await expect(resumeRun({ seed: 3 })).rejects.toMatchObject(
      errorContaining('RUN_MISMATCH', '--overwrite'),
    );
  });

  test.each([
    [/^checkpoint/, (text) => text.replace('"step":1', '"step":2'), 'CORRUPT_MODEL', 'corrupt'],
    [/^checkpoint/, (text) => text.slice(0, 40), 'CORRUPT_MODEL', 'corrupt'],
    [/^state/, (bytes) => bytes.slice(0, -4), 'CORRUPT_MODEL', 'corrupt'],
    [
      /^checkpoint/,
      (text) => text.replace('"formatVersion":1', '"formatVersion":2'),
      'UNSUPPORTED_FORMAT',
      'Upgrade',
    ],
  ])('with modification %# is rejected', async (namePattern, change, code, expectedText) => {
    editFile(
      directory,
      fs.readdirSync(directory).find((file) => namePattern.test(file)),
      change,
    );
    await expect(resumeRun()).rejects.toMatchObject(errorContaining(code, expectedText));
  });
});

test('two runs cannot write to one directory, even through a symbolic link', async () => {
  const out = createOutputPath();
  const link = createOutputPath();
  fs.symlinkSync(dirname(out), link);
  const runs = [out, join(link, 'model')].map((out) =>
    trainAndSave(train, { ...smallRun, out, resume: true }),
  );
  const failures = (await Promise.allSettled(runs)).flatMap(({ reason }) => reason ?? []);
  expect(failures).toMatchObject([errorContaining('OUTPUT_BUSY', 'another run')]);
  expect(listParentDirectory(out)).toEqual(['model']);
});

test('save rejects an output directory that a run has locked', async () => {
  await using rewriter = await train(smallRun);
  const out = createOutputPath();
  const checkpointDirectory = await CheckpointDirectory.acquire(`${out}.checkpoint`, out);
  await expect(rewriter.save(out)).rejects.toMatchObject(
    errorContaining('OUTPUT_BUSY', 'another run'),
  );
  await checkpointDirectory.close();
  await rewriter.save(out);
});

describe('a full disk', () => {
  // With SIGXFSZ ignored, a write past the file size limit fails as it does on a full disk.
  const IGNORE_SIGXFSZ = '--import=data:text/javascript,process.on("SIGXFSZ",()=>{})';
  const args = [
    'train',
    SAMPLE_PATH,
    '--base',
    base,
    '--threads',
    '1',
    '--max-steps',
    '2',
    '--overwrite',
  ];

  test('is detected before the first step', async () => {
    jest.spyOn(fs.promises, 'statfs').mockResolvedValue({ blocks: 1e6, bavail: 200, bsize: 4096 });
    const [out, onProgress] = [createOutputPath(), jest.fn()];
    await expect(trainAndSave(train, { ...smallRun, out, onProgress })).rejects.toMatchObject(
      errorContaining('FILE_UNWRITABLE', 'need 2 MB, and the disk has 0 MB free'),
    );
    expect(onProgress.mock.calls).toMatchObject([[{ type: 'start' }]]);
    expect(listParentDirectory(out)).toEqual([]);
  });

  test.each([
    ['checkpoint', EAGER_CLI],
    ['model', CLI],
  ])('during the %s write leaves the existing model intact', async (artifactName, cli) => {
    const out = await trainAndSave(train, smallRun);
    const expectedChecksums = getFileChecksums(out);
    const shellArguments = [
      '-c',
      'ulimit -f 40 && exec "$@"',
      'sh',
      process.execPath,
      IGNORE_SIGXFSZ,
      cli,
      ...args,
      '--out',
      out,
    ];
    const { status, stderr } = await startProcess(shellArguments, {}, 'sh').ended;
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(`the ${artifactName} cannot be .*free disk space`),
    ]);
    expect(getFileChecksums(out)).toEqual(expectedChecksums);
    expect(listParentDirectory(out)).toEqual(['model']);
  });
});

test('SIGINT saves a checkpoint and exits, even if npx forwards a second one', async () => {
  const out = createOutputPath();
  const child = startProcess([
    CLI,
    'pretrain',
    SAMPLE_PATH,
    '--size',
    'tiny',
    '--pieces',
    '900',
    '--threads',
    '1',
    '--out',
    out,
  ]);
  child.stderr.on('data', (text) => {
    if (!/^Training [\d,]+ parameters/m.test(text)) return;
    child.kill('SIGINT');
    setTimeout(() => child.kill('SIGINT'), 5);
  });
  const { status, stderr } = await child.ended;
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/Interrupted.*model\.checkpoint.*--resume\.\n$/),
  ]);
  await waitForCheckpoint(child, out);
  expect(listParentDirectory(out)).toEqual(['model.checkpoint']);
});

test.each([
  [2e6, 1000],
  [5e9, 200],
  [5e9, 20],
])(
  'checkpoints of %d bytes at %d MB/s are frequent, but take under 5%% of the time',
  async (byteCount, megabytesPerSecond) => {
    const saveDurationMs = byteCount / (megabytesPerSecond * 1000);
    let elapsedMs = 0;
    const saveTimes = [];
    const directory = {
      addTensorFile: async () => ({ savedAtMs: (elapsedMs += saveDurationMs) }),
      write: async () => saveTimes.push(elapsedMs),
    };
    const context = {
      processGroup: ProcessGroup.SINGLE_PROCESS,
      timeBudget: { getElapsedMs: () => elapsedMs },
      abortController: new RunAbortController(undefined),
    };
    const checkpoints = new CheckpointManager(context, { fingerprint: {}, directory });
    const entry = checkpoints.registerModel({ getByteSize: async () => byteCount });
    while (saveTimes.length < 3) {
      using _update = checkpoints.beginUpdate([entry]);
      elapsedMs += 1000;
      await checkpoints.commit(entry, {});
    }
    const intervalMs = saveTimes[2] - saveTimes[1];
    expect(saveDurationMs / intervalMs).toBeLessThan(0.05);
    expect(intervalMs).toBeLessThan(Math.max(11_000, 40 * saveDurationMs));
  },
);
