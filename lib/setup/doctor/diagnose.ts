import { getErrorMessage } from '../../core/errors';
import { findDictionary } from '../../native/dictionary';
import { findAllGpusIncompatibility, readCudaTargets } from '../libtorch/cuda-compatibility';
import {
  createAbsentResult,
  createFailingResult,
  createOkResult,
  RUN_SETUP_HINT,
  type CheckResult,
} from './check-result';
import { describeLibTorch } from '../libtorch/libtorch';
import { locateLibTorch } from '../libtorch/locate';
import { queryNvidiaDriver } from '../libtorch/nvidia-driver';
import { BUILD_PREREQUISITES, DICTIONARY_PREREQUISITE, DICTIONARY_HINT } from './prerequisites';
import { probeDictionary, probeEngine, probeText, type ProbeResult } from './probe';
import { readStamp } from '../build/stamp';
import { isOlderVersion } from '../version';

/** The check result of a named component. */
export type ComponentStatus = CheckResult & {
  readonly name: string;
  /** False for the GPU, and for build dependencies if both addons load. */
  readonly needed: boolean;
};

/** The output of `buntai doctor`. */
export interface Diagnosis {
  /** Whether every component with `needed` has the status `ok`. */
  readonly ok: boolean;
  readonly parts: readonly ComponentStatus[];
}

const MIN_NODE_VERSION = '20.17';

function checkNode(): CheckResult {
  const { node } = process.versions;
  return isOlderVersion(node, MIN_NODE_VERSION)
    ? createFailingResult(`${node} is too old`, `Install Node.js ${MIN_NODE_VERSION} or later.`)
    : createOkResult(node);
}

function createAddonFailure({
  errorMessage,
  code,
}: {
  errorMessage: string;
  code?: string;
}): CheckResult {
  return code === 'ADDON_MISSING'
    ? createAbsentResult('not built')
    : createFailingResult(errorMessage, RUN_SETUP_HINT);
}

async function checkDictionary(root: string, canOpen: boolean): Promise<CheckResult> {
  const result = await DICTIONARY_PREREQUISITE.check();
  if (result.status !== 'ok') return result;
  const directory = findDictionary()!;
  if (!canOpen)
    return createOkResult(`${directory} (not opened, because the text addon is unavailable)`);
  const probe = await probeDictionary(root, directory);
  return 'errorMessage' in probe
    ? createFailingResult(`${directory}: ${probe.errorMessage}`, DICTIONARY_HINT)
    : createOkResult(`${probe.entries} entries in ${directory}`);
}

async function checkLibTorch(root: string): Promise<CheckResult> {
  try {
    const previous = readStamp(root)?.configuration?.libTorch;
    const libTorch = await locateLibTorch({ cuda: false, previous });
    return libTorch
      ? createOkResult(describeLibTorch(libTorch))
      : createAbsentResult('none in LIBTORCH, Python or the cache');
  } catch (error) {
    return createFailingResult(
      getErrorMessage(error),
      'Correct LIBTORCH, then run `buntai setup`.',
    );
  }
}

async function checkGpu(root: string, engine: ProbeResult<'engine'>): Promise<CheckResult> {
  const engineInfo = 'errorMessage' in engine ? undefined : engine;
  const driver = await queryNvidiaDriver();
  const hint = 'run `buntai setup --cuda`.';
  if (engineInfo?.cudaDeviceCount) {
    // CUDA enumerates a GPU even if the build has no kernels for it.
    const libTorch = readStamp(root)?.configuration?.libTorch;
    const errorMessage =
      libTorch &&
      driver &&
      'gpus' in driver &&
      findAllGpusIncompatibility(readCudaTargets(libTorch), driver);
    return errorMessage
      ? createFailingResult(
          `LibTorch in ${libTorch.directory} ${errorMessage}`,
          `To use it, ${hint}`,
        )
      : createOkResult(`CUDA devices: ${engineInfo.cudaDeviceCount}`);
  }
  if (!driver)
    return createAbsentResult('no NVIDIA driver', `To use a GPU, install its driver and ${hint}`);
  if ('errorMessage' in driver)
    return createFailingResult(driver.errorMessage, `Repair the NVIDIA driver and ${hint}`);
  const names = driver.gpus.map((gpu) => gpu.name).join(', ');
  const reason = engineInfo ? engineInfo.cudaError : 'the engine addon does not work';
  return createFailingResult(`${names} cannot be used: ${reason}`, `To use it, ${hint}`);
}

/**
 * Checks every dependency of the package in `root`, without modifying anything.
 * @example
 * (await diagnoseInstallation(PACKAGE_ROOT)).parts[0]; // { name: 'Node', needed: true, status: 'ok', detail: '20.20.2' }
 */
export async function diagnoseInstallation(root: string): Promise<Diagnosis> {
  const [text, engine] = await Promise.all([probeText(root), probeEngine(root)]);
  const needsBuild = 'errorMessage' in text || 'errorMessage' in engine;
  const createComponentStatus = async (
    name: string,
    needed: boolean,
    result: CheckResult | Promise<CheckResult>,
  ): Promise<ComponentStatus> => ({
    name,
    needed,
    ...(await result),
  });
  const parts = await Promise.all([
    createComponentStatus('Node', true, checkNode()),
    ...BUILD_PREREQUISITES.map(({ name, check }) =>
      createComponentStatus(name, needsBuild, check()),
    ),
    createComponentStatus(
      DICTIONARY_PREREQUISITE.name,
      true,
      checkDictionary(root, !('errorMessage' in text)),
    ),
    createComponentStatus('LibTorch', needsBuild, checkLibTorch(root)),
    createComponentStatus(
      'text addon',
      true,
      'errorMessage' in text ? createAddonFailure(text) : createOkResult('loads'),
    ),
    createComponentStatus(
      'engine addon',
      true,
      'errorMessage' in engine
        ? createAddonFailure(engine)
        : createOkResult(
            `LibTorch ${engine.torchVersion}, ${engine.cpuCapability}, ${engine.matrixKernel}`,
          ),
    ),
    createComponentStatus('GPU', false, checkGpu(root, engine)),
  ]);
  return { ok: parts.every(({ needed, status }) => !needed || status === 'ok'), parts };
}
