import { readdirSync } from 'node:fs';
import { findGpuIncompatibility } from '../../lib/setup/libtorch/cuda-compatibility';
import { selectCudaVariant } from '../../lib/setup/libtorch/cuda-build';
import { diagnoseInstallation } from '../../lib/setup/doctor/diagnose';
import { locateLibTorch } from '../../lib/setup/libtorch/locate';
import { runSetup } from '../../lib/setup/setup';
import {
  buildLibTorchFiles,
  setupErrorContaining,
  useMockMachine,
  type MockMachine,
} from './mock-machine';

let machine: MockMachine;
useMockMachine((started) => (machine = started));

const CU126 = ['12.6', [50, 60, 70, 75, 80, 86, 90]];
const CU130 = ['13.0', [75, 80, 86, 90, 100, 120]];

/** Writes a CUDA build into `site-packages`, with its options recorded as PyTorch's wheels do. */
function installCudaBuild([cudaVersion, architectures]): string {
  const flags = architectures.map((number) => `-gencode arch=compute_${number},code=sm_${number}`);
  const header = `  {"CUDA_FLAGS", R"PYT( -Xfatbin -compress-all ${flags.join(' ')})PYT"}, \\
  {"CUDA_VERSION", "${cudaVersion}"}, \\\n`;
  const files = { ...buildLibTorchFiles('2.13.0', true), 'include/caffe2/core/macros.h': header };
  return machine.writeFiles(files, 'site-packages/torch');
}

const installDriver = (...rows: string[]) =>
  machine.addProgram('nvidia-smi', rows.map((row) => `echo ${row}`).join('\n'));

// The expected values follow DEVICE_REQUIREMENT in torch/cuda/__init__.py and NVIDIA's rules for PTX.
test.each([
  ['sm_86', 8.9, true],
  ['sm_86', 8.0, false],
  ['sm_86', 9.0, false],
  ['sm_80', 8.7, false],
  ['sm_90', 10.0, false],
  ['sm_100', 10.3, true],
  ['sm_100a', 10.3, false],
  ['compute_90', 12.0, true],
  ['compute_90', 8.9, false],
])('%s code on compute capability %d runs: %s', (architecture, computeCapability, expected) => {
  const gpu = { name: 'GPU', computeCapability };
  expect(findGpuIncompatibility({ architectures: [architecture] }, gpu) === undefined).toBe(
    expected,
  );
});

describe('selecting a build to fetch', () => {
  test.each([
    [['570.124.06, 10.0, B200'], /cu130 needs driver 580.*cu126 has no kernels for B200/],
    [['575.57.08, 12.0, RTX 5090'], /cu130 needs driver 580.*cu126 has no kernels for RTX 5090/],
    [['580.65.06, 7.0, V100', '580.65.06, 10.0, B200'], /cu130 .*V100.*cu126 .*B200/],
    [['700.1, 13.0, X100'], /cu130 has no kernels for X100/],
  ])('rejects %j', async (rows, message) => {
    installDriver(...rows);
    await expect(selectCudaVariant()).rejects.toMatchObject({
      code: 'SETUP_FAILED',
      message: expect.stringMatching(message),
    });
  });

  test('selects cu130 above compute capability 9.0', async () => {
    installDriver('580.65.06, 12.0, RTX 5090');
    expect(await selectCudaVariant()).toBe('cu130');
  });
});

