import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { getErrorMessage } from '../lib/core/errors';
import { createFileError } from '../lib/io/file-errors';

/** The directories in which a benchmark run writes its files. */
export class BenchWorkspace {
  private constructor(
    /** Removed by {@link close}. */
    readonly tempDirectory: string,
    private readonly cacheDirectory: string,
  ) {}

  /**
   * Cached artifacts go into `cacheDirectory`, or into the temporary directory if there is none.
   */
  static async open(cacheDirectory?: string): Promise<BenchWorkspace> {
    if (cacheDirectory !== undefined) {
      await mkdir(cacheDirectory, { recursive: true }).catch((cause: unknown) => {
        const message = `cannot create the --keep directory (${getErrorMessage(cause)}).`;
        throw createFileError('FILE_UNWRITABLE', { path: cacheDirectory, cause }, message);
      });
    }
    const tempDirectory = await mkdtemp(join(tmpdir(), 'buntai-bench-'));
    return new BenchWorkspace(tempDirectory, resolve(cacheDirectory ?? tempDirectory));
  }

  /**
   * Returns the path of the cached file or directory `name`, calling `create` if it does not exist.
   */
  async getOrCreate(name: string, create: (path: string) => Promise<unknown>): Promise<string> {
    const path = join(this.cacheDirectory, name);
    if (existsSync(path)) return path;
    // Write and then rename, so that an interrupted run leaves no partial model at `path`.
    const temporaryPath = `${path}.unfinished`;
    await rm(temporaryPath, { recursive: true, force: true });
    await create(temporaryPath);
    await rename(temporaryPath, path);
    return path;
  }

  close(): Promise<void> {
    return rm(this.tempDirectory, { recursive: true });
  }
}
