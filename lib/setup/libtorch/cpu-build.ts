import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { openPromise } from 'yauzl';
import { BuntaiError, getErrorMessage } from '../../core/errors';
import { computeFileChecksum } from '../../io/checksum';
import { downloadWheel, getWheelIndexUrl } from './wheel-download';
import { logStatus } from '../log-status';
import { runPip } from '../python';
import { PINNED_VERSION } from './libtorch';

/** A PyTorch CPU wheel. Its C++ files are the same for every Python version. */
export interface Wheel {
  /** On Linux it ends in `+cpu`, which no CUDA build matches. macOS has no CUDA builds. */
  readonly version: string;
  /** The version digits of the Python tag: `311` for `cp311`. */
  readonly pythonVersion: string;
  readonly platform: string;
  readonly sha256: string;
}

/** The pinned wheels, by Node's `${process.platform}-${process.arch}`. */
export const CPU_WHEELS: Readonly<Record<string, Wheel>> = {
  'linux-x64': {
    version: `${PINNED_VERSION}+cpu`,
    pythonVersion: '311',
    platform: 'manylinux_2_28_x86_64',
    sha256: '6746dbcbeb526eb61330b76b41ff1b4eb848951103a892eeb080dfa2b264667b',
  },
  'linux-arm64': {
    version: `${PINNED_VERSION}+cpu`,
    pythonVersion: '311',
    platform: 'manylinux_2_28_aarch64',
    sha256: '84453b69508ec79902f899c5ed9495acb9e2bbe9fda5f1d5d6f19e3c3842e1a7',
  },
  'darwin-arm64': {
    version: PINNED_VERSION,
    pythonVersion: '311',
    platform: 'macosx_14_0_arm64',
    sha256: 'e76f9bcecc52b8ff711239a2f7547d5353df95878ab232f0773c1d95928b92f8',
  },
};

// On Arm the libraries load their dependencies from torch.libs/ by a relative RPATH.
const CPP_FILE_PATTERN = /^(torch\/include|torch\/lib|torch\.libs)\//;
const PYTHON_OR_TEST_LIBRARY_PATTERN = /^torch\/lib\/(libtorch_python|lib\w+_test)\./;

/** Downloads exactly this wheel with pip, under any Python. Returns an error message on failure. */
async function downloadWithPip(
  { version, pythonVersion, platform }: Wheel,
  directory: string,
): Promise<string | undefined> {
  const targetArgs = ['--python-version', pythonVersion, '--platform', platform];
  return runPip('download', ['--no-deps', ...targetArgs, '--dest', directory, `torch==${version}`]);
}

/** Downloads `wheel` into the empty `directory`, from PyTorch's index or else with pip. */
async function fetchWheel(wheel: Wheel, directory: string): Promise<string> {
  const name = `torch-${wheel.version}-cp${wheel.pythonVersion}-cp${wheel.pythonVersion}-${wheel.platform}.whl`;
  const url = `${getWheelIndexUrl('cpu')}/${encodeURIComponent(name)}`;
  const path = join(directory, name);
  logStatus(`downloading ${url}`);
  try {
    await downloadWheel(url, path);
  } catch (error) {
    const reason = getErrorMessage((error as Error).cause ?? error);
    logStatus(`the download failed (${reason}); requesting the same wheel with pip`);
    await rm(path, { force: true });
    const pipError = await downloadWithPip(wheel, directory);
    if (pipError || !existsSync(path))
      throw new BuntaiError(
        'SETUP_FAILED',
        `${url}: the download failed (${reason}), and ${pipError ?? `pip saved no ${name}`}. ` +
          'Check the connection, set BUNTAI_TORCH_MIRROR to a mirror, or set LIBTORCH to an unpacked LibTorch.',
        { cause: error },
      );
  }
  const sha256 = await computeFileChecksum(path);
  if (sha256 === wheel.sha256) return path;
  throw new BuntaiError(
    'SETUP_FAILED',
    `${name}: the file's SHA-256 is ${sha256}, not ${wheel.sha256}. Try again, or use another mirror.`,
  );
}

/** yauzl rejects entry names that would escape `directory`. */
async function extractCppFiles(wheelPath: string, directory: string): Promise<void> {
  const zip = await openPromise(wheelPath);
  for await (const entry of zip.eachEntry()) {
    const { fileName: name } = entry;
    if (
      name.endsWith('/') ||
      !CPP_FILE_PATTERN.test(name) ||
      PYTHON_OR_TEST_LIBRARY_PATTERN.test(name)
    )
      continue;
    const path = join(directory, name);
    await mkdir(dirname(path), { recursive: true });
    await pipeline(await zip.openReadStreamPromise(entry), createWriteStream(path));
  }
}

/** Writes `torch/include` and `torch/lib` of the pinned CPU build into the empty `directory`. */
export async function fetchCpuBuild(directory: string): Promise<void> {
  const platform = `${process.platform}-${process.arch}`;
  const wheel = CPU_WHEELS[platform];
  if (!wheel) {
    throw new BuntaiError(
      'SETUP_FAILED',
      `There is no prebuilt LibTorch for ${platform}. Set LIBTORCH to your own build.`,
    );
  }
  const wheelPath = await fetchWheel(wheel, directory);
  logStatus('unpacking LibTorch');
  await extractCppFiles(wheelPath, directory);
  await rm(wheelPath);
}
