import { resolve, sep } from 'node:path';
import { getCacheDirectory } from '../../io/cache-directory';
import { BuntaiError } from '../../core/errors';
import { logStatus } from '../log-status';
import { fetchCpuBuild } from './cpu-build';
import { selectCudaVariant, fetchCudaBuild } from './cuda-build';
import {
  findAllGpusIncompatibility,
  findCudaIncompatibility,
  readCudaTargets,
} from './cuda-compatibility';
import { inspectLibTorch, type LibTorch } from './libtorch';
import { ensureCachedBuild, findCachedBuild } from './cache';
import { findWorkingDriver } from './nvidia-driver';
import { findPythonTorch } from '../python';

/** The inputs of {@link locateLibTorch}, in addition to the environment. */
export interface LibTorchRequest {
  /** Whether a CUDA build is required. */
  readonly cuda: boolean;
  /** The LibTorch of the previous build. */
  readonly previous?: LibTorch;
}

// The user selected this build, so one supported GPU suffices. The probe after the build checks the
// driver, because NVIDIA's forward compatibility package lifts the minimum driver version.
async function findExplicitBuildIncompatibility(libTorch: LibTorch): Promise<string | undefined> {
  if (!libTorch.hasCuda) return 'contains no CUDA build, but --cuda requires one';
  const driver = await findWorkingDriver();
  return driver && findAllGpusIncompatibility(readCudaTargets(libTorch), driver);
}

async function requireExplicitBuild(value: string, cuda: boolean): Promise<LibTorch> {
  const path = resolve(value);
  const libTorch = inspectLibTorch(path);
  const errorMessage =
    'errorMessage' in libTorch
      ? libTorch.errorMessage
      : cuda && (await findExplicitBuildIncompatibility(libTorch));
  if (!('errorMessage' in libTorch) && !errorMessage) return libTorch;
  throw new BuntaiError(
    'SETUP_FAILED',
    `LIBTORCH is set to ${path}, which ${errorMessage}. ` +
      'Set it to a directory that contains include/ and lib/ of a supported LibTorch, or unset it.',
    { path },
  );
}

/** Reuses a CUDA build that `--cuda` cached, so that setup without the flag keeps GPU support. */
function findPreviousCudaBuild(previous: LibTorch | undefined): LibTorch | undefined {
  if (!previous?.hasCuda || !previous.directory.startsWith(getCacheDirectory() + sep))
    return undefined;
  const libTorch = inspectLibTorch(previous.directory);
  return 'errorMessage' in libTorch ? undefined : libTorch;
}

async function findPythonBuild(cuda: boolean): Promise<LibTorch | undefined> {
  const directory = await findPythonTorch();
  if (!directory) return undefined;
  const libTorch = inspectLibTorch(directory);
  let errorMessage: string | undefined;
  if ('errorMessage' in libTorch) {
    errorMessage = libTorch.errorMessage;
  } else {
    if (cuda && !libTorch.hasCuda) return undefined;
    const driver = cuda ? await findWorkingDriver() : undefined;
    errorMessage = driver && findCudaIncompatibility(readCudaTargets(libTorch), driver);
    if (!errorMessage) return libTorch;
  }
  logStatus(`skipping Python's torch: ${directory} ${errorMessage}`);
  return undefined;
}

/**
 * Finds an installed LibTorch, in this order: `LIBTORCH`, Python's `torch` package, the cache.
 * @throws {@link BuntaiError} `SETUP_FAILED` if `LIBTORCH` is set to an unusable directory.
 */
export async function locateLibTorch({
  cuda,
  previous,
}: LibTorchRequest): Promise<LibTorch | undefined> {
  if (process.env.LIBTORCH) return requireExplicitBuild(process.env.LIBTORCH, cuda);
  if (cuda) return (await findPythonBuild(true)) ?? findCachedBuild(await selectCudaVariant());
  return (
    findPreviousCudaBuild(previous) ?? (await findPythonBuild(false)) ?? findCachedBuild('cpu')
  );
}

/** Returns the official build of the pinned version, and downloads it on a cache miss. */
export async function fetchLibTorch(cuda: boolean): Promise<LibTorch> {
  if (!cuda) return ensureCachedBuild('cpu', fetchCpuBuild);
  const variant = await selectCudaVariant();
  return ensureCachedBuild(variant, (directory) => fetchCudaBuild(variant, directory));
}
