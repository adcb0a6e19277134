import { createHash, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, rmdir, stat, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { BuntaiError } from '../../core/errors';
import { fromExactJson, toExactJson } from '../../core/exact-json';
import { throwIfAborted } from '../../core/progress';
import { fsyncPath, writeFileAtomic } from '../../io/atomic-write';
import { computeFileChecksum } from '../../io/checksum';
import { createFileError, createWriteError } from '../../io/file-errors';
import { tryLock } from '../../io/file-lock';
import { checkModelFile, readModelFile } from '../../io/untrusted-file';
import { createOutputBusyError, LOCK_FILE_NAME } from '../../model/directory';
import {
  type Checkpoint,
  deserializeCheckpoint,
  serializeCheckpoint,
  type StoredCheckpoint,
  type TensorFile,
} from './format';

/** Increment it whenever an earlier version of buntai would misread a checkpoint. */
export const CHECKPOINT_VERSION = 1;

const INDEX_FILE_NAME = 'checkpoint.json';
const MANAGED_FILE_PATTERN =
  /^(checkpoint\.json|lock|state-[0-9a-f]+\.safetensors|\.buntai-[0-9a-f]+)$/;

const indexSchema = z.object({
  format: z.literal('buntai-checkpoint'),
  formatVersion: z.int(),
  checksum: z.unknown().optional(),
  run: z.unknown().optional(),
});

/**
 * The checkpoint directory of a run, locked until {@link close}. A save writes new tensor files and then
 * atomically replaces the index that references them, so an interrupted save leaves a complete checkpoint.
 */
export class CheckpointDirectory {
  private lock: AsyncDisposable | undefined;

  private constructor(
    readonly path: string,
    /** The outermost directory that {@link acquire} created, or `path`. */
    private readonly createdRoot: string,
  ) {}

  /**
   * Creates and locks the directory.
   * @param path An absolute path.
   * @param out The output directory, for error messages.
   * @throws {@link BuntaiError} `OUTPUT_BUSY`, `OUTPUT_EXISTS` or `FILE_UNWRITABLE`.
   */
  static async acquire(path: string, out: string): Promise<CheckpointDirectory> {
    const names = await readdir(path).catch(() => []);
    const unrelatedName = names.find(
      (name) => !name.startsWith('.') && !MANAGED_FILE_PATTERN.test(name),
    );
    if (unrelatedName !== undefined) {
      const message = `the checkpoint directory contains the unrelated entry ${unrelatedName}. Move it, or use an output directory other than ${out}.`;
      throw createFileError('OUTPUT_EXISTS', { path }, message);
    }
    try {
      const createdRoot = (await mkdir(path, { recursive: true })) ?? path;
      const directory = new CheckpointDirectory(path, createdRoot);
      directory.lock = await tryLock(join(path, LOCK_FILE_NAME));
      if (directory.lock) return directory;
    } catch (cause) {
      throw createWriteError(path, cause);
    }
    throw createOutputBusyError(out);
  }

  hasCheckpoint(): boolean {
    return existsSync(this.getFilePath(INDEX_FILE_NAME));
  }

  /**
   * Reads the checkpoint, if there is one, and verifies all of its checksums.
   * @throws {@link BuntaiError} `CORRUPT_MODEL`, or `UNSUPPORTED_FORMAT` for a newer format version.
   */
  async read(signal?: AbortSignal): Promise<Checkpoint | undefined> {
    if (!this.hasCheckpoint()) return undefined;
    const indexPath = this.getFilePath(INDEX_FILE_NAME);
    const index = await readModelFile(indexPath)
      .then((json) => indexSchema.parse(fromExactJson(json.toString())))
      .catch((cause: unknown) => Promise.reject(this.createCorruptionError(indexPath, cause)));
    if (index.formatVersion > CHECKPOINT_VERSION) {
      throw createFileError(
        'UNSUPPORTED_FORMAT',
        { path: indexPath },
        `the checkpoint has format version ${index.formatVersion}, and this version of buntai supports up to ` +
          `${CHECKPOINT_VERSION}. Upgrade buntai.`,
      );
    }
    if (index.checksum !== computeJsonChecksum(index.run ?? null))
      throw this.createCorruptionError(indexPath);
    const checkpoint = deserializeCheckpoint(index.run as StoredCheckpoint);
    for (const { name, checksum } of listTensorFiles(checkpoint)) {
      if (!MANAGED_FILE_PATTERN.test(name)) throw this.createCorruptionError(indexPath);
      const path = this.getFilePath(name);
      const actualChecksum = await checkModelFile(path)
        .then(() => computeFileChecksum(path, signal))
        .catch(() => undefined);
      throwIfAborted(signal);
      if (actualChecksum !== checksum) throw this.createCorruptionError(path);
    }
    await this.removeStaleFiles(checkpoint);
    return checkpoint;
  }

  /**
   * Checks that the disk has space for twice `byteCount`, because a save deletes the previous tensor
   * file only after the new one is complete.
   * @param existingFile Its size counts as available space.
   * @throws {@link BuntaiError} `FILE_UNWRITABLE`.
   */
  async checkDiskSpace(byteCount: number, existingFile: TensorFile | undefined): Promise<void> {
    const disk = await statfs(this.path).catch(() => undefined);
    // Some network file systems report 0 blocks.
    if (!disk?.blocks) return;
    const existingBytes = existingFile
      ? (await this.wrapWriteErrors(() => stat(this.getFilePath(existingFile.name)))).size
      : 0;
    const requiredBytes = 2 * byteCount - existingBytes;
    const freeBytes = disk.bavail * disk.bsize;
    if (freeBytes >= requiredBytes) return;
    const formatMegabytes = (count: number): string => `${count.toLocaleString('en')} MB`;
    throw createFileError(
      'FILE_UNWRITABLE',
      { path: this.path },
      `the model and its checkpoints need ${formatMegabytes(Math.ceil(requiredBytes / 1e6))}, and the disk has ` +
        `${formatMegabytes(Math.floor(freeBytes / 1e6))} free. Free disk space, or use an output directory on another disk.`,
    );
  }

  getFilePath(name: string): string {
    return join(this.path, name);
  }

  /** Creates a tensor file, which becomes part of the checkpoint once {@link write} references it. */
  async addTensorFile(writeTensors: (path: string) => Promise<void>): Promise<TensorFile> {
    const name = `state-${randomBytes(6).toString('hex')}.safetensors`;
    const path = this.getFilePath(name);
    return this.wrapWriteErrors(async () => {
      await writeTensors(path);
      const [checksum] = await Promise.all([computeFileChecksum(path), fsyncPath(path)]);
      return { name, checksum };
    }).catch(async (error: unknown) => {
      await rm(path, { force: true });
      throw error;
    });
  }

  /** Replaces the checkpoint atomically. */
  async write(checkpoint: Checkpoint): Promise<void> {
    const header = { format: 'buntai-checkpoint', formatVersion: CHECKPOINT_VERSION };
    const run = serializeCheckpoint(checkpoint);
    await this.wrapWriteErrors(async () => {
      const json = toExactJson({ ...header, checksum: computeJsonChecksum(run), run });
      await writeFileAtomic(this.getFilePath(INDEX_FILE_NAME), json);
      await fsyncPath(this.path);
      await this.removeStaleFiles(checkpoint);
    });
  }

  /** Deletes the checkpoint. */
  async clear(): Promise<void> {
    await this.wrapWriteErrors(async () => {
      await rm(this.getFilePath(INDEX_FILE_NAME), { force: true });
      await this.removeStaleFiles();
    });
  }

  /** Releases the lock, and removes the directories up to `createdRoot` that are empty. */
  async close(): Promise<void> {
    await this.lock?.[Symbol.asyncDispose]();
    for (let path = this.path; path.length >= this.createdRoot.length; path = dirname(path))
      await rmdir(path).catch(() => {});
  }

  /** Removes the files of previous checkpoints and of interrupted saves. */
  private async removeStaleFiles(current?: Checkpoint): Promise<void> {
    const tensorFiles = current ? listTensorFiles(current) : [];
    const usedNames = [INDEX_FILE_NAME, LOCK_FILE_NAME, ...tensorFiles.map(({ name }) => name)];
    for (const name of await readdir(this.path)) {
      if (MANAGED_FILE_PATTERN.test(name) && !usedNames.includes(name))
        await rm(this.getFilePath(name), { recursive: true });
    }
  }

  private wrapWriteErrors<T>(operation: () => Promise<T>): Promise<T> {
    return operation().catch((cause: unknown) => {
      throw createWriteError(this.path, cause, 'the checkpoint cannot be written');
    });
  }

  private createCorruptionError(path: string, cause?: unknown): BuntaiError {
    const message = `the checkpoint is corrupt. Delete ${this.path} to restart training.`;
    return createFileError('CORRUPT_MODEL', { path, cause }, message);
  }
}

function computeJsonChecksum(value: unknown): string {
  return createHash('sha256').update(toExactJson(value)).digest('hex');
}

function listTensorFiles({ models }: Checkpoint): TensorFile[] {
  return models.flatMap(({ tensorFile }) => tensorFile ?? []);
}
