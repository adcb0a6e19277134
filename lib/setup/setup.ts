import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BuntaiError } from '../core/errors';
import { findDictionary } from '../native/dictionary';
import { logStatus } from './log-status';
import { buildAddons, getBuildConfiguration, isBuildUpToDate } from './build/build';
import { ensureCrtHeaders } from './libtorch/cuda-crt';
import { describeLibTorch, type LibTorch } from './libtorch/libtorch';
import { fetchLibTorch, locateLibTorch } from './libtorch/locate';
import { withSetupLock } from './lock';
import { findWorkingDriver } from './libtorch/nvidia-driver';
import { DICTIONARY_HINT } from './doctor/prerequisites';
import { probeDictionary, probeEngine, probeText } from './doctor/probe';
import { CUDA_MODULE, readStamp } from './build/stamp';
import { ensureSystemPackages } from './build/system-packages';

/** The options of {@link runSetup}. */
export interface SetupOptions {
  /** Use a CUDA build of LibTorch, and download one if necessary. Default: false. */
  readonly cuda?: boolean;
  /**
   * Install missing system packages. If false, the error contains the install command. Default:
   * true.
   */
  readonly systemPackages?: boolean;
}

/** Returns an error message if MeCab cannot tokenize with the installed dictionary. */
async function findDictionaryError(root: string): Promise<string | undefined> {
  const directory = findDictionary();
  if (directory === undefined) return 'No dictionary was found';
  const probe = await probeDictionary(root, directory);
  return 'errorMessage' in probe
    ? `${directory}: the dictionary is unusable (${probe.errorMessage})`
    : undefined;
}

/** Checks that the CUDA module was built and, if a driver is installed, that it finds a GPU. */
async function checkCudaAvailable(root: string, { directory }: LibTorch): Promise<void> {
  if (!existsSync(join(root, CUDA_MODULE))) {
    throw new BuntaiError(
      'SETUP_FAILED',
      `${directory}: CUDA's or NCCL's headers are not installed with this LibTorch, so only the CPU ` +
        "can be used. Set CUDA_HOME to a toolkit that has both, or use PyTorch's wheel.",
    );
  }
  const driver = await findWorkingDriver();
  if (!driver) return;
  const engine = await probeEngine(root);
  if (!('errorMessage' in engine) && engine.cudaDeviceCount > 0) return;
  throw new BuntaiError(
    'SETUP_FAILED',
    `${directory}: this LibTorch cannot use a GPU with driver ${driver.version} ` +
      `(${'errorMessage' in engine ? engine.errorMessage : engine.cudaError}), so only the CPU can be used. ` +
      'Check CUDA_VISIBLE_DEVICES, update the driver, or set LIBTORCH to a build for this driver.',
  );
}

/**
 * Installs, downloads and builds the missing components of the package in `root`. If none is
 * missing, it writes no file and needs no compiler.
 * @throws {@link BuntaiError} `SETUP_FAILED`, or `DICTIONARY_UNUSABLE` if only the dictionary is invalid.
 * @example
 * await runSetup(PACKAGE_ROOT, { cuda: true });
 */
export async function runSetup(root: string, options: SetupOptions = {}): Promise<void> {
  const { cuda = false, systemPackages = true } = options;
  const request = { cuda, previous: readStamp(root)?.configuration?.libTorch };
  let libTorch = await locateLibTorch(request);

  // Tokenizing a sentence is a cheap check that the shared libraries are still installed.
  const isReady =
    libTorch &&
    (!cuda || existsSync(join(root, CUDA_MODULE))) &&
    isBuildUpToDate(getBuildConfiguration(root, libTorch)) &&
    !(await findDictionaryError(root));
  if (!libTorch || !isReady) {
    libTorch = await withSetupLock(join(root, 'addons'), async () => {
      await ensureSystemPackages(systemPackages);
      libTorch ??= await fetchLibTorch(cuda);
      if (cuda) await ensureCrtHeaders(libTorch);
      const configuration = getBuildConfiguration(root, libTorch);
      if (!isBuildUpToDate(configuration) || 'errorMessage' in (await probeText(root)))
        await buildAddons(configuration);
      return configuration.libTorch;
    });
    const errorMessage = await findDictionaryError(root);
    if (errorMessage)
      throw new BuntaiError('DICTIONARY_UNUSABLE', `${errorMessage}. ${DICTIONARY_HINT}`);
  }
  if (cuda) await checkCudaAvailable(root, libTorch);
  logStatus(`ready, with LibTorch ${describeLibTorch(libTorch)}`);
}
