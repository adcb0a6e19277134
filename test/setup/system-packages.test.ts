import { ensureSystemPackages } from '../../lib/setup/build/system-packages';
import { setupErrorContaining, useMockMachine, type MockMachine } from './mock-machine';

let machine: MockMachine;
useMockMachine((started) => (machine = started));

const INSTALL_MECAB = '[ "$1" = install ] && echo valid > "$HOME/include/mecab.h"';

function mockUserId(userId: number): void {
  jest.spyOn(process, 'getuid').mockReturnValue(userId);
}

beforeEach(() => {
  mockUserId(0);
  machine.removeFiles('include/mecab.h');
  // Its update fails, as it does when any one source is unreachable.
  machine.addProgram('apt-get', `[ "$DEBIAN_FRONTEND" = noninteractive ] && ${INSTALL_MECAB}`);
});

test('updates, installs only what is missing, and does so once', async () => {
  await ensureSystemPackages(true);
  await ensureSystemPackages(true);
  const calls = machine.getCalls('apt-get');
  expect(calls).toEqual([
    'apt-get update',
    expect.stringMatching(/^apt-get install -y --no-install-recommends -o \S+ libmecab-dev$/),
  ]);
  for (const call of calls) expect(machine.stderr).toContain(call);
});

test('lists the libraries as missing when there is no compiler to locate them', async () => {
  machine.removeFiles('bin/c++', 'bin/g++', 'bin/cmake', 'bin/ninja');
  await expect(ensureSystemPackages(false)).rejects.toMatchObject(
    setupErrorContaining('g++ ninja-build cmake libmecab-dev libsentencepiece-dev`'),
  );
  expect(machine.getCalls('apt-get')).toEqual([]);
});

test('uses sudo for a non-root user', async () => {
  mockUserId(1000);
  machine.addProgram('sudo', '"$@"');
  await ensureSystemPackages(true);
  expect(machine.getCalls('sudo')).toHaveLength(2);
});

test('reports the command to run as root when there is no sudo', async () => {
  mockUserId(1000);
  await expect(ensureSystemPackages(true)).rejects.toMatchObject(
    setupErrorContaining('libmecab-dev` as root'),
  );
  expect(machine.getCalls('apt-get')).toEqual([]);
});

test('uses Homebrew where there is no apt', async () => {
  machine.removeFiles('bin/apt-get');
  machine.addProgram('brew', INSTALL_MECAB);
  await ensureSystemPackages(true);
  expect(machine.getCalls('brew')).toEqual(['brew install mecab']);
});

test('lists the packages if there is no package manager', async () => {
  machine.removeFiles('bin/apt-get');
  await expect(ensureSystemPackages(true)).rejects.toMatchObject(
    setupErrorContaining('libmecab-dev'),
  );
});

test.each([
  ['exit 100', 'status 100'],
  ['exit 0', 'did not provide'],
])('reports an installer that only runs `%s`', async (script, expectedMessage) => {
  machine.addProgram('apt-get', script);
  await expect(ensureSystemPackages(true)).rejects.toMatchObject(
    setupErrorContaining(expectedMessage),
  );
});

test('installs nothing if a prerequisite is installed but failing', async () => {
  machine.addProgram('cmake', 'echo cmake version 3.9.6');
  await expect(ensureSystemPackages(true)).rejects.toMatchObject(setupErrorContaining('3.18'));
  expect(machine.getCalls('apt-get')).toEqual([]);
});
