import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { getFixturePath } from '../checkpoint/directories';
import { runCli } from '../processes';
import { tempDirectory } from '../scratch-files';

const env = { ...process.env, BUNTAI_DATA: '', BUNTAI_PYTHON: join(tempDirectory, 'no-python') };
const SMALL_RUN_FLAGS = ['--rounds', '1', '--sentences', '4', '--pairs', '64', '--max-steps', '2'];

function runBench(...args: string[]) {
  return runCli(['bench', ...SMALL_RUN_FLAGS, '--transformers-js', tempDirectory, ...args], {
    env,
  });
}

function getComparisons(...args: string[]) {
  const { status, stdout, stderr } = runBench('--json', ...args);
  expect({ status, stderr }).toMatchObject({ status: 0 });
  const comparisons = JSON.parse(stdout).suites.flatMap((suite) => suite.comparisons);
  expect(comparisons.filter(({ buntai }) => !(buntai.median > 0))).toEqual([]);
  return comparisons;
}

const getMissingPeerNames = (comparisons) => [
  ...new Set(
    comparisons.flatMap(({ peers }) => peers.flatMap(({ name, missing }) => (missing ? name : []))),
  ),
];

test('a T5 is timed and scored in each mode, and uninstalled peers are reported as missing', () => {
  const modelFlags = ['--japanese-t5', getFixturePath('v1.1')];
  const comparisons = getComparisons(
    '--only',
    'japanese-t5',
    '--precisions',
    'int8,fp32',
    ...modelFlags,
  );
  expect(getMissingPeerNames(comparisons)).toEqual([
    'CTranslate2',
    'transformers',
    'transformers.js',
  ]);
  const findComparison = (name: string) =>
    comparisons.find((comparison) => comparison.name === name);
  expect(findComparison('4 in one call, int8')).toMatchObject({
    buntai: { bleu: expect.any(Number), bleuLoss: expect.any(Number) },
    peers: [{ missing: expect.stringContaining('no-python') }],
    share: { of: 'matrix rate' },
  });
  expect(findComparison('4 one at a time, fp32').share.of).toBe('bandwidth');
  expect(findComparison('4 concurrent calls, int8').peers[0].agreement.agrees).toBe(true);
  expect(findComparison('4 in one call, bf16')).toBeUndefined();
});

test('training and scoring are timed without their peers', () => {
  const only = 'train-yasuno,train-t5,train-default,race,metrics';
  const comparisons = getComparisons('--only', only, '--t5', getFixturePath('v1.1'));
  expect(getMissingPeerNames(comparisons)).toEqual(['PyTorch', 'transformers', 'sacreBLEU']);
});

test('the tables report what is missing, and --keep caches the trained model', () => {
  const cacheDirectory = join(tempDirectory, 'kept');
  const only = ['--only', 'default,japanese-t5', '--precisions', 'fp32'];
  const { status, stdout } = runBench(...only, '--keep', cacheDirectory);
  expect(status).toBe(0);
  expect(stdout).toMatch(/missing.*buntai pretrain/);
  expect(stdout).toMatch(/4 concurrent calls.*\n +one call with 4 .*4 of 4 outputs are the same/);
  expect(stdout).toContain('to its first line');
  expect(
    readdirSync(cacheDirectory).map((name) => existsSync(join(cacheDirectory, name, 'model.json'))),
  ).toEqual([true]);
});

test.each([
  ['--only', 'everything'],
  ['--only', 'none'],
  ['--precisions', 'fp16'],
])('%s %s is a usage error', (...args) => {
  expect(runBench(...args).status).toBe(2);
});
