import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { listFiles, modelInfo } from '@huggingface/hub';
import { type Dispatcher, fetch, type RequestInit, type Response } from 'undici';
import { isPlainFileName } from '../checkpoint/weight-files';
import { BuntaiError, type ErrorCode, getErrorMessage } from '../../core/errors';
import { type CallOptions, reportProgress, throwIfAborted } from '../../core/progress';
import { createFileError } from '../../io/file-errors';
import { createDispatcher } from '../../io/download';
import type { ModelName } from './model-name';
import { MAX_RATE_LIMIT_SECONDS, parseRetrySeconds } from './rate-limit';
import { HASH_PATTERN } from './cache';
import type { HubSettings } from './settings';

const PROGRESS_INTERVAL_BYTES = 2 ** 20;
const MAX_RATE_LIMIT_RETRIES = 5;
/**
 * Backoff delays between attempts to resume a download. Receiving a new byte resets `retryCount`.
 */
const RESUME_DELAYS_SECONDS = [1, 2, 4];

/** A file in the root directory of a Hub repository. */
export interface RemoteFile {
  readonly name: string;
  readonly size: number;
  /** The SHA-256 of the contents if `isLfs`, otherwise the Git blob id. */
  readonly hash: string;
  readonly isLfs: boolean;
}

/** The commit and the files of a revision. */
export interface RevisionListing {
  readonly commit: string;
  readonly files: readonly RemoteFile[];
}

interface RequestOptions {
  /** The name of the requested file. Undefined for API requests. */
  readonly fileName?: string;
  /** Whether status 429 is retried. Default: true. */
  readonly waitForRateLimit?: boolean;
}

/**
 * Wraps `@huggingface/hub` for one repository. The library's download functions are not used,
 * because they do not retry, report progress or verify checksums.
 */
export class HubClient {
  private dispatcher: Dispatcher | undefined;
  private isTokenRejected = false;

  constructor(
    private readonly name: ModelName,
    private readonly settings: HubSettings,
    private readonly options: CallOptions,
  ) {}

  /** @throws {@link BuntaiError} `NOT_A_MODEL`, `DOWNLOAD_FAILED` or `ABORTED`. */
  async listRevision(revision: string, options: RequestOptions): Promise<RevisionListing> {
    try {
      const { repository: name } = this.name;
      const apiParameters = this.getApiParameters(options);
      const { sha: commit } = await modelInfo({
        ...apiParameters,
        name,
        revision,
        additionalFields: ['sha'],
      });
      if (!HASH_PATTERN.test(commit)) throw new Error('the response contains no commit hash');
      const files: RemoteFile[] = [];
      for await (const { type, path, size, lfs, oid } of listFiles({
        ...apiParameters,
        revision: commit,
      })) {
        if (type !== 'file' || !isPlainFileName(path)) continue;
        files.push({ name: path, size, hash: lfs?.oid ?? oid ?? '', isLfs: Boolean(lfs) });
      }
      return { commit, files };
    } catch (cause) {
      throw this.createDownloadError(
        cause,
        `there is no such directory, and the request to ${this.getHost()} failed`,
      );
    }
  }

  /** Yields the bytes of `file`, and throws if they do not match `file.size` and `file.hash`. */
  async *downloadFile(commit: string, file: RemoteFile): AsyncGenerator<Uint8Array> {
    const { name, size: totalBytes, isLfs } = file;
    const reportBytes = (downloadedBytes: number): void =>
      reportProgress(this.options, {
        type: 'download',
        file: name,
        done: downloadedBytes,
        total: totalBytes,
      });
    const hash = createHash(file.hash.length === 40 ? 'sha1' : 'sha256');
    if (!isLfs) hash.update(`blob ${totalBytes}\0`);
    try {
      reportBytes(0);
      let [downloadedBytes, reportedBytes] = [0, 0];
      for await (const chunk of this.streamFile(commit, file)) {
        throwIfAborted(this.options.signal);
        downloadedBytes += chunk.length;
        if (downloadedBytes > totalBytes)
          throw new Error(`the response is longer than the listed size of ${totalBytes} bytes`);
        hash.update(chunk);
        yield chunk;
        if (
          downloadedBytes < totalBytes &&
          downloadedBytes - reportedBytes >= PROGRESS_INTERVAL_BYTES
        )
          reportBytes((reportedBytes = downloadedBytes));
      }
      if (hash.digest('hex') !== file.hash) throw new Error('checksum mismatch');
      reportBytes(totalBytes);
    } catch (cause) {
      throw this.createDownloadError(
        cause,
        `the download of ${name} from ${this.getHost()} failed`,
      );
    }
  }

