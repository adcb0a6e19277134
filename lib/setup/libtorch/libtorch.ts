import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isOlderVersion } from '../version';

/** The version that setup downloads. */
export const PINNED_VERSION = '2.13.0';

const MIN_VERSION = '2.11';
const FIRST_UNSUPPORTED_VERSION = '2.17';
const SUPPORTED_VERSIONS = '2.11 to 2.16';

// Supported releases have the first header. The second identifies an older release for the error.
const VERSION_HEADERS = ['torch/headeronly/version.h', 'torch/csrc/api/include/torch/version.h'];

/** A LibTorch that the engine can be built against. */
export interface LibTorch {
  /** Contains `include/` and `lib/`. */
  readonly directory: string;
  readonly version: string;
  readonly hasCuda: boolean;
  /** The size of `libtorch_cpu`, which distinguishes builds with the same version and directory. */
  readonly libraryBytes: number;
}

function readVersion(directory: string): string | undefined {
  return VERSION_HEADERS.map((header) => join(directory, 'include', header))
    .filter((path) => existsSync(path))
    .map((path) => /#define TORCH_VERSION[\s\\]+"([\d.]+)/.exec(readFileSync(path, 'utf8'))?.[1])
    .find(Boolean);
}

/** Describes the LibTorch in `directory`. `errorMessage` is worded to be appended to the path. */
export function inspectLibTorch(directory: string): LibTorch | { readonly errorMessage: string } {
  if (!existsSync(directory)) return { errorMessage: 'does not exist' };
  const version = readVersion(directory);
  if (version === undefined) return { errorMessage: "has no include/ with LibTorch's headers" };
  if (isOlderVersion(version, MIN_VERSION) || !isOlderVersion(version, FIRST_UNSUPPORTED_VERSION)) {
    return {
      errorMessage: `contains LibTorch ${version}, but buntai requires ${SUPPORTED_VERSIONS}`,
    };
  }
  const library = ['libtorch_cpu.so', 'libtorch_cpu.dylib']
    .map((name) => join(directory, 'lib', name))
    .find((path) => existsSync(path));
  if (library === undefined) return { errorMessage: 'has no lib/ with libtorch_cpu' };
  const hasCuda = existsSync(join(directory, 'lib', 'libtorch_cuda.so'));
  return { directory, version, hasCuda, libraryBytes: statSync(library).size };
}

/** For example, `2.13.0 (CPU) in /opt/libtorch`. */
export function describeLibTorch({ version, hasCuda, directory }: LibTorch): string {
  return `${version} (${hasCuda ? 'CUDA' : 'CPU'}) in ${directory}`;
}