describe('an installed build', () => {
  test.each([
    [CU126, '580.65.06, 12.0, RTX 5090', 'no kernels for RTX 5090'],
    [CU130, '535.104.05, 8.0, A100', 'needs driver 580'],
  ])("Python's %j is skipped for %s", async (build, row, reason) => {
    machine.addProgram('python3', `echo '${installCudaBuild(build)}'`);
    expect(await locateLibTorch({ cuda: true })).toMatchObject({ hasCuda: true });
    installDriver(row);
    expect(await locateLibTorch({ cuda: true })).toBeUndefined();
    expect(machine.stderr).toContain(reason);
    expect(await locateLibTorch({ cuda: false })).toMatchObject({ hasCuda: true });
  });

  test('LIBTORCH is rejected before compiling unless it has kernels for a GPU', async () => {
    process.env.LIBTORCH = installCudaBuild(CU126);
    installDriver('580.65.06, 10.0, B200');
    await expect(runSetup(machine.root, { cuda: true })).rejects.toMatchObject(
      setupErrorContaining('no kernels for B200'),
    );
    expect(machine.getCalls('cmake')).toEqual([]);
    installDriver('580.65.06, 10.0, B200', '580.65.06, 9.0, H100');
    expect(await locateLibTorch({ cuda: true })).toMatchObject({ hasCuda: true });
  });

  test('setup fails if CUDA finds no GPU', async () => {
    process.env.LIBTORCH = installCudaBuild(CU130);
    process.env.CUDA_HOME = machine.writeFiles({ 'include/crt/host_defines.h': '' }, 'toolkit');
    installDriver('535.104.05, 8.0, A100');
    await expect(runSetup(machine.root, { cuda: true })).rejects.toMatchObject(
      setupErrorContaining('cannot use a GPU with driver 535.104.05'),
    );
    expect(machine.stderr).not.toContain('ready');
    process.env.FAKE_CUDA_DEVICES = '1';
    await runSetup(machine.root, { cuda: true });
    expect(machine.stderr).toContain('ready');
  });

  test.each([
    ['9.0, H100', 'ok'],
    ['10.0, B200', 'failing'],
  ])('the doctor reports %s under cu126 as %s', async (gpu, status) => {
    Object.assign(process.env, { LIBTORCH: installCudaBuild(CU126), FAKE_CUDA_DEVICES: '1' });
    installDriver(`580.65.06, ${gpu}`);
    await runSetup(machine.root);
    const { parts } = await diagnoseInstallation(machine.root);
    expect(parts.find(({ name }) => name === 'GPU')).toMatchObject({ status });
  });
});

describe('the crt/ headers', () => {
  const getCrtDirectory = () =>
    /-DBUNTAI_CUDA_CRT_DIR=(.*?include)/.exec(machine.getCalls(`cmake ${machine.root}`)[0])?.[1];

  beforeEach(() => {
    machine.addProgram(
      'python3',
      `until [ "$1" = --target ]; do shift; done; cp -R "$HOME/pip-files" "$2"`,
    );
    // This overrides any toolkit on the host that runs the tests.
    process.env.CUDA_HOME = machine.getPath('toolkit');
  });

  test.each([
    [CU130, 'nvidia-cuda-crt==13.0.*', 'nvidia/cu13/include'],
    [CU126, 'nvidia-cuda-nvcc-cu12==12.6.*', 'nvidia/cuda_nvcc/include'],
  ])('of %j come from %s, once', async (build, requirement, includeDirectory) => {
    process.env.LIBTORCH = installCudaBuild(build);
    machine.writeFiles({ [`${includeDirectory}/crt/host_defines.h`]: '' }, 'pip-files');
    await runSetup(machine.root, { cuda: true });
    await runSetup(machine.root, { cuda: true });
    await runSetup(machine.root);
    expect(machine.getCalls('python3').map((call) => call.split(' ').at(-1))).toEqual([
      requirement,
    ]);
    expect(machine.getCalls('cmake --build')).toHaveLength(1);
    const [entry] = readdirSync(machine.cacheDirectory);
    expect(getCrtDirectory()).toBe(`${machine.cacheDirectory}/${entry}/${includeDirectory}`);
  });

  test.each([
    'site-packages/nvidia/cu13/include',
    'site-packages/triton/backends/nvidia/include',
    'toolkit/include',
  ])('in %s need no download', async (includeDirectory) => {
    process.env.LIBTORCH = installCudaBuild(CU130);
    machine.writeFiles({ 'crt/host_defines.h': '' }, includeDirectory);
    await runSetup(machine.root, { cuda: true });
    expect(machine.getCalls('python3')).toEqual([]);
    expect(getCrtDirectory()).toBe(machine.getPath(includeDirectory));
  });

  test('fail setup before compiling if pip cannot fetch them', async () => {
    process.env.LIBTORCH = installCudaBuild(CU130);
    await expect(runSetup(machine.root, { cuda: true })).rejects.toMatchObject(
      setupErrorContaining('crt/host_defines.h could not be fetched'),
    );
    expect(machine.getCalls('cmake --build')).toEqual([]);
    expect(readdirSync(machine.cacheDirectory)).toEqual([]);
  });
});
