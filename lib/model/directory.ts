import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import {
  access,
  constants,
  lstat,
  mkdir,
  readdir,
  readFile,
  realpath,
  rename,
  rm,
  stat,
} from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { swap } from 'fs-native-extensions';
import { BuntaiError, getErrorCode, getErrorMessage } from '../core/errors';
import { MODEL_FILE_NAMES, MODEL_FILES } from '../huggingface/checkpoint/model-files';
import { fsyncPath, withTemporaryPath } from '../io/atomic-write';
import { createFileError } from '../io/file-errors';
import { isLocked } from '../io/file-lock';
import { readManifest } from './manifest';
import { IN_PLACE_ENTRIES, recoverInPlaceWrite, writeInPlace } from './write-in-place';

/** The output directory of a save, and the options for writing it. */
export interface Destination {
  readonly directory: string;
  /**
   * Whether an existing model may be replaced. Other files are never replaced. Undefined if the
   * calling API has no such option.
   */
  readonly overwrite?: boolean;
  /** The parent of the staging directory, on the same file system. Default: that of `directory`. */
  readonly stagingParentDirectory?: string;
}

interface DestinationState {
  /** The real path of the output directory, or its absolute path if it does not exist. */
  readonly path: string;
  readonly hasModel: boolean;
  /** Whether the directory cannot be renamed, and needs {@link writeInPlace}. */
  readonly isInPlace: boolean;
}

/** The only entry in the root of an empty ext4 volume. */
export const FSCK_DIRECTORY = 'lost+found';

/** The file that a training run locks in its checkpoint directory. */
export const LOCK_FILE_NAME = 'lock';

// See proc_pid_mountinfo(5).
const MOUNT_POINT_FIELD_INDEX = 4;

/** Returns the checkpoint directory next to the output directory `path`. */
export function getSiblingCheckpointDirectory(path: string): string {
  return `${path}.checkpoint`;
}

/** Returns the checkpoint directory of a run that saves to the real path `path`. */
export async function findCheckpointDirectory(path: string): Promise<string> {
  const innerPath = join(path, IN_PLACE_ENTRIES.checkpoint);
  if (existsSync(innerPath)) return innerPath;
  const siblingPath = getSiblingCheckpointDirectory(path);
  // The parent of a container's mount point is often read-only, or is deleted with the container.
  return !existsSync(siblingPath) && (await needsInPlaceWrite(path)) ? innerPath : siblingPath;
}

/** Creates the error for an output directory that another run has locked. */
export function createOutputBusyError(path: string): BuntaiError {
  return createFileError(
    'OUTPUT_BUSY',
    { path },
    'another run is writing to this directory. Wait for it to exit, or specify another directory.',
  );
}

/**
 * Checks that a model can be saved to `destination`, so that a long run fails before it starts. It
 * creates no files.
 * @throws {@link BuntaiError} `OUTPUT_EXISTS` or `FILE_UNWRITABLE`.
 */
export async function checkDestination(destination: Destination): Promise<void> {
  await recoverDestination(destination);
  await wrapWriteErrors(destination, async () => {
    const { path, isInPlace } = await inspectDestination(destination);
    let writtenDirectory = isInPlace ? path : dirname(path);
    while (!existsSync(writtenDirectory)) writtenDirectory = dirname(writtenDirectory);
    await access(writtenDirectory, constants.W_OK | constants.X_OK);
  });
}

/** Completes an in-place save that was killed after it had written all of its files. */
export function recoverDestination(destination: Destination): Promise<void> {
  return wrapWriteErrors(destination, () => recoverInPlaceWrite(destination.directory));
}

/**
 * Calls `writeFiles` on a staging directory, then renames that to `destination.directory`. A mount
 * point cannot be renamed, so its files are moved individually. `writeFiles` may be called twice.
 */
export async function writeModelDirectory(
  destination: Destination,
  writeFiles: (stagingDirectory: string) => Promise<void>,
): Promise<void> {
  const { directory, stagingParentDirectory } = destination;
  const stageFiles = async (stagingDirectory: string): Promise<void> => {
    await mkdir(stagingDirectory, { recursive: true });
    await writeFiles(stagingDirectory);
    for (const name of [...(await readdir(stagingDirectory, { recursive: true })), '.'])
      await fsyncPath(join(stagingDirectory, name));
  };
  await recoverDestination(destination);
  await wrapWriteErrors(destination, async () => {
    const { path, hasModel, isInPlace } = await inspectDestination(destination);
    // Only the run that holds the lock sets `stagingParentDirectory`, to its checkpoint directory.
    if (
      !stagingParentDirectory &&
      (await isLocked(join(await findCheckpointDirectory(path), LOCK_FILE_NAME)))
    )
      throw createOutputBusyError(directory);
    if (!isInPlace) {
      try {
        return await withTemporaryPath(
          join(stagingParentDirectory ?? dirname(path), 'model'),
          async (stagingDirectory) => {
            await stageFiles(stagingDirectory);
            // `rename` replaces an empty directory, and fails if a file was created in it meanwhile.
            await (hasModel
              ? replaceDirectory(stagingDirectory, path)
              : rename(stagingDirectory, path));
            await fsyncPath(dirname(path));
          },
        );
      } catch (error) {
        // `stagingParentDirectory` is on another mount, or `path` is an undetected mount point or in
        // a lower layer of an overlay file system.
        if (getErrorCode(error) !== 'EXDEV' && getErrorCode(error) !== 'EBUSY') throw error;
        await mkdir(path, { recursive: true });
      }
    }
    const isWritten = await writeInPlace(path, async (stagingDirectory) => {
      await stageFiles(stagingDirectory);
      // Detects files that were created in `path` during staging.
      await inspectDestination(destination);
    });
    if (!isWritten) throw createOutputBusyError(directory);
  });
}

