import { existsSync } from 'node:fs';
import { diagnoseInstallation } from '../../lib/setup/doctor/diagnose';
import { useMockMachine, type MockMachine } from './mock-machine';

const getAddonPath = (name: string) => `package/addons/${name}/build/Release/${name}.node`;

let machine: MockMachine;
useMockMachine((started) => {
  machine = started;
  machine.writeFiles({ [getAddonPath('text')]: 'valid', [getAddonPath('engine')]: 'valid' });
});

test.each<[string, string, boolean, () => unknown]>([
  ['engine addon', 'ok', true, () => {}],
  ['engine addon', 'absent', false, () => machine.removeFiles(getAddonPath('engine'))],
  ['text addon', 'failing', false, () => machine.writeFiles({ [getAddonPath('text')]: 'garbage' })],
  ['dictionary', 'failing', false, () => machine.writeFiles({ 'dictionary/sys.dic': 'garbage' })],
  ['dictionary', 'failing', false, () => machine.removeFiles('dictionary')],
  ['compiler', 'absent', true, () => machine.removeFiles('bin/c++', 'bin/g++')],
  ['compiler', 'failing', true, () => machine.addProgram('c++', 'exit 1')],
  ['CMake', 'absent', true, () => machine.removeFiles('bin/cmake')],
  ['MeCab', 'absent', true, () => machine.removeFiles('include/mecab.h')],
  [
    'SentencePiece',
    'failing',
    true,
    () => machine.writeFiles({ 'include/sentencepiece_processor.h': '' }),
  ],
  ['LibTorch', 'absent', true, () => {}],
  ['LibTorch', 'failing', true, () => (process.env.LIBTORCH = machine.home)],
  ['GPU', 'absent', true, () => {}],
  ['GPU', 'failing', true, () => machine.addProgram('nvidia-smi', 'echo 580.65.06, 9.0, H100')],
])('reports the %s as %s (ok overall: %s)', async (name, status, ok, arrange) => {
  arrange();
  const diagnosis = await diagnoseInstallation(machine.root);
  const hint = status === 'ok' ? {} : { remedy: expect.stringMatching(/\w/) };
  expect(diagnosis.parts.find((component) => component.name === name)).toMatchObject({
    status,
    ...hint,
  });
  expect(diagnosis.ok).toBe(ok);
});

test('the build tools are needed while the addons are not built, and nothing is changed', async () => {
  machine.removeFiles('package/addons', 'bin/cmake');
  const { parts } = await diagnoseInstallation(machine.root);
  const failedComponents = parts.filter(({ needed, status }) => needed && status !== 'ok');
  expect(failedComponents.map(({ name }) => name)).toEqual([
    'CMake',
    'LibTorch',
    'text addon',
    'engine addon',
  ]);
  expect([machine.getPath('package/addons'), machine.cacheDirectory].filter(existsSync)).toEqual(
    [],
  );
  expect(machine.requests).toEqual([]);
});
