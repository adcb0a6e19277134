import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { getErrorCode } from '../../core/errors';
import { type CallOptions, reportProgress } from '../../core/progress';
import { createWriteError } from '../../io/file-errors';
import { hashJson, readArtifact, type ArtifactCache } from '../artifact-cache';

/** The files that each run of an experiment writes in its output directory. */
export const RESULT_FILES = { report: 'report.html', results: 'results.json' } as const;

const HASH_DIGIT_COUNT = 16;

/** Moves the results and the report of another implementation of buntai into `archive/`. */
export async function archiveResults(cache: ArtifactCache, options: CallOptions): Promise<void> {
  const resultsPath = join(cache.directory, RESULT_FILES.results);
  if (!existsSync(resultsPath)) return;
  // A corrupt file is not archived; this run overwrites it.
  const results = await readArtifact<{ implementation?: string }>(resultsPath).catch(
    () => undefined,
  );
  if (!results || results.implementation === cache.implementation) return;
  const archiveDirectory = join(
    cache.directory,
    'archive',
    hashJson(results).slice(0, HASH_DIGIT_COUNT),
  );
  try {
    await mkdir(archiveDirectory, { recursive: true });
    for (const name of Object.values(RESULT_FILES)) {
      await rename(join(cache.directory, name), join(archiveDirectory, name)).catch(
        (error: unknown) => {
          // A run with no finished cell writes no report, and a concurrent run may have moved
          // either file.
          if (getErrorCode(error) !== 'ENOENT') throw error;
        },
      );
    }
  } catch (cause) {
    throw createWriteError(archiveDirectory, cause);
  }
  reportProgress(options, { type: 'archive', path: archiveDirectory });
}