/** @throws {@link BuntaiError} `OUTPUT_EXISTS` if `directory` must not be written or replaced. */
async function inspectDestination({
  directory,
  overwrite,
}: Destination): Promise<DestinationState> {
  const createExistsError = (message: string): BuntaiError =>
    createFileError('OUTPUT_EXISTS', { path: directory }, message);
  if (!existsSync(directory)) {
    const path = resolve(directory);
    for (let missingPath = path; !existsSync(missingPath); missingPath = dirname(missingPath)) {
      if (!(await lstat(missingPath).catch(() => undefined))) continue;
      throw createExistsError(
        `${missingPath} is a dangling symbolic link. Create its target, or specify another directory.`,
      );
    }
    return { path, hasModel: false, isInPlace: false };
  }
  const path = await realpath(directory);
  if (!(await stat(path)).isDirectory())
    throw createExistsError('the output path is a file. Specify a new directory.');
  const names = (await readdir(path)).filter((name) => !isReservedEntry(name));
  const hasFiles = names.length > 0;
  if (hasFiles && overwrite === undefined)
    throw createExistsError('the directory is not empty. Specify a new directory.');
  const unrelatedName = names.find((name) => !MODEL_FILE_NAMES.includes(name));
  if (unrelatedName !== undefined || (hasFiles && !(await isModelDirectory(path)))) {
    throw createExistsError(
      `the directory contains ${unrelatedName ?? names[0]}, which is not part of a model. ` +
        'Specify a new directory.',
    );
  }
  if (hasFiles && !overwrite) {
    throw createExistsError(
      'the directory already contains a model. Specify another directory, or replace the model ' +
        'with `--overwrite` (`overwrite: true`).',
    );
  }
  const isInPlace = await needsInPlaceWrite(path);
  if (path === process.cwd() && !isInPlace) {
    throw createExistsError(
      'saving replaces the output directory by a rename, so it cannot be the working directory. ' +
        'Specify a subdirectory.',
    );
  }
  return { path, hasModel: hasFiles, isInPlace };
}

/** True for a corrupt model too, so that retraining can overwrite it. */
function isModelDirectory(path: string): Promise<boolean> {
  return readManifest(path).then(
    () => true,
    (error: unknown) =>
      getErrorCode(error) !== 'NOT_A_MODEL' && existsSync(join(path, MODEL_FILES.weights)),
  );
}

/** A former mount point may still contain a checkpoint, which a rename would discard. */
async function needsInPlaceWrite(path: string): Promise<boolean> {
  if (!existsSync(path)) return false;
  return (await readdir(path)).some(isReservedEntry) || isMountPoint(path);
}

function isReservedEntry(name: string): boolean {
  return name === FSCK_DIRECTORY || Object.values<string>(IN_PLACE_ENTRIES).includes(name);
}

/**
 * Whether a file system is mounted on the existing directory `realPath`. A bind mount may have the
 * device number of its parent, so on Linux the mount table is read too.
 */
async function isMountPoint(realPath: string): Promise<boolean> {
  const [stats, parentStats] = await Promise.all([stat(realPath), stat(dirname(realPath))]);
  if (stats.dev !== parentStats.dev) return true;
  const mountTable = await readFile('/proc/self/mountinfo', 'utf8').catch(() => '');
  const escapedPath = realPath.replace(
    /[ \t\n\\]/g,
    (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return mountTable
    .split('\n')
    .some((line) => line.split(' ')[MOUNT_POINT_FIELD_INDEX] === escapedPath);
}

/** Moves `stagingDirectory` to `path`. The previous model may be left at `stagingDirectory`. */
async function replaceDirectory(stagingDirectory: string, path: string): Promise<void> {
  try {
    return await swap(stagingDirectory, path);
  } catch {
    // Some file systems, such as NFS, have no atomic exchange. Any other error recurs below.
  }
  // A kill between the two renames leaves the previous model at `backupPath`, which is neither
  // hidden nor removed as a stale file.
  const backupPath = `${path}.replaced-${randomBytes(3).toString('hex')}`;
  await rename(path, backupPath);
  try {
    await rename(stagingDirectory, path);
  } catch (error) {
    await rename(backupPath, path);
    throw error;
  }
  await rm(backupPath, { recursive: true });
}

/** Rethrows each file system error of `operation` as `FILE_UNWRITABLE`, with the path `directory`. */
async function wrapWriteErrors(
  { directory }: Destination,
  operation: () => Promise<void>,
): Promise<void> {
  try {
    await operation();
  } catch (cause) {
    if (cause instanceof BuntaiError && cause.code !== 'FILE_UNWRITABLE') throw cause;
    throw createFileError(
      'FILE_UNWRITABLE',
      { path: directory, cause },
      `the model cannot be saved to this directory (${getErrorMessage(cause).split(',')[0]}). ` +
        'Check the path, its permissions and the free disk space.',
    );
  }
}
