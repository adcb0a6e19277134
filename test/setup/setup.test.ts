import { existsSync, readFileSync } from 'node:fs';
import { runSetup } from '../../lib/setup/setup';
import {
  buildLibTorchFiles,
  setupErrorContaining,
  useMockMachine,
  type MockMachine,
} from './mock-machine';

let machine: MockMachine;
useMockMachine((started) => {
  machine = started;
  process.env.LIBTORCH = machine.writeFiles(buildLibTorchFiles(), 'libtorch');
});

const ENGINE_PATH = 'package/addons/engine/build/Release/engine.node';
const OBJECT_PATH = 'package/addons/cmake/a.o';
const STAMP_PATH = 'package/addons/stamp.json';

const countBuilds = () => machine.getCalls('cmake --build').length;

test('applies the environment variables, and a second run spawns no build tool', async () => {
  Object.assign(process.env, { BUNTAI_WERROR: '1', CMAKE_BUILD_PARALLEL_LEVEL: '3' });
  await runSetup(machine.root);
  const [configureCall] = machine.getCalls(`cmake ${machine.root}`);
  expect(configureCall).toContain(`-DBUNTAI_TORCH_DIR=${process.env.LIBTORCH} -DBUNTAI_WERROR=ON`);
  expect(machine.getCalls('cmake --build')).toEqual([expect.stringContaining('--parallel 3')]);
  machine.clearCalls();
  await runSetup(machine.root);
  expect(machine.getCalls()).toEqual([]);
});

test.each<[string, boolean, () => unknown]>([
  ['a source changes', true, () => machine.writeFiles({ 'package/native/core/a.cc': 'int a;' })],
  ['CMakeLists.txt changes', true, () => machine.writeFiles({ 'package/CMakeLists.txt': '#' })],
  ['an addon is deleted', true, () => machine.removeFiles(ENGINE_PATH)],
  ['an addon is corrupt', true, () => machine.writeFiles({ [ENGINE_PATH]: 'val' })],
  [
    'LibTorch is upgraded in place',
    false,
    () => machine.writeFiles(buildLibTorchFiles('2.14.1'), 'libtorch'),
  ],
  ['a flag changes', false, () => (process.env.CXXFLAGS = '-g')],
  ['the stamp is unreadable', false, () => machine.writeFiles({ [STAMP_PATH]: '{' })],
  [
    'the last run was killed',
    false,
    () => {
      const stamp = readFileSync(machine.getPath(STAMP_PATH), 'utf8');
      machine.writeFiles({ [STAMP_PATH]: stamp.replace('"built"', '"building"') });
      machine.writeFiles({ 'package/addons/setup.lock': '' });
    },
  ],
])('rebuilds when %s (objects kept: %s)', async (_, keepsObjects, applyChange) => {
  await runSetup(machine.root);
  machine.writeFiles({ [OBJECT_PATH]: '' });
  applyChange();
  await runSetup(machine.root);
  expect(countBuilds()).toBe(2);
  expect(existsSync(machine.getPath(OBJECT_PATH))).toBe(keepsObjects);
});

test('concurrent calls build once', async () => {
  await Promise.all([runSetup(machine.root), runSetup(machine.root)]);
  expect(countBuilds()).toBe(1);
});

test.each([
  ['did not compile', { 'compile-error': '' }],
  ['invalid ELF header', { 'linker-output': 'garbage' }],
])('a build that fails (%s) fails again in the next run', async (expectedMessage, files) => {
  machine.writeFiles(files);
  await expect(runSetup(machine.root)).rejects.toMatchObject(setupErrorContaining(expectedMessage));
  await expect(runSetup(machine.root)).rejects.toMatchObject(setupErrorContaining(expectedMessage));
});

test('a dictionary that crashes MeCab is reported with its path, and causes no rebuild', async () => {
  await runSetup(machine.root);
  machine.writeFiles({ 'dictionary/sys.dic': 'garbage' });
  await expect(runSetup(machine.root)).rejects.toMatchObject({
    code: 'DICTIONARY_UNUSABLE',
    message: expect.stringContaining(machine.getPath('dictionary')),
  });
  expect(countBuilds()).toBe(1);
});
