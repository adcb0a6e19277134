import fs from 'node:fs';
import { join } from 'node:path';
import { buildSafetensorsHeader } from '../../lib/huggingface/checkpoint/safetensors';
import { countElements } from '../../lib/huggingface/checkpoint/tensor-layout';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import {
  getEmbeddingMapping,
  getStackMappings,
} from '../../lib/huggingface/checkpoint/tensor-names';
import { findDictionary } from '../../lib/native/dictionary';
import { copyFixture, createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import { runNode } from '../processes';
import { createOutputPath } from '../training/runs';

const TARGET = '今日は雨です。';
const [LOAD_COUNT, REWRITE_COUNT] = process.env.BUNTAI_SOAK ? [200, 100_000] : [40, 4000];

const runScenario = (...args) =>
  runNode(['--expose-gc', join(__dirname, 'scenarios.js'), ...args.map(String)]);

function getScenarioResult(...args) {
  const { status, stdout, stderr } = runScenario(...args);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return JSON.parse(stdout);
}

test('workers can be terminated while they load, rewrite or train, and release their output directory', () => {
  expect(getScenarioResult('terminate', createOutputPath())).toBe(TARGET);
});

test.each(['train', 'pretrain'])('a worker that is terminated in %s leaves no zombie', (call) => {
  expect(getScenarioResult('terminateWithChild', call, createOutputPath())).toBe('');
});

test.each([
  ['exit', 'loading'],
  ['exit', 'rewrite'],
  ['exitWithRunningWorker', createOutputPath()],
])('process.exit() ends the process with its status: %#', (...args) => {
  expect(runScenario(...args)).toEqual({ status: 7, stdout: '', stderr: '' });
});

test('onProgress may await its own call, and its rejection is then a warning', () => {
  expect(getScenarioResult('rejectAfterCall')).toEqual([TARGET, 'onProgress threw: late']);
});

test.each([
  ['repeatLoad', LOAD_COUNT],
  ['repeatRewrite', REWRITE_COUNT],
])('RSS is bounded over %s (%d iterations)', (...args) => {
  // V8's young generation alone may grow by 32 MiB.
  expect(getScenarioResult(...args)).toBeLessThan(40);
});

// Only Linux can limit the memory of a running process (prlimit).
(process.platform === 'linux' ? test : test.skip)(
  'an out-of-memory failure does not affect a loaded model',
  async () => {
    const directory = copyFixture('v1.0', { d_ff: 131_072, d_model: 64 });
    const { architecture: baseArchitecture } = await readCheckpoint(getFixturePath('v1.0'));
    const architecture = { ...baseArchitecture, feedForwardSize: 131_072, hiddenSize: 64 };
    const mappings = [getEmbeddingMapping(architecture), ...getStackMappings(architecture)];
    const header = buildSafetensorsHeader(
      mappings.map(({ transformersName, shape }) => ({ name: transformersName, shape })),
    );
    const path = join(directory, 'model.safetensors');
    fs.writeFileSync(path, header);
    fs.truncateSync(
      path,
      mappings.reduce((sum, { shape }) => sum + 4 * countElements(shape), header.length),
    );
    expect(getScenarioResult('exceedMemoryLimit', directory)).toEqual([
      ...Array(3).fill('OUT_OF_MEMORY'),
      TARGET,
    ]);
  },
);

test('a missing, corrupt or EUC-JP dictionary is rejected, and a valid one then works', () => {
  const validDirectory = findDictionary();
  /**
   * Creates a copy of the dictionary in which the file `name` is transformed, or else is absent.
   */
  const createModifiedDictionary = (name, transform) => {
    const directory = createTemporaryDirectory();
    for (const fileName of fs.readdirSync(validDirectory))
      if (fileName !== name)
        fs.symlinkSync(join(validDirectory, fileName), join(directory, fileName));
    if (transform)
      fs.writeFileSync(
        join(directory, name),
        transform(fs.readFileSync(join(validDirectory, name))),
      );
    return directory;
  };
  const createCorruptionCase = (name, byte, relativeOffset) => [
    createModifiedDictionary(name, (bytes) => {
      const start = Math.floor(bytes.length * relativeOffset);
      return bytes.fill(byte, start, start + Math.ceil(bytes.length / 100));
    }),
    `${name} is missing or corrupt`,
  ];
  const cases = [
    [join(createTemporaryDirectory(), 'absent'), 'missing'],
    [createModifiedDictionary('sys.dic'), 'sys.dic is missing'],
    [createModifiedDictionary('dicrc'), 'MeCab cannot load the dictionary'],
    [createModifiedDictionary('matrix.bin', (bytes) => bytes.subarray(0, 1000)), 'matrix.bin'],
    // These offsets are in the trie, the entries and the features.
    ...[0.1, 0.3, 0.9].map((relativeOffset) =>
      createCorruptionCase('sys.dic', 0x7f, relativeOffset),
    ),
    createCorruptionCase('sys.dic', 0, 0.1),
    createCorruptionCase('unk.dic', 0x7f, 0.1),
    createCorruptionCase('char.bin', 0xff, 0.5),
    [createModifiedDictionary('sys.dic', (bytes) => bytes.fill('EUC-JP\0', 40, 47)), 'EUC-JP'],
  ];
  expect(getScenarioResult('openDictionaries', ...cases.map(([directory]) => directory))).toEqual([
    ...cases.map(([, expectedMessage]) =>
      expect.stringMatching(`^DICTIONARY_UNUSABLE .*${expectedMessage}`),
    ),
    TARGET,
  ]);
});
