import { diagnoseInstallation } from '../../lib/setup/doctor/diagnose';
import { BUILD_PREREQUISITES } from '../../lib/setup/doctor/prerequisites';
import { runSetup } from '../../lib/setup/setup';
import {
  buildLibTorchFiles,
  setupErrorContaining,
  useMockMachine,
  type MockMachine,
} from './mock-machine';

test('the real compiler finds the installed version', async () => {
  const { check } = BUILD_PREREQUISITES.find(({ name }) => name === 'SentencePiece');
  expect(await check()).toEqual({ status: 'ok', detail: expect.stringMatching(/\d+\.\d+\.\d+/) });
});

describe('on a mock machine', () => {
  let machine: MockMachine;
  useMockMachine((started) => {
    machine = started;
    process.env.LIBTORCH = machine.writeFiles(buildLibTorchFiles(), 'libtorch');
  });

  function installSentencePiece(version: string | undefined, isCompatible: boolean): void {
    machine.removeFiles('lib/pkgconfig');
    if (version)
      machine.writeFiles({
        'lib/x86_64-linux-gnu/pkgconfig/sentencepiece.pc': `Version: ${version}\n`,
      });
    if (!isCompatible) machine.writeFiles({ 'api-error': "error: no member named 'EncodeAsIds'" });
  }

  test.each(['0.1.96', '0.2.3', '0.10.0', undefined])('accepts version %s', async (version) => {
    installSentencePiece(version, true);
    await runSetup(machine.root);
    expect(machine.getCalls('cmake --build')).toHaveLength(1);
  });

  test.each([
    ['0.1.95', true, 'version 0.1.95 is too old'],
    ['0.3.0', false, "version 0.3.0 has an incompatible API: error: no member named 'EncodeAsIds'"],
    [undefined, false, 'an unknown version has an incompatible API'],
  ])('rejects version %s before compiling', async (version, isCompatible, detail) => {
    installSentencePiece(version, isCompatible);
    await expect(runSetup(machine.root)).rejects.toMatchObject(setupErrorContaining(detail));
    expect(machine.getCalls('cmake --build')).toEqual([]);
    expect((await diagnoseInstallation(machine.root)).parts).toContainEqual(
      expect.objectContaining({
        status: 'failing',
        detail: expect.stringContaining(detail),
        remedy: expect.stringContaining('0.1.96 to 0.2.3'),
      }),
    );
  });
});
