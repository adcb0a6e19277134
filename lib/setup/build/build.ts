import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { availableParallelism, totalmem } from 'node:os';
import { join } from 'node:path';
import { BuntaiError } from '../../core/errors';
import { logStatus } from '../log-status';
import { findCrtDirectory } from '../libtorch/cuda-crt';
import { describeLibTorch, type LibTorch } from '../libtorch/libtorch';
import { probeEngine, probeText } from '../doctor/probe';
import { runCommand } from '../subprocess';
import {
  getAddonPaths,
  hashAddons,
  hashSources,
  readStamp,
  writeStamp,
  type BuildConfiguration,
} from './stamp';

const BUILD_VARIABLES = ['CXX', 'CXXFLAGS', 'LDFLAGS', 'CMAKE_PREFIX_PATH', 'CUDA_HOME'];

// The memory of one compiler process that includes LibTorch's headers.
const BYTES_PER_JOB = 2 * 1024 ** 3;

function isSameJson(left: unknown, right: unknown): boolean {
  return JSON.stringify(left) === JSON.stringify(right);
}

/** The build configuration for the package in `root`, given the current environment. */
export function getBuildConfiguration(root: string, libTorch: LibTorch): BuildConfiguration {
  return {
    root,
    platform: `${process.platform}-${process.arch}`,
    libTorch,
    crtDirectory: findCrtDirectory(libTorch),
    warningsAsErrors: /^(1|on|true)$/i.test(process.env.BUNTAI_WERROR ?? ''),
    variables: Object.fromEntries(BUILD_VARIABLES.map((name) => [name, process.env[name] ?? ''])),
  };
}

/** Whether the addons on disk are unmodified outputs of the current sources and `configuration`. */
export function isBuildUpToDate(configuration: BuildConfiguration): boolean {
  const { root } = configuration;
  const expected = {
    state: 'built',
    configuration,
    sources: hashSources(root),
    addons: hashAddons(root),
  };
  return isSameJson(readStamp(root), expected);
}

function countJobs(): number {
  const configuredJobCount = Number(process.env.CMAKE_BUILD_PARALLEL_LEVEL);
  if (Number.isInteger(configuredJobCount) && configuredJobCount > 0) return configuredJobCount;
  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.max(1, Math.min(availableParallelism(), Math.floor(memoryBytes / BYTES_PER_JOB)));
}

/** Configures and builds with CMake. Existing object files are kept if `isIncremental`. */
async function compileAddons(
  configuration: BuildConfiguration,
  isIncremental: boolean,
): Promise<boolean> {
  const { root, libTorch, crtDirectory, warningsAsErrors } = configuration;
  const buildDirectory = join(root, 'addons', 'cmake');
  const runCmakeJs = async (subcommand: string, ...args: string[]): Promise<boolean> => {
    const commonArgs = ['--directory', root, '--out', buildDirectory, '--log-level', 'error'];
    return (
      await runCommand([
        process.execPath,
        require.resolve('cmake-js/bin/cmake-js'),
        subcommand,
        ...commonArgs,
        ...args,
      ])
    ).ok;
  };
  const definitions = [
    `--CDBUNTAI_TORCH_DIR=${libTorch.directory}`,
    `--CDBUNTAI_WERROR=${warningsAsErrors ? 'ON' : 'OFF'}`,
    ...(crtDirectory ? [`--CDBUNTAI_CUDA_CRT_DIR=${crtDirectory}`] : []),
  ];
  // CMake rejects a directory configured for another generator. `reconfigure` empties it first.
  const isConfigured =
    (isIncremental &&
      existsSync(buildDirectory) &&
      (await runCmakeJs('configure', ...definitions))) ||
    (await runCmakeJs('reconfigure', ...definitions));
  return isConfigured && runCmakeJs('build', '--parallel', String(countJobs()));
}

/**
 * Builds both addons, checks that they load, and writes the build stamp. The caller holds the lock
 * on `addons/`.
 * @throws {@link BuntaiError} `SETUP_FAILED` if they do not compile or do not load.
 */
export async function buildAddons(configuration: BuildConfiguration): Promise<void> {
  const { root, libTorch } = configuration;
  const previousStamp = readStamp(root);
  // An interrupted compiler can leave a truncated object file, which make would treat as up to
  // date.
  const isIncremental =
    previousStamp?.state !== 'building' && isSameJson(previousStamp?.configuration, configuration);
  const inputs = { configuration, sources: hashSources(root) };
  const recordFailure = async (message: string, hint: string): Promise<BuntaiError> => {
    await writeStamp(root, { state: 'failed', ...inputs });
    return new BuntaiError('SETUP_FAILED', `${root}: ${message} ${hint}`, { path: root });
  };

  logStatus(`building the addons against LibTorch ${describeLibTorch(libTorch)}`);
  await writeStamp(root, { state: 'building', ...inputs });
  // A corrupt addon is newer than its sources, so it is relinked only if it is deleted.
  await Promise.all(getAddonPaths(root).map((path) => rm(path, { force: true })));
  if (!(await compileAddons(configuration, isIncremental))) {
    throw await recordFailure(
      'the addons did not compile; see the compiler output above.',
      'Run `buntai doctor` to check the tools. If memory ran out, set CMAKE_BUILD_PARALLEL_LEVEL=1.',
    );
  }
  for (const probe of await Promise.all([probeText(root), probeEngine(root)])) {
    if ('errorMessage' in probe) {
      throw await recordFailure(
        `an addon was built but does not work (${probe.errorMessage}).`,
        `If LibTorch in ${libTorch.directory} is the cause, remove it or set LIBTORCH to another build.`,
      );
    }
  }
  await writeStamp(root, { state: 'built', ...inputs, addons: hashAddons(root) });
}
