import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { LibTorch } from './libtorch';
import type { NvidiaDriver } from './nvidia-driver';
import { isOlderVersion } from '../version';

/** The compilation targets of a CUDA build of LibTorch. */
export interface CudaTargets {
  /** The toolkit's version, such as `13.0`. */
  readonly cudaVersion?: string;
  /** nvcc's names: `sm_90` for machine code, `compute_90` for PTX. Empty if unknown. */
  readonly architectures: readonly string[];
}

type Gpu = NvidiaDriver['gpus'][number];

/** The minimum Linux driver for each major version of CUDA. */
const MIN_DRIVER_VERSIONS: Readonly<Record<string, string>> = { 12: '525.60.13', 13: '580' };

// Tegra GPUs, which PyTorch treats as binary compatible with no other architecture.
const TEGRA_ARCHITECTURES = new Set([53, 62, 72, 87, 101]);

/** Reads the targets from the build options that PyTorch records in its headers. */
export function readCudaTargets({ directory }: LibTorch): CudaTargets {
  const path = join(directory, 'include', 'caffe2', 'core', 'macros.h');
  const header = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return {
    cudaVersion: /"CUDA_VERSION", "(\d+\.\d+)/.exec(header)?.[1],
    architectures: header.match(/(?<=code=\S*)(sm|compute)_\d+[af]?/g) ?? [],
  };
}

function runsOnGpu(architecture: string, { computeCapability }: Gpu): boolean {
  const deviceArchitecture = Math.round(computeCapability * 10);
  const codeArchitecture = Number(/\d+/.exec(architecture)![0]);
  if (codeArchitecture === deviceArchitecture) return true;
  // The suffix `a` restricts code to one architecture, and `f` to one major version.
  if (codeArchitecture > deviceArchitecture || architecture.endsWith('a')) return false;
  // The driver compiles PTX for any later GPU.
  if (/^compute_\d+$/.test(architecture)) return true;
  const isTegra =
    TEGRA_ARCHITECTURES.has(codeArchitecture) || TEGRA_ARCHITECTURES.has(deviceArchitecture);
  return !isTegra && Math.floor(codeArchitecture / 10) === Math.floor(deviceArchitecture / 10);
}

/** If the build has no kernels for `gpu`, returns a message to append to the build's name. */
export function findGpuIncompatibility(
  { architectures }: CudaTargets,
  gpu: Gpu,
): string | undefined {
  if (architectures.length === 0 || architectures.some((name) => runsOnGpu(name, gpu)))
    return undefined;
  const capability = gpu.computeCapability.toFixed(1);
  return `has no kernels for ${gpu.name} (compute capability ${capability}), only ${architectures.join(', ')}`;
}

/** Returns the first GPU's incompatibility if the build supports none of `gpus`. */
export function findAllGpusIncompatibility(
  targets: CudaTargets,
  { gpus }: NvidiaDriver,
): string | undefined {
  const incompatibilities = gpus.map((gpu) => findGpuIncompatibility(targets, gpu));
  return incompatibilities.every(Boolean) ? incompatibilities[0] : undefined;
}

/** Returns an incompatibility unless the build supports `driver` and all of its GPUs. */
export function findCudaIncompatibility(
  targets: CudaTargets,
  driver: NvidiaDriver,
): string | undefined {
  const gpuIncompatibility = driver.gpus
    .map((gpu) => findGpuIncompatibility(targets, gpu))
    .find(Boolean);
  if (gpuIncompatibility) return gpuIncompatibility;
  const minVersion = MIN_DRIVER_VERSIONS[targets.cudaVersion?.split('.')[0] ?? ''];
  return minVersion && isOlderVersion(driver.version, minVersion)
    ? `needs driver ${minVersion} or later, not ${driver.version}`
    : undefined;
}