  /** Closes all connections. */
  async close(): Promise<void> {
    await this.dispatcher?.destroy();
  }

  /** Yields at least `size` bytes. An interrupted transfer is resumed with a `Range` request. */
  private async *streamFile(
    commit: string,
    { name, size }: RemoteFile,
  ): AsyncGenerator<Uint8Array> {
    const { endpoint } = this.settings;
    const url = `${endpoint}/${this.name.repository}/resolve/${commit}/${encodeURIComponent(name)}`;
    let [receivedBytes, retryCount] = [0, 0];
    do {
      try {
        const headers = receivedBytes > 0 ? { Range: `bytes=${receivedBytes}-` } : undefined;
        const response = await this.requestWithRetry(url, { headers }, { fileName: name });
        // A server that ignores `Range` sends the whole file, with status 200.
        let offset = response.status === 206 ? receivedBytes : 0;
        for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
          const newBytes = chunk.subarray(receivedBytes - offset);
          offset += chunk.length;
          if (newBytes.length === 0) continue;
          [receivedBytes, retryCount] = [offset, 0];
          yield newBytes;
        }
        if (receivedBytes < size)
          throw new Error(`the response ended after ${offset} of ${size} bytes`);
      } catch (error) {
        throwIfAborted(this.options.signal);
        const delaySeconds = RESUME_DELAYS_SECONDS[retryCount++];
        if (error instanceof BuntaiError || delaySeconds === undefined) throw error;
        await this.waitSeconds(delaySeconds);
      }
    } while (receivedBytes < size);
  }

  private getApiParameters(options: RequestOptions): {
    repo: { type: 'model'; name: string };
    hubUrl: string;
    fetch: Fetch;
  } {
    return {
      repo: { type: 'model', name: this.name.repository },
      hubUrl: this.settings.endpoint,
      fetch: ((url: string | URL, init: RequestInit = {}): Promise<unknown> =>
        this.requestWithRetry(url, init, options)) as Fetch,
    };
  }

  /** Returns a 2xx response. Status 429 is retried after the delay that the server specifies. */
  private async requestWithRetry(
    url: string | URL,
    init: RequestInit,
    { fileName, waitForRateLimit = true }: RequestOptions,
  ): Promise<Response> {
    for (let retryCount = 0; ; retryCount++) {
      const response = await this.sendRequest(url, init);
      if (response.ok) return response;
      if (response.status !== 429) throw this.createHttpError(response, fileName);
      const { host } = new URL(response.url);
      const retryAfterSeconds = parseRetrySeconds(response.headers);
      const canRetry = waitForRateLimit && retryCount < MAX_RATE_LIMIT_RETRIES;
      if (!canRetry || (retryAfterSeconds ?? 0) > MAX_RATE_LIMIT_SECONDS) {
        const retryTime = retryAfterSeconds === undefined ? 'later' : `in ${retryAfterSeconds} s`;
        const hint = this.settings.token ? '' : ', or set HF_TOKEN for a higher limit';
        const message = `the rate limit of ${host} is exceeded (HTTP status 429).`;
        throw this.createError('DOWNLOAD_FAILED', `${message} Try again ${retryTime}${hint}.`);
      }
      // The headers give whole seconds, which may be rounded down.
      const seconds = retryAfterSeconds === undefined ? 2 ** retryCount : retryAfterSeconds + 1;
      reportProgress(this.options, { type: 'rateLimit', host, seconds });
      await this.waitSeconds(seconds);
    }
  }

  /**
   * Adds the `Authorization` header for the Hub's origin only, because `@huggingface/hub` would
   * also send it to the storage hosts. `fetch` drops the header on a cross-origin redirect.
   */
  private async sendRequest(url: string | URL, init: RequestInit): Promise<Response> {
    const { token, timeoutMs } = this.settings;
    const headers = { ...(init.headers as Record<string, string> | undefined) };
    const sendsToken = token && !this.isTokenRejected && this.isHubUrl(url);
    if (sendsToken) headers.Authorization = `Bearer ${token}`;
    const dispatcher = (this.dispatcher ??= createDispatcher(timeoutMs));
    const { signal } = this.options;
    const response = await fetch(url, { ...init, headers, dispatcher, signal });
    if (!response.ok) await response.body?.cancel().catch(() => undefined);
    if (response.status !== 401 || !sendsToken || !this.isHubUrl(response.url)) return response;
    // The Hub rejects an expired token even for a public model, which needs none.
    this.isTokenRejected = true;
    return this.sendRequest(url, init);
  }

  private isHubUrl(url: string | URL): boolean {
    return new URL(url).origin === new URL(this.settings.endpoint).origin;
  }

  private waitSeconds(seconds: number): Promise<void> {
    return setTimeout(seconds * 1000, undefined, { signal: this.options.signal });
  }

  /** Returns a `BuntaiError` for a permanent failure, and a plain `Error` for a retryable one. */
  private createHttpError({ status, headers, url }: Response, fileName?: string): Error {
    const { repository, revision = 'main' } = this.name;
    const { host } = new URL(url);
    const errorCode = headers.get('X-Error-Code');
    const accessHint = this.settings.token
      ? 'check that your token is valid and has access to it'
      : 'set HF_TOKEN';
    if (errorCode === 'GatedRepo') {
      const hint = `Accept its terms at ${this.settings.endpoint}/${repository}, and ${accessHint}.`;
      return this.createError('DOWNLOAD_FAILED', `the model is gated. ${hint}`);
    }
    if (errorCode === 'RevisionNotFound') {
      return this.createError(
        'NOT_A_MODEL',
        `the repository has no branch, tag or commit ${revision} on ${host}.`,
      );
    }
    if (![401, 403, 404].includes(status)) return new Error(`HTTP status ${status}`);
    if (fileName !== undefined || (status === 403 && errorCode !== 'RepoNotFound')) {
      const message = headers.get('X-Error-Message');
      const detail = `HTTP status ${status}${message ? `: ${this.redactToken(message)}` : ''}`;
      return this.createError(
        'DOWNLOAD_FAILED',
        `${host} refused the request for ${fileName ?? 'the model'} (${detail}). Check that any ` +
          `proxy or firewall allows that host; if access is restricted, ${accessHint}.`,
      );
    }
    // The Hub returns the same response for a nonexistent repository and a private one.
    return this.createError(
      'NOT_A_MODEL',
      `there is no such directory, and ${host} has no such model (HTTP status ${status}). ` +
        `Check the name; if the model is private, ${accessHint}.`,
    );
  }

  private redactToken(text: string): string {
    const { token } = this.settings;
    return token ? text.replaceAll(token, '…') : text;
  }

  private createDownloadError(error: unknown, message: string): BuntaiError {
    throwIfAborted(this.options.signal);
    if (error instanceof BuntaiError) return error;
    // The message of a `fetch` error is always "fetch failed". The reason is in its `cause`.
    const detail =
      getErrorMessage((error as Error | undefined)?.cause ?? error) || getErrorMessage(error);
    const hint = 'Check the connection and any proxy, and try again.';
    return this.createError('DOWNLOAD_FAILED', `${message} (${this.redactToken(detail)}). ${hint}`);
  }

  private createError(code: ErrorCode, message: string): BuntaiError {
    return createFileError(code, { path: this.name.text }, message);
  }

  private getHost(): string {
    return new URL(this.settings.endpoint).host;
  }
}

type Fetch = typeof globalThis.fetch;
