import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import which from 'which';
import { pretrain, readPairs, train } from '../../lib/index';
import {
  readLauncherRankInfo,
  getRankDeviceConfig,
  getRankInfo,
} from '../../lib/distributed/rank-info';
import {
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
  readJson,
} from '../checkpoint/directories';
import { FEW_PAIRS, SAMPLE_PATH } from '../polite';
import { CLI } from '../processes';
import { writeTempFile } from '../scratch-files';
import {
  waitForCheckpoint,
  getFileChecksums,
  getMaxWeightDifference,
  EAGER_CLI,
  formatFlags,
  launchRanks,
  createOutputPath,
  trainAndSave,
  startProcess,
} from './runs';

const base = getFixturePath('v1.1');
const deterministicOptions = { precision: 'fp32', dropout: 0, warmupSteps: 0, maxSteps: 6 };
const buildArguments = (name, options, data = SAMPLE_PATH) => [
  name,
  data,
  ...formatFlags({ base, ...deterministicOptions, threads: 1, ...options }),
];
let pairs;
beforeAll(async () => (pairs = await readPairs(SAMPLE_PATH)));

/** On Linux, asserts that the process has listening sockets, all bound to 127.0.0.1. */
function expectLoopback(pid: number): void {
  if (process.platform !== 'linux') return;
  const files = readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
  const addresses = ['/proc/net/tcp', '/proc/net/tcp6']
    .filter((table) => existsSync(table))
    .flatMap((table) => readFileSync(table, 'utf8').split('\n'))
    .map((row) => row.trim().split(/\s+/))
    .filter((row) => row[3] === '0A' && files.includes(`socket:[${row[9]}]`))
    .map((row) => row[1].split(':')[0]);
  expect([...new Set(addresses)]).toEqual(['0100007F']);
}

describe.each([
  ['train', train, 'batchSize', 5, () => ({ pairs })],
  ['pretrain', pretrain, 'batchTokens', 100, () => ({ files: SAMPLE_PATH })],
])(
  'two ranks of %s end with the weights of one process with the doubled batch',
  (name, trainFunction, batchOption, batchSize, getData) => {
    const runTraining = (options) =>
      trainAndSave(trainFunction, { base, ...deterministicOptions, ...getData(), ...options });
    let doubleBatchOut;
    beforeAll(async () => (doubleBatchOut = await runTraining({ [batchOption]: 2 * batchSize })));

    test('with `processes`', async () => {
      const events = [];
      const out = await runTraining({
        [batchOption]: batchSize,
        processes: 2,
        onProgress: (event) => events.push(event),
      });
      expect(events[0]).toMatchObject({ type: 'start', ranks: { size: 2, backend: 'gloo' } });
      expect(await getMaxWeightDifference(out, doubleBatchOut)).toBeLessThan(1e-4);
      expect(
        await getMaxWeightDifference(
          await runTraining({ [batchOption]: batchSize }),
          doubleBatchOut,
        ),
      ).toBeGreaterThan(1e-3);
      const [distributed, single] = [out, doubleBatchOut].map(
        (directory) => readJson(directory, 'model.json').training.history[0],
      );
      expect(distributed.trainLoss).toBeCloseTo(single.trainLoss, 4);
      expect(distributed.validLoss).toBeCloseTo(single.validLoss, 4);
    });

    const torchrun = which.sync('torchrun', { nothrow: true });
    (torchrun ? test : test.skip)('under torchrun, if it is installed', async () => {
      const out = createOutputPath();
      // The rendezvous uses a file store, because torchrun's TCP store listens on every interface.
      const launcherArgs = [
        '--nproc-per-node=2',
        '--rdzv-backend=c10d',
        '--rdzv-conf=store_type=file',
        `--rdzv-endpoint=${join(createTemporaryDirectory(), 'store')}`,
        '--local-addr=127.0.0.1',
        `--log-dir=${createTemporaryDirectory()}`,
        '--no-python',
      ];
      const args = [
        ...launcherArgs,
        process.execPath,
        CLI,
        ...buildArguments(name, { [batchOption]: batchSize, out }),
      ];
      const result = await startProcess(args, { TORCH_DISABLE_SHARE_RDZV_TCP_STORE: 1 }, torchrun)
        .ended;
      expect(result).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/^Saved .*\n(\n\d+ validation pairs.*\n(.+\n){4})?$/),
      });
      expect(await getMaxWeightDifference(out, doubleBatchOut)).toBeLessThan(1e-4);
    });
  },
);

