// Saves a model inside a directory that cannot be renamed, such as a mount point. The new files are
// complete and flushed before any previous file is removed, and the name of their directory records
// the phase, so the next writer can complete a save that was killed.
import { existsSync } from 'node:fs';
import { readdir, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import {
  CHECKPOINT_FILES,
  MODEL_FILES,
  MODEL_FILE_NAMES,
} from '../huggingface/checkpoint/model-files';
import { tryLock } from '../io/file-lock';
import { fsyncPath } from '../io/atomic-write';

/** The entries that buntai creates inside such a directory, besides the model's files. */
export const IN_PLACE_ENTRIES = {
  checkpoint: '.buntai-checkpoint',
  lock: '.buntai-lock',
  /** The new files, while they are written. */
  staging: '.buntai-staging',
  /** The new files, while the previous model's are removed. */
  committed: '.buntai-committed',
  /** The new files that are still to be moved. */
  moving: '.buntai-moving',
} as const;

// A loader opens one of these first, so they are removed first and moved last.
const MANIFEST_NAMES: readonly string[] = [MODEL_FILES.manifest, CHECKPOINT_FILES.config];

/**
 * Replaces any model in `directory` with the files that `stageFiles` writes and flushes.
 * @param stageFiles Creates `stagingDirectory`. It runs under the lock.
 * @returns `false` if another writer holds the lock on `directory`.
 */
export async function writeInPlace(
  directory: string,
  stageFiles: (stagingDirectory: string) => Promise<void>,
): Promise<boolean> {
  await using lock = await tryLock(join(directory, IN_PLACE_ENTRIES.lock));
  if (!lock) return false;
  await installCommittedFiles(directory);
  const stagingDirectory = join(directory, IN_PLACE_ENTRIES.staging);
  await rm(stagingDirectory, { recursive: true, force: true });
  try {
    await stageFiles(stagingDirectory);
    await rename(stagingDirectory, join(directory, IN_PLACE_ENTRIES.committed));
  } finally {
    await rm(stagingDirectory, { recursive: true, force: true });
  }
  await installCommittedFiles(directory);
  return true;
}

/** Completes a {@link writeInPlace} that was killed after its commit. Otherwise it writes nothing. */
export async function recoverInPlaceWrite(directory: string): Promise<void> {
  const { committed, moving, lock: lockName } = IN_PLACE_ENTRIES;
  if (![committed, moving].some((name) => existsSync(join(directory, name)))) return;
  await using lock = await tryLock(join(directory, lockName));
  if (lock) await installCommittedFiles(directory);
}

async function installCommittedFiles(directory: string): Promise<void> {
  const committedDirectory = join(directory, IN_PLACE_ENTRIES.committed);
  const movingDirectory = join(directory, IN_PLACE_ENTRIES.moving);
  if (existsSync(committedDirectory)) {
    await fsyncPath(directory);
    for (const name of sortManifestsLast(MODEL_FILE_NAMES).reverse())
      await rm(join(directory, name), { force: true });
    await rename(committedDirectory, movingDirectory);
  }
  if (!existsSync(movingDirectory)) return;
  await fsyncPath(directory);
  for (const name of sortManifestsLast(await readdir(movingDirectory)))
    await rename(join(movingDirectory, name), join(directory, name));
  await rmdir(movingDirectory);
  await fsyncPath(directory);
}

function sortManifestsLast(names: readonly string[]): string[] {
  const getOrder = (name: string): number => Number(MANIFEST_NAMES.includes(name));
  return names.toSorted((left, right) => getOrder(left) - getOrder(right));
}
