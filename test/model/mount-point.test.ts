import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import fsExtensions from 'fs-native-extensions';
import { Rewriter, train } from '../../lib/index';
import { checkDestination } from '../../lib/model/directory';
import { createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import { FEW_PAIRS } from '../polite';
import { CLI, ROOT } from '../processes';
import { writeTempFile } from '../scratch-files';
import { getFileChecksums, createOutputPath, trainAndSave } from '../training/runs';

const getFixtureModel = (family) => join(__dirname, '../formats/fixtures', `model-1-${family}`);
const createError = (code) => Object.assign(new Error(code), { code });
const options = { base: getFixturePath('v1.1'), pairs: FEW_PAIRS, maxSteps: 2, threads: 1 };
afterEach(() => jest.restoreAllMocks());

const canMount = spawnSync('unshare', ['-rm', 'mount', '--bind', ROOT, ROOT]).status === 0;

(canMount ? describe : describe.skip)('a bind mount', () => {
  const pairsPath = writeTempFile(
    FEW_PAIRS.map(({ source, target }) => `${source}\t${target}\n`).join(''),
  );
  const trainArgs = [
    CLI,
    'train',
    pairsPath,
    '--base',
    options.base,
    '--max-steps=2',
    '--threads=1',
  ];

  /** Runs Node with `volume` mounted on a new directory, whose path `getArgs` receives. */
  function runWithMount(volume, getArgs, mountOptions = 'bind') {
    const mountPoint = join(createTemporaryDirectory(), '出力 先');
    fs.mkdirSync(mountPoint);
    const script = 'mount -o "$1" "$2" "$3" && shift 3 && exec "$@"';
    const command = [script, 'sh', mountOptions, volume, mountPoint, process.execPath];
    const result = spawnSync('unshare', ['-rm', 'sh', '-c', ...command, ...getArgs(mountPoint)], {
      cwd: ROOT,
      encoding: 'utf8',
    });
    expect(fs.readdirSync(dirname(mountPoint), { recursive: true })).toEqual(['出力 先']);
    return result;
  }

  test('stores the checkpoint, so that a run resumes under another mount', async () => {
    const volume = createTemporaryDirectory();
    const getScript = (out) => `const controller = new AbortController();
      const onProgress = ({ type }) => type === 'step' && controller.abort();
      require('buntai')
        .train({ ...${JSON.stringify({ ...options, out })}, onProgress, signal: controller.signal })
        .catch(({ code }) => console.log(code))`;
    expect(runWithMount(volume, (out) => ['-e', getScript(out)]).stdout).toBe('ABORTED\n');
    expect(fs.readdirSync(volume)).toEqual(['.buntai-checkpoint']);
    expect(runWithMount(volume, (out) => [...trainArgs, '--out', out, '--resume'])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('Resuming from a checkpoint'),
    });
    expect(getFileChecksums(volume)).toEqual(getFileChecksums(await trainAndSave(train, options)));
  });

  test('can be the output of an export', () => {
    const volume = createTemporaryDirectory();
    const getArgs = (out) => [CLI, 'export', getFixtureModel('t5'), '--out', out];
    expect(runWithMount(volume, getArgs)).toMatchObject({ status: 0, stderr: '' });
    expect(fs.readdirSync(volume).filter((name) => /^\.|^config/.test(name))).toEqual([
      'config.json',
    ]);
  });

  test('that is read-only is rejected before the first step', () => {
    const getArgs = (out) => [...trainArgs, '--out', out];
    expect(runWithMount(createTemporaryDirectory(), getArgs, 'bind,ro')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^buntai: .*cannot be saved to this directory \(EROFS.*\n$/m),
    });
  });
});

test.each(['EBUSY', 'EXDEV'])(
  'a model is saved where renaming to `out` fails with %s',
  async (code) => {
    const [out, expected] = [
      createOutputPath(),
      getFileChecksums(await trainAndSave(train, options)),
    ];
    fs.cpSync(getFixtureModel('default'), out, { recursive: true });
    const { rename } = fs.promises;
    jest.spyOn(fsExtensions, 'swap').mockRejectedValue(createError(code));
    jest
      .spyOn(fs.promises, 'rename')
      .mockImplementation((...paths) =>
        paths.includes(out) ? Promise.reject(createError(code)) : rename(...paths),
      );
    await trainAndSave(train, { ...options, out, overwrite: true });
    expect(getFileChecksums(out)).toEqual(expected);
    expect(fs.readdirSync(dirname(out))).toEqual(['model']);
  },
);

test('a save into a volume that fails at any rename leaves one complete model after recovery', async () => {
  await using rewriter = await Rewriter.load(getFixtureModel('t5'), { threads: 1 });
  const newModel = createOutputPath();
  await rewriter.save(newModel);
  const { rename } = fs.promises;
  const outcomes = [];
  for (let failingIndex = 0, hasFailed = true; hasFailed; failingIndex++) {
    const out = createOutputPath();
    fs.cpSync(getFixtureModel('default'), out, { recursive: true });
    fs.mkdirSync(join(out, 'lost+found'));
    let renameCount = 0;
    jest
      .spyOn(fs.promises, 'rename')
      .mockImplementation((...paths) =>
        renameCount++ === failingIndex ? Promise.reject(createError('EIO')) : rename(...paths),
      );
    hasFailed = await rewriter.save(out, { overwrite: true }).then(
      () => false,
      () => true,
    );
    jest.restoreAllMocks();
    await checkDestination({ directory: out, overwrite: true });
    fs.rmdirSync(join(out, 'lost+found'));
    outcomes.push(getFileChecksums(out));
  }
  // The commit, the change of phase and the 4 files are renamed. The last save does not fail.
  expect(outcomes).toEqual([
    getFileChecksums(getFixtureModel('default')),
    ...Array(6).fill(getFileChecksums(newModel)),
  ]);
});
