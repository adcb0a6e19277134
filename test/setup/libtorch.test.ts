import { createHash } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { CPU_WHEELS } from '../../lib/setup/libtorch/cpu-build';
import { fetchLibTorch, locateLibTorch } from '../../lib/setup/libtorch/locate';
import {
  buildLibTorchFiles,
  setupErrorContaining,
  useMockMachine,
  type MockMachine,
} from './mock-machine';

let machine: MockMachine;
useMockMachine((started) => (machine = started));

const pinnedWheel = CPU_WHEELS[`${process.platform}-${process.arch}`]!;
const WHEEL_NAME = `torch-${pinnedWheel.version}-cp311-cp311-${pinnedWheel.platform}.whl`;

function createWheel(extraFiles: Record<string, string> = {}): Uint8Array {
  const torch = Object.entries(buildLibTorchFiles()).map(([name, text]) => [`torch/${name}`, text]);
  const files = [...torch, ...Object.entries(extraFiles)];
  return zipSync(Object.fromEntries(files.map(([name, text]) => [name, strToU8(text!)])));
}

function serveWheel(wheel: Uint8Array): void {
  jest.replaceProperty(pinnedWheel, 'sha256', createHash('sha256').update(wheel).digest('hex'));
  machine.downloadHandler = (_, response) => response.end(wheel);
}

/** Adds a mock Python whose torch is in `torchDirectory`, and whose pip copies `pip-files`. */
function installPython(torchDirectory = ''): void {
  machine.addProgram(
    'python3',
    `[ "$1" = -c ] && { echo '${torchDirectory}'; exit; }
     until [ "$1" = --dest ] || [ "$1" = --target ]; do shift; done
     cp -R "$HOME/pip-files/." "$2"`,
  );
}

function listFiles(directory: string): string[] {
  const names = readdirSync(directory, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => statSync(join(directory, name)).isFile()).sort();
}

describe('locating LibTorch', () => {
  const locateBuild = (cuda = false) => locateLibTorch({ cuda });

  test('prefers LIBTORCH, then Python, then the cache', async () => {
    expect(await locateBuild()).toBeUndefined();
    serveWheel(createWheel());
    expect(await fetchLibTorch(false)).toEqual(await locateBuild());
    installPython(machine.writeFiles(buildLibTorchFiles('2.11.0'), 'python'));
    expect(await locateBuild()).toMatchObject({ version: '2.11.0' });
    process.env.LIBTORCH = machine.writeFiles(buildLibTorchFiles('2.16.0'), 'explicit');
    expect(await locateBuild()).toMatchObject({ version: '2.16.0' });
  });

  test.each([
    ['does not exist', {}],
    ['has no include/', { 'lib/libtorch_cpu.so': '' }],
    ['has no lib/', { 'include/torch/headeronly/version.h': '#define TORCH_VERSION "2.13.0"' }],
    ['contains LibTorch 2.9.1', buildLibTorchFiles('2.9.1')],
    ['contains LibTorch 2.17.0', buildLibTorchFiles('2.17.0')],
  ])('a LIBTORCH that %s is an error, though Python has torch', async (expectedMessage, files) => {
    installPython(machine.writeFiles(buildLibTorchFiles(), 'python'));
    const path = (process.env.LIBTORCH = machine.writeFiles(files, 'explicit'));
    await expect(locateBuild()).rejects.toMatchObject({
      ...setupErrorContaining(expectedMessage),
      path,
    });
  });

  test("skips Python's torch if it is too old, and logs its version", async () => {
    installPython(machine.writeFiles(buildLibTorchFiles('2.2.0'), 'python'));
    expect(await locateBuild()).toBeUndefined();
    expect(machine.stderr).toContain('2.2.0');
  });

  test('--cuda accepts no CPU build', async () => {
    installPython(machine.writeFiles(buildLibTorchFiles(), 'python'));
    expect(await locateBuild(true)).toBeUndefined();
    process.env.LIBTORCH = machine.getPath('python');
    await expect(locateBuild(true)).rejects.toMatchObject(setupErrorContaining('no CUDA build'));
  });
});

