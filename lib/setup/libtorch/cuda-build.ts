import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { BuntaiError } from '../../core/errors';
import { findCudaIncompatibility } from './cuda-compatibility';
import { getWheelIndexUrl } from './wheel-download';
import { PINNED_VERSION } from './libtorch';
import { queryNvidiaDriver } from './nvidia-driver';
import { runPip } from '../python';

const listArchitectures = (x64: number[], arm64: number[]): string[] =>
  (process.arch === 'arm64' ? arm64 : x64).map((number) => `sm_${number}`);

/**
 * The pinned version's stable CUDA builds, newest first. The architectures are those of
 * `PYTORCH_RELEASES_CODE_CC` in its torch/cuda/__init__.py.
 */
const CUDA_BUILDS = [
  {
    variant: 'cu130',
    cudaVersion: '13.0',
    architectures: listArchitectures([75, 80, 86, 90, 100, 120], [80, 90, 100, 110, 120]),
  },
  {
    variant: 'cu126',
    cudaVersion: '12.6',
    architectures: listArchitectures([50, 60, 70, 75, 80, 86, 90], [80, 90]),
  },
] as const;

/**
 * Selects the newest CUDA build that the driver and all GPUs support, or the newest build if no
 * driver is installed.
 * @throws {@link BuntaiError} `SETUP_FAILED` if `nvidia-smi` fails or no build is compatible.
 */
export async function selectCudaVariant(): Promise<string> {
  const driver = await queryNvidiaDriver();
  if (!driver) return CUDA_BUILDS[0].variant;
  const cpuHint = 'or run `buntai setup` without --cuda.';
  if ('errorMessage' in driver) {
    throw new BuntaiError(
      'SETUP_FAILED',
      `${driver.errorMessage}. Repair the NVIDIA driver, ${cpuHint}`,
    );
  }
  const compatibleBuild = CUDA_BUILDS.find((build) => !findCudaIncompatibility(build, driver));
  if (compatibleBuild) return compatibleBuild.variant;
  const incompatibilities = CUDA_BUILDS.map(
    (build) => `${build.variant} ${findCudaIncompatibility(build, driver)}`,
  );
  throw new BuntaiError(
    'SETUP_FAILED',
    `No CUDA build of LibTorch ${PINNED_VERSION} runs on this machine: ${incompatibilities.join('; ')}. ` +
      `Update the driver, set LIBTORCH to a build for these GPUs, ${cpuHint}`,
  );
}

/**
 * Writes a CUDA build to `torch/` and its shared libraries to `nvidia/` in the empty `directory`.
 * Neither the wheel nor the LibTorch zip contains those libraries, so pip resolves them from the
 * wheel's metadata.
 */
export async function fetchCudaBuild(variant: string, directory: string): Promise<void> {
  const args = ['--no-compile', '--target', directory, `torch==${PINNED_VERSION}+${variant}`];
  const pipError = await runPip('install', ['--index-url', getWheelIndexUrl(variant), ...args]);
  if (pipError) {
    throw new BuntaiError(
      'SETUP_FAILED',
      `${getWheelIndexUrl(variant)}: the CUDA build could not be fetched: ${pipError}. Check pip and the ` +
        'connection, or install a CUDA build of torch in Python, or set LIBTORCH to one.',
    );
  }
  await removeAllExcept(directory, ['torch', 'torch.libs', 'nvidia']);
  await removeAllExcept(join(directory, 'torch'), ['include', 'lib']);
}

async function removeAllExcept(directory: string, names: readonly string[]): Promise<void> {
  for (const name of await readdir(directory)) {
    if (!names.includes(name)) await rm(join(directory, name), { recursive: true });
  }
}