test('three ranks train the default model on unpaired text, with fewer rows than ranks', async () => {
  const [sourceText, targetText] = [['猫がいる。', '犬が走る。'], ['鳥が飛びます。']];
  const options = {
    pairs: FEW_PAIRS,
    sourceText,
    targetText,
    techniques: ['denoising', 'cycle'],
    ...deterministicOptions,
    maxSteps: 2,
  };
  const [singleRankOut, threeRankOut] = [
    await trainAndSave(train, { ...options, batchSize: 3 }),
    await trainAndSave(train, { ...options, batchSize: 1, processes: 3 }),
  ];
  const readLosses = (out) =>
    readJson(out, 'reverse-model.json').training.history.flatMap(({ trainLoss, validLoss }) => [
      trainLoss,
      validLoss,
    ]);
  expect(readLosses(threeRankOut)).toEqual(
    readLosses(singleRankOut).map((loss) => expect.closeTo(loss, 3)),
  );
});

describe('when a rank is killed', () => {
  const options = { batchSize: 2, dropout: 0.1, maxSteps: 60 };
  let expectedChecksums;
  beforeAll(
    async () =>
      (expectedChecksums = getFileChecksums(
        await trainAndSave(train, {
          base,
          pairs,
          ...deterministicOptions,
          ...options,
          processes: 2,
        }),
      )),
  );

  test('the parent process reports it and exits, and --resume equals an uninterrupted run', async () => {
    const out = createOutputPath();
    const args = buildArguments('train', { ...options, processes: 2, out });
    const parent = startProcess([EAGER_CLI, ...args]);
    await waitForCheckpoint(parent, out);
    const workerPid = Number(execFileSync('pgrep', ['-P', String(parent.pid)]));
    [parent.pid, workerPid].forEach(expectLoopback);
    process.kill(workerPid, 'SIGKILL');
    expect(await parent.ended).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/buntai: Rank 1 of 2 was killed by SIGKILL.*--resume.*\n$/),
    });
    expect(await startProcess([CLI, ...args, '--resume']).ended).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('Resuming from a checkpoint'),
    });
    expect(getFileChecksums(out)).toEqual(expectedChecksums);
  });

  test('the other rank of a launcher reports it and exits, and --resume equals an uninterrupted run', async () => {
    const out = createOutputPath();
    const args = [...buildArguments('train', { ...options, out }), '--resume'];
    const [rankZero, rankOne] = await launchRanks([
      [EAGER_CLI, ...args],
      [CLI, ...args],
    ]);
    await waitForCheckpoint(rankZero, out);
    [rankZero.pid, rankOne.pid].forEach(expectLoopback);
    rankZero.kill('SIGKILL');
    expect(await rankOne.ended).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^buntai: Rank 0 of 2 has stopped.*\n$/),
    });
    const resumedRanks = await launchRanks([
      [CLI, ...args],
      [CLI, ...args],
    ]);
    expect(await Promise.all(resumedRanks.map(({ ended }) => ended))).toMatchObject([
      { status: 0 },
      { status: 0, stdout: '', stderr: '' },
    ]);
    expect(getFileChecksums(out)).toEqual(expectedChecksums);
    // The run has finished, and `out` does not exist on the host of rank 1.
    const otherHostArgs = args.map((arg) => (arg === out ? createOutputPath() : arg));
    const finishedRanks = await launchRanks([
      [CLI, ...args],
      [CLI, ...otherHostArgs],
    ]);
    expect(await Promise.all(finishedRanks.map(({ ended }) => ended))).toMatchObject([
      { status: 0 },
      { status: 0, stderr: '' },
    ]);
  });

  test('its workers exit too', async () => {
    const [out, temporaryDirectory] = [createOutputPath(), createTemporaryDirectory()];
    const parent = startProcess(
      [EAGER_CLI, ...buildArguments('train', { ...options, maxSteps: 1e6, processes: 2, out })],
      { TMPDIR: temporaryDirectory },
    );
    await waitForCheckpoint(parent, out);
    parent.kill('SIGKILL');
    // The worker inherits the parent's stderr, so `ended` also waits for the worker's exit.
    await parent.ended;
    expect(readdirSync(temporaryDirectory)).toEqual([]);
  });
});

