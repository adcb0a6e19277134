import { setTimeout } from 'node:timers/promises';
import { type CallOptions, throwIfAborted } from '../../core/progress';
import { createFileError } from '../../io/file-errors';
import { fetchModelFiles } from './fetch-model-files';
import type { HubClient, RevisionListing } from './client';
import type { ModelName } from './model-name';
import { HASH_PATTERN, RepositoryCache } from './cache';
import { getHubCacheDirectory, findOfflineVariable, readHubSettings } from './settings';

/**
 * Updates the cached copy of a model, and returns its snapshot directory. Falls back to a complete
 * cached snapshot if the Hub is unavailable.
 */
export async function downloadModel(name: ModelName, options: CallOptions): Promise<string> {
  const cache = new RepositoryCache(name.repository);
  const { revision = 'main' } = name;
  const cachedDirectory = await findCachedSnapshot(cache, revision);
  const getCachedOrThrow = (error: unknown): string => {
    throwIfAborted(options.signal);
    if (cachedDirectory === undefined) throw error;
    return cachedDirectory;
  };

  const offlineVariable = findOfflineVariable();
  if (offlineVariable) {
    const message =
      `there is no such directory, ${getHubCacheDirectory()} contains no complete copy of the model, ` +
      `and ${offlineVariable} disables downloads. Check the name, or unset that variable.`;
    return getCachedOrThrow(createFileError('DOWNLOAD_FAILED', { path: name.text }, message));
  }

  const client = await createClient(name, options);
  try {
    let listing: RevisionListing;
    try {
      listing = await client.listRevision(revision, {
        waitForRateLimit: cachedDirectory === undefined,
      });
    } catch (error) {
      return getCachedOrThrow(error);
    }
    await downloadSnapshot(cache, name, client, listing);
    // The error is ignored so that a read-only cache remains usable.
    await cache.setCommit(revision, listing.commit).catch(() => undefined);
    return cache.getSnapshotDirectory(listing.commit);
  } finally {
    await client.close();
  }
}

async function createClient(name: ModelName, options: CallOptions): Promise<HubClient> {
  const settings = await readHubSettings();
  /* eslint-disable @typescript-eslint/no-require-imports -- slow to load, so loaded on first use */
  for (const library of ['undici', '@huggingface/hub']) {
    require(library);
    await setTimeout();
  }
  const { HubClient } = require('./client') as typeof import('./client');
  /* eslint-enable @typescript-eslint/no-require-imports */
  return new HubClient(name, settings, options);
}

function downloadSnapshot(
  cache: RepositoryCache,
  { text: displayName }: ModelName,
  client: HubClient,
  { commit, files }: RevisionListing,
): Promise<void> {
  const fetchFile = async (name: string): Promise<void> => {
    const file = files.find((candidate) => candidate.name === name)!;
    // `file.hash` becomes a file name in `blobs/`.
    if (!HASH_PATTERN.test(file.hash)) {
      const message = `the server lists no checksum for ${name}. Check HF_ENDPOINT and HF_TOKEN.`;
      throw createFileError('DOWNLOAD_FAILED', { path: displayName }, message);
    }
    await cache.addFile(commit, file, () => client.downloadFile(commit, file));
  };
  const fileNames = files.map(({ name }) => name);
  return fetchModelFiles({
    displayName,
    directory: cache.getSnapshotDirectory(commit),
    fileNames,
    fetchFile,
  });
}

async function findCachedSnapshot(
  cache: RepositoryCache,
  revision: string,
): Promise<string | undefined> {
  const commit = await cache.resolveCommit(revision);
  if (!commit) return undefined;
  const directory = cache.getSnapshotDirectory(commit);
  const fileNames = await cache.listFiles(commit);
  return fetchModelFiles({
    displayName: directory,
    directory,
    fileNames,
    fetchFile: () => Promise.resolve(),
  }).then(
    () => directory,
    () => undefined,
  );
}
