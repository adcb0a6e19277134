import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { BuntaiError, getErrorMessage } from '../core/errors';
import { getImplementationId } from '../core/implementation';
import { fsyncPath, withTemporaryPath, writeFileAtomic } from '../io/atomic-write';
import { createFileError, createWriteError } from '../io/file-errors';
import { isLocked, tryLock } from '../io/file-lock';
import { FSCK_DIRECTORY } from '../model/directory';
import type { StageCache } from '../training/hooks';
import type { TrainingHistory } from '../training/trainer';

/**
 * An artifact that a cell depends on does not exist yet, for example because another run is
 * creating it.
 */
export class ArtifactPendingError extends BuntaiError {
  /** @param lockPath The lock file that the other run holds. */
  constructor(private readonly lockPath?: string) {
    super('INTERNAL', 'A required artifact of the experiment is not available yet.');
  }

  /** Whether the other run still holds `lockPath`, in which case a retry would fail again. */
  async isLockHeld(): Promise<boolean> {
    return this.lockPath !== undefined && isLocked(this.lockPath);
  }
}

/** Returns the hexadecimal SHA-256 of `JSON.stringify(value)`. */
export function hashJson(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

const SUBDIRECTORIES = ['cells', 'stages'];
const HASH_DIGIT_COUNT = 16;

/**
 * An experiment's output directory, as a content-addressed cache. Each artifact is named by a hash
 * of its inputs and written atomically, so runs can be interrupted, resumed and run concurrently.
 */
export class ArtifactCache {
  private constructor(
    readonly directory: string,
    /**
     * The implementation ID. It is part of every cache key, so one implementation of buntai never
     * reads another's artifacts.
     */
    readonly implementation: string,
  ) {}

  /**
   * @throws {@link BuntaiError} `OUTPUT_EXISTS` if `directory` contains unrelated files, or
   *   `FILE_UNWRITABLE`.
   */
  static async open(directory: string): Promise<ArtifactCache> {
    const names = await readdir(directory).catch((): string[] => []);
    const isEmpty = names.every((name) => name.startsWith('.') || name === FSCK_DIRECTORY);
    if (!isEmpty && !names.includes(SUBDIRECTORIES[0]!)) {
      throw createFileError(
        'OUTPUT_EXISTS',
        { path: directory },
        'the directory contains other files. Set `out` to a new directory, or to the output ' +
          'directory of an experiment.',
      );
    }
    for (const subdirectory of SUBDIRECTORIES) {
      await mkdir(join(directory, subdirectory), { recursive: true }).catch((cause: unknown) => {
        throw createWriteError(directory, cause);
      });
    }
    return new ArtifactCache(directory, await getImplementationId());
  }

  /** Returns the path of the `CellMeasurement` of the cell that `inputs` determine. */
  getCellPath(inputs: unknown): string {
    return join(this.directory, 'cells', `${this.hashInputs(inputs)}.json`);
  }

  /** Returns the path of an intermediate artifact that cells share, such as a base model. */
  getStagePath(kind: string, inputs: unknown): string {
    return join(this.directory, 'stages', `${kind}-${this.hashInputs(inputs)}`);
  }

  private hashInputs(inputs: unknown): string {
    return hashJson([this.implementation, inputs]).slice(0, HASH_DIGIT_COUNT);
  }
}

/**
 * Calls `create` to write the file or directory at `path`, unless it exists.
 * @throws {@link ArtifactPendingError} if another run is creating it.
 */
export async function createIfMissing(path: string, create: () => Promise<void>): Promise<void> {
  if (existsSync(path)) return;
  await withLock(path, async () => {
    if (existsSync(path)) return;
    await create().catch(async (error: unknown) => {
      // A diverged training run saves its best weights, which must not count as a complete stage.
      await rm(path, { recursive: true, force: true });
      throw error;
    });
  });
}

/**
 * Runs `action` while holding an exclusive lock on `path`. It does not wait for the lock.
 * @throws {@link ArtifactPendingError} if another run holds the lock.
 */
export async function withLock<T>(path: string, action: () => Promise<T>): Promise<T> {
  const lockPath = `${path}.lock`;
  await using lock = await tryLock(lockPath).catch((cause: unknown) => {
    throw createWriteError(path, cause);
  });
  if (!lock) throw new ArtifactPendingError(lockPath);
  return await action();
}

/** Writes `value` atomically: as JSON if `path` ends in `.json`, otherwise in V8's format. */
export async function writeArtifact(path: string, value: unknown): Promise<void> {
  const contents = path.endsWith('.json')
    ? `${JSON.stringify(value, null, 2)}\n`
    : serialize(value);
  await writeFileAtomic(path, contents).catch((cause: unknown) => {
    throw createWriteError(path, cause);
  });
}

/** Reads a value that {@link writeArtifact} wrote. */
export async function readArtifact<T>(path: string): Promise<T> {
  try {
    const bytes = await readFile(path);
    return (path.endsWith('.json') ? JSON.parse(bytes.toString()) : deserialize(bytes)) as T;
  } catch (cause) {
    throw createFileError(
      'FILE_UNREADABLE',
      { path, cause },
      `the cached artifact is corrupt (${getErrorMessage(cause)}). Delete it, and the next run ` +
        'recreates it.',
    );
  }
}

/**
 * Caches a supervised stage: its `TrainingHistory` at `stagePath`, and its tensors at `stagePath` +
 * `.safetensors`. The history is written last, so its existence implies a complete entry.
 */
export function createStageCache(stagePath: string): StageCache {
  const path = `${stagePath}.safetensors`;
  return async (create) => {
    let isNew = false;
    await createIfMissing(stagePath, async () => {
      const { history, write } = await create();
      await withTemporaryPath(path, async (temporaryPath) => {
        await write(temporaryPath);
        await fsyncPath(temporaryPath);
        await rename(temporaryPath, path);
      }).catch((cause: unknown) => Promise.reject(createWriteError(path, cause)));
      await writeArtifact(stagePath, history);
      isNew = true;
    });
    return isNew ? undefined : { history: await readArtifact<TrainingHistory>(stagePath), path };
  };
}
