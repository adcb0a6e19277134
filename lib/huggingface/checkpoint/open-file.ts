import { open } from 'node:fs/promises';
import type { z } from 'zod';
import { BuntaiError, getErrorCode, getErrorMessage } from '../../core/errors';
import { checkModelFile, readModelFile } from '../../io/untrusted-file';
import { createFileError } from '../../io/file-errors';
import { createCorruptModelError, parseModelJson } from './model-files';

/**
 * The size limit for JSON files and tensor indexes. It is many times the index of the largest T5,
 * and small enough to parse synchronously.
 */
export const MAX_INDEX_BYTES = 2 ** 21;

const MAX_READ_BYTES = 2 ** 24;
const LFS_POINTER_PREFIX = 'version https://git-lfs.github.com/spec/';

/** A model file that is open for reading. */
export interface ModelFile {
  readonly path: string;
  readonly size: number;
  /**
   * Reads exactly `length` bytes into an unpooled buffer. The range is checked before allocation.
   */
  read(position: number, length: number): Promise<Buffer>;
  close(): Promise<void>;
}

/** Creates the error for a file that ends before the end of `section`. */
export function createTruncatedFileError(
  { path, size }: Pick<ModelFile, 'path' | 'size'>,
  section: string,
): BuntaiError {
  return createCorruptModelError(
    path,
    `the file is truncated: it ends at byte ${size}, before the end of ${section}`,
  );
}

/** Returns a `catch` handler that rethrows an I/O error for `path` as a `BuntaiError`. */
export function createReadErrorHandler(path: string): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof BuntaiError) throw cause;
    if (getErrorCode(cause) === 'ENOENT')
      throw createCorruptModelError(path, 'the file is missing', cause);
    const message = `the file cannot be read (${getErrorMessage(cause)}). Check its permissions.`;
    throw createFileError('FILE_UNREADABLE', { path, cause }, message);
  };
}

/** @throws {@link BuntaiError} `CORRUPT_MODEL` if `path` is missing, or else `FILE_UNREADABLE`. */
export async function openModelFile(path: string): Promise<ModelFile> {
  const throwReadError = createReadErrorHandler(path);
  const size = await checkModelFile(path).catch(throwReadError);
  const handle = await open(path).catch(throwReadError);
  const read = async (position: number, length: number): Promise<Buffer> => {
    if (position + length > size) throw createTruncatedFileError({ path, size }, 'its contents');
    const bytes = Buffer.alloc(length);
    for (let offset = 0; offset < length;) {
      const chunkLength = Math.min(length - offset, MAX_READ_BYTES);
      const { bytesRead } = await handle
        .read(bytes, offset, chunkLength, position + offset)
        .catch(throwReadError);
      if (bytesRead === 0)
        throw createCorruptModelError(path, 'the file was truncated while it was being read');
      offset += bytesRead;
    }
    return bytes;
  };
  return { path, size, read, close: () => handle.close() };
}

/** Opens `path`, rejects a Git LFS pointer, runs `callback` and closes the file. */
export async function withModelFile<T>(
  path: string,
  callback: (file: ModelFile) => Promise<T>,
): Promise<T> {
  const file = await openModelFile(path);
  try {
    const header = await file.read(0, Math.min(file.size, LFS_POINTER_PREFIX.length));
    if (header.toString() === LFS_POINTER_PREFIX) {
      const message = 'the file is a Git LFS pointer. Run `git lfs pull` in its directory.';
      throw createFileError('CORRUPT_MODEL', { path }, message);
    }
    return await callback(file);
  } finally {
    await file.close();
  }
}

/** Reads an entire model file. Throws the same errors as {@link openModelFile}. */
export function readModelBytes(path: string): Promise<Buffer> {
  return readModelFile(path).catch(createReadErrorHandler(path));
}

/** Reads a JSON file of at most {@link MAX_INDEX_BYTES}, and validates it against `schema`. */
export function readModelJson<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  return withModelFile(path, async (file) => {
    if (file.size > MAX_INDEX_BYTES)
      throw createCorruptModelError(
        path,
        `the file is too large: ${file.size} bytes, with a limit of ${MAX_INDEX_BYTES}`,
      );
    return parseModelJson(path, new TextDecoder().decode(await file.read(0, file.size)), schema);
  });
}
