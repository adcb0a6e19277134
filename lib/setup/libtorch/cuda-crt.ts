// cuda_runtime_api.h includes headers under crt/, which no dependency of PyTorch's wheels provides
// on every Python: Triton has a copy, and torch 2.13 omits Triton from Python 3.15.
import { globSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { getCacheDirectory } from '../../io/cache-directory';
import { BuntaiError } from '../../core/errors';
import { createCacheEntry } from './cache';
import { readCudaTargets } from './cuda-compatibility';
import type { LibTorch } from './libtorch';
import { withSetupLock } from '../lock';
import { runPip } from '../python';

const CRT_HEADER = 'crt/host_defines.h';

function getCacheEntry(cudaVersion: string): string {
  return join(getCacheDirectory(), `cuda-crt-${cudaVersion}-${process.platform}-${process.arch}`);
}

function findIncludeDirectory(root: string | undefined): string | undefined {
  if (!root) return undefined;
  const patterns = ['', 'nvidia/*/', 'triton/backends/nvidia/'].map(
    (prefix) => `${prefix}include/${CRT_HEADER}`,
  );
  const [header] = globSync(patterns, { cwd: root }).sort();
  return header && dirname(dirname(resolve(root, header)));
}

/** The include directory with `crt/` for a CUDA build: from its wheels, the cache or a toolkit. */
export function findCrtDirectory(libTorch: LibTorch): string | undefined {
  if (!libTorch.hasCuda) return undefined;
  const { cudaVersion } = readCudaTargets(libTorch);
  const cacheEntry = cudaVersion && getCacheEntry(cudaVersion);
  const toolkits = process.env.CUDA_HOME ? [process.env.CUDA_HOME] : ['/usr/local/cuda', '/usr'];
  return [dirname(libTorch.directory), cacheEntry, ...toolkits]
    .map(findIncludeDirectory)
    .find(Boolean);
}

/**
 * Fetches NVIDIA's wheel of the `crt/` headers into the cache, unless {@link findCrtDirectory} finds them.
 * @throws {@link BuntaiError} `SETUP_FAILED` if pip cannot provide them.
 */
export async function ensureCrtHeaders(libTorch: LibTorch): Promise<void> {
  const { cudaVersion } = readCudaTargets(libTorch);
  if (!cudaVersion || findCrtDirectory(libTorch)) return;
  // Before CUDA 13 the headers are part of the compiler's wheel.
  const name = cudaVersion.startsWith('12.') ? 'nvidia-cuda-nvcc-cu12' : 'nvidia-cuda-crt';
  const requirement = `${name}==${cudaVersion}.*`;
  const entry = getCacheEntry(cudaVersion);
  const installHeaders = async (directory: string): Promise<void> => {
    // The wheel is not a dependency of torch, so it comes from pip's configured index.
    const args = ['--no-deps', '--no-compile', '--target', directory, requirement];
    const pipError = await runPip('install', args);
    if (!pipError && findIncludeDirectory(directory)) return;
    throw new BuntaiError(
      'SETUP_FAILED',
      `${requirement}: CUDA's ${CRT_HEADER} could not be fetched: ${pipError ?? 'the wheel does not contain it'}. ` +
        'Check pip and the connection, or set CUDA_HOME to a CUDA toolkit.',
    );
  };
  await withSetupLock(getCacheDirectory(), async () => {
    if (!findIncludeDirectory(entry)) await createCacheEntry(entry, installHeaders);
  });
}
