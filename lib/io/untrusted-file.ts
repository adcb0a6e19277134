import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import type { z } from 'zod';
import { BuntaiError } from '../core/errors';

// Four times the size of mT5's tokenizer.json, and small enough to parse within the heap limit.
const MAX_PARSED_FILE_BYTES = 2 ** 26;
// A Zod issue takes about 100 times the bytes of its invalid array element, so longer JSON is
// validated without collecting issues.
const MAX_DETAILED_ERROR_JSON_LENGTH = 2 ** 16;

function createCorruptModelError(path: string, problem: string): BuntaiError {
  return new BuntaiError('CORRUPT_MODEL', `${path}: ${problem}`, { path });
}

/** In the Hugging Face cache, each file of a snapshot is a symbolic link to a blob. */
function getAllowedLinkDirectories(directory: string): string[] {
  const repositoryDirectory = /^(.*)[/\\]snapshots[/\\]/.exec(directory)?.[1];
  if (repositoryDirectory === undefined) return [directory];
  return [
    directory,
    join(repositoryDirectory, 'blobs'),
    join(dirname(repositoryDirectory), 'blobs'),
  ];
}

/**
 * Checks that `path` resolves to a regular file in the model directory, and returns its size in
 * bytes. Reading a FIFO would block, a device has no EOF, and a symbolic link could expose any
 * file.
 * @throws {@link BuntaiError} `CORRUPT_MODEL`. File system errors propagate unchanged.
 */
export async function checkModelFile(path: string): Promise<number> {
  const [stats, realPath, directory] = await Promise.all([
    stat(path),
    realpath(path),
    realpath(dirname(path)),
  ]);
  if (!stats.isFile())
    throw createCorruptModelError(path, 'not a regular file. Copy or download the model again.');
  if (
    !getAllowedLinkDirectories(directory).some((allowed) => realPath.startsWith(join(allowed, sep)))
  ) {
    const hint = 'If you trust it, copy the directory with `cp -rL`.';
    throw createCorruptModelError(
      path,
      `the symbolic link points outside the model directory. ${hint}`,
    );
  }
  return stats.size;
}

/** Reads a model file that is parsed in memory. Throws as {@link checkModelFile} does. */
export async function readModelFile(path: string): Promise<Buffer> {
  if ((await checkModelFile(path)) <= MAX_PARSED_FILE_BYTES) return readFile(path);
  const limit = `${MAX_PARSED_FILE_BYTES / 2 ** 20} MiB`;
  throw createCorruptModelError(
    path,
    `the file size exceeds the limit of ${limit} for this file type.`,
  );
}

/** Parses `json` and validates it against `schema`. Syntax and validation errors propagate. */
export function parseUntrustedJson<T>(json: string, schema: z.ZodType<T>): T {
  const value: unknown = JSON.parse(json);
  if (json.length > MAX_DETAILED_ERROR_JSON_LENGTH && !schema.validate(value))
    throw new Error('the JSON does not match its schema');
  return schema.parse(value);
}
