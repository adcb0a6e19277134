import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { writeFileAtomic } from '../../io/atomic-write';
import type { LibTorch } from '../libtorch/libtorch';

/** The inputs of CMake's configure step. If any changes, the build directory cannot be reused. */
export interface BuildConfiguration {
  readonly root: string;
  readonly platform: string;
  readonly libTorch: LibTorch;
  /** The include directory that contains CUDA's `crt/`. */
  readonly crtDirectory?: string;
  readonly warningsAsErrors: boolean;
  /** The environment variables that CMake reads when it first configures. */
  readonly variables: Readonly<Record<string, string>>;
}

/** The contents of `addons/stamp.json`. A remaining `building` state marks an interrupted build. */
export interface BuildStamp {
  readonly state: 'building' | 'failed' | 'built';
  readonly configuration: BuildConfiguration;
  /** See {@link hashSources}. */
  readonly sources: string;
  /** See {@link hashAddons}. */
  readonly addons?: string;
}

/** The engine's CUDA library. It exists only in a build with GPU support. */
export const CUDA_MODULE = 'addons/engine/build/Release/libbuntai_cuda.so';

const ADDON_FILES = [
  ...['text', 'engine'].map((name) => `addons/${name}/build/Release/${name}.node`),
  CUDA_MODULE,
];
const STAMP_FILE = 'addons/stamp.json';

function hashFiles(root: string, names: readonly string[]): string {
  const hash = createHash('sha256');
  for (const name of names) {
    const path = join(root, name);
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
    const bytes = readFileSync(path);
    hash.update(`${name}\0${bytes.length}\0`).update(bytes);
  }
  return hash.digest('hex');
}

/** A digest of `CMakeLists.txt` and of the names and contents of all files under `native/`. */
export function hashSources(root: string): string {
  const nativeDirectory = join(root, 'native');
  const names = existsSync(nativeDirectory)
    ? readdirSync(nativeDirectory, { recursive: true, encoding: 'utf8' })
    : [];
  return hashFiles(root, ['CMakeLists.txt', ...names.sort().map((name) => join('native', name))]);
}

/** A digest of the built addons, which changes if one is corrupt or deleted. */
export function hashAddons(root: string): string {
  return hashFiles(root, ADDON_FILES);
}

/** The paths of the build outputs. */
export function getAddonPaths(root: string): string[] {
  return ADDON_FILES.map((name) => join(root, name));
}

/** Reads the build stamp. Returns `undefined` if it is missing or is not valid JSON. */
export function readStamp(root: string): Partial<BuildStamp> | undefined {
  try {
    return JSON.parse(readFileSync(join(root, STAMP_FILE), 'utf8')) as Partial<BuildStamp>;
  } catch {
    return undefined;
  }
}

/** Replaces the build stamp atomically. The caller holds the lock on `addons/`. */
export function writeStamp(root: string, stamp: BuildStamp): Promise<void> {
  return writeFileAtomic(join(root, STAMP_FILE), `${JSON.stringify(stamp, undefined, 2)}\n`);
}