test.each([
  [{ seed: 1 }, SAMPLE_PATH, '`seed` is 0 in rank 0 and 1 in rank 1'],
  [
    {},
    writeTempFile(readFileSync(SAMPLE_PATH, 'utf8').replace('。', '！'), 'other.tsv'),
    'the checksum of the training pairs',
  ],
])(
  'ranks that differ (%#) both stop before the first step',
  async (changes, data, expectedText) => {
    const out = createOutputPath();
    const ranks = await launchRanks([
      [CLI, ...buildArguments('train', { out })],
      [CLI, ...buildArguments('train', { out, ...changes }, data)],
    ]);
    for (const { ended } of ranks)
      expect(await ended).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(`^buntai: The ranks do not agree: ${expectedText}`),
      });
  },
);

test('ranks agree if one sets an option to its default', async () => {
  const args = [CLI, ...buildArguments('train', { out: createOutputPath(), maxSteps: 1 })];
  const ranks = await launchRanks([args, [...args, '--batch-size', '16']]);
  expect(await Promise.all(ranks.map(({ ended }) => ended))).toMatchObject([
    { status: 0 },
    { status: 0 },
  ]);
});

test.each([0, 1])(
  'rank %d reports the rendezvous address while it waits for a rank that was not started',
  async (rank) => {
    const fastClock =
      '--import=data:text/javascript,const now=performance.now.bind(performance);performance.now=()=>100*now()';
    const args = [fastClock, CLI, ...buildArguments('train', { out: createOutputPath() })];
    const [child] = await launchRanks([args], () => ({ WORLD_SIZE: 2, RANK: rank }));
    for await (const line of createInterface(child.stderr)) if (line.includes('has waited')) break;
    child.kill('SIGKILL');
    expect((await child.ended).stderr).toMatch(
      new RegExp(
        `^Rank ${rank} of 2 has waited \\d+ s for the other ranks at 127.0.0.1:\\d+\\.`,
        'm',
      ),
    );
  },
);

describe("a launcher's variables", () => {
  const env = {
    RANK: '5',
    WORLD_SIZE: '8',
    LOCAL_RANK: '1',
    LOCAL_WORLD_SIZE: '4',
    MASTER_ADDR: 'first.invalid',
    MASTER_PORT: '29500',
  };

  test('assign each rank its GPU, and the store server to rank 0 unless the launcher runs one', () => {
    const rankInfo = readLauncherRankInfo(env);
    expect(rankInfo.rendezvous).toMatchObject({
      host: 'first.invalid',
      port: 29500,
      isSingleHost: false,
      isStoreServer: false,
    });
    expect(getRankDeviceConfig(rankInfo, { device: 'cuda', threads: 3 }, true)).toEqual({
      device: 'cuda:1',
      threads: 3,
    });
    const isStoreServer = (overrides) =>
      readLauncherRankInfo({ ...env, RANK: '0', ...overrides }).rendezvous.isStoreServer;
    expect([isStoreServer({}), isStoreServer({ TORCHELASTIC_USE_AGENT_STORE: 'True' })]).toEqual([
      true,
      false,
    ]);
    expect(readLauncherRankInfo({ ...env, WORLD_SIZE: '1' })).toBeUndefined();
  });

  test.each([
    ['RANK', '8'],
    ['MASTER_PORT', '70000'],
    ['MASTER_ADDR', undefined],
    ['WORLD_SIZE', 'two'],
  ])('are rejected with %s=%s', (name, value) => {
    expect(() => readLauncherRankInfo({ ...env, [name]: value })).toThrow(
      expect.objectContaining(errorContaining('INVALID_OPTION', `but ${name} `)),
    );
  });
});

test('several processes cannot share one GPU', () => {
  expect(() => getRankInfo('train', 2, 'cuda:0')).toThrow('CUDA_VISIBLE_DEVICES');
});