describe('fetching the CPU build', () => {
  test('extracts only the C++ files, without Python, even if a GPU is present', async () => {
    machine.addProgram('nvidia-smi', 'echo 580.65.06, 9.0, H100');
    const pythonFiles = { 'torch/__init__.py': '', 'torch/lib/libtorch_python.so': '' };
    serveWheel(createWheel({ ...pythonFiles, 'torch.libs/libopenblas.so': 'blas' }));
    const { directory } = await fetchLibTorch(false);
    expect(machine.requests).toEqual([
      expect.stringMatching(/^\/whl\/cpu\/torch-2\.13\.0[^+]+whl$/),
    ]);
    expect(listFiles(dirname(directory))).toEqual([
      'torch.libs/libopenblas.so',
      'torch/include/torch/headeronly/version.h',
      'torch/lib/libtorch_cpu.so',
    ]);
  });

  test('concurrent calls download once', async () => {
    serveWheel(createWheel());
    const [first, second] = await Promise.all([fetchLibTorch(false), fetchLibTorch(false)]);
    expect(first).toEqual(second);
    expect(machine.requests).toHaveLength(1);
  });

  test('ignores and deletes the staging directory of an interrupted run', async () => {
    const entry = `cache/buntai/libtorch-2.13.0-cpu-${process.platform}-${process.arch}`;
    const stagingDirectory = machine.writeFiles(buildLibTorchFiles(), `${entry}.partial/torch`);
    expect(await locateLibTorch({ cuda: false })).toBeUndefined();
    serveWheel(createWheel());
    await fetchLibTorch(false);
    expect(existsSync(stagingDirectory)).toBe(false);
  });

  test('rejects a file with another checksum', async () => {
    machine.downloadHandler = (_, response) => response.end(createWheel());
    await expect(fetchLibTorch(false)).rejects.toMatchObject(
      setupErrorContaining(pinnedWheel.sha256),
    );
    expect(readdirSync(machine.cacheDirectory)).toEqual([]);
  });

  test.each([
    ['is not a zip archive', () => strToU8('<html>Sign in</html>')],
    ['contains a path traversal', () => createWheel({ 'torch/lib/../../../escaped': 'text' })],
  ])('caches nothing from a wheel that %s', async (_, createBytes) => {
    serveWheel(createBytes());
    await expect(fetchLibTorch(false)).rejects.toMatchObject(setupErrorContaining('unpacked'));
    expect(readdirSync(machine.cacheDirectory)).toEqual([]);
  });

  test.each<[string, MockMachine['downloadHandler']]>([
    ['closes the connection', (request) => request.socket.destroy()],
    ['returns status 403', (_, response) => response.writeHead(403).end()],
    [
      'truncates the response',
      (request, response) =>
        response.writeHead(200, { 'content-length': 99 }).write('PK', () => request.socket.end()),
    ],
  ])('downloads exactly the CPU wheel with pip when the server %s', async (_, handler) => {
    const wheel = createWheel();
    serveWheel(wheel);
    machine.downloadHandler = handler;
    machine.writeFiles({ [WHEEL_NAME]: wheel }, 'pip-files');
    installPython();
    expect(await fetchLibTorch(false)).toMatchObject({ version: '2.13.0', hasCuda: false });
    const [call] = machine.getCalls('python3 -m pip download --only-binary :all: --no-deps');
    expect(call).toContain(`--python-version 311 --platform ${pinnedWheel.platform}`);
    expect(call!.split(' ').at(-1)).toBe(
      `torch==2.13.0${process.platform === 'linux' ? '+cpu' : ''}`,
    );
  });

  test('rejects the file from pip if it has another checksum', async () => {
    machine.writeFiles({ [WHEEL_NAME]: createWheel() }, 'pip-files');
    installPython();
    await expect(fetchLibTorch(false)).rejects.toMatchObject(
      setupErrorContaining(pinnedWheel.sha256),
    );
  });

  test('suggests LIBTORCH when the server and pip are both unavailable', async () => {
    await expect(fetchLibTorch(false)).rejects.toMatchObject(setupErrorContaining('LIBTORCH'));
    expect(readdirSync(machine.cacheDirectory)).toEqual([]);
  });
});

describe('fetching a CUDA build', () => {
  beforeEach(() => {
    machine.writeFiles(buildLibTorchFiles('2.13.0', true), 'pip-files/torch');
    machine.writeFiles(
      { 'nvidia/libcudart.so': '', 'sympy/a.py': '', 'torch/a.py': '' },
      'pip-files',
    );
    installPython(machine.writeFiles(buildLibTorchFiles(), 'python'));
  });

  test.each([
    ['580.65.06, 9.0, H100', 'cu130'],
    ['580.65.06, 7.0, V100', 'cu126'],
    ['535.104.05, 8.0, A100', 'cu126'],
    [undefined, 'cu130'],
  ])('the driver %s selects %s', async (gpu, variant) => {
    if (gpu) machine.addProgram('nvidia-smi', `echo ${gpu}`);
    const { directory } = await fetchLibTorch(true);
    expect(machine.getCalls('python3 -m pip install')[0]).toContain(`torch==2.13.0+${variant}`);
    expect(readdirSync(dirname(directory))).toEqual(['nvidia', 'torch']);
  });

  test.each([
    ['echo 510.47.03, 7.5, T4', '510.47.03'],
    ['echo Driver/library version mismatch; exit 18', 'version mismatch'],
  ])('fetches nothing if nvidia-smi runs `%s`', async (script, expectedMessage) => {
    machine.addProgram('nvidia-smi', script);
    await expect(fetchLibTorch(true)).rejects.toMatchObject(setupErrorContaining(expectedMessage));
    expect(machine.getCalls('python3')).toEqual([]);
  });

  test('a later setup without --cuda keeps the CUDA build', async () => {
    const previous = await fetchLibTorch(true);
    expect(await locateLibTorch({ cuda: false, previous })).toEqual(previous);
  });
});
