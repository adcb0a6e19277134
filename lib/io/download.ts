import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { type Dispatcher, EnvHttpProxyAgent, fetch } from 'undici';

/**
 * Creates a dispatcher whose requests fail after `idleTimeoutMs` without data. Unlike Node's
 * built-in `fetch`, it uses the proxy environment variables, which many servers require.
 */
export function createDispatcher(idleTimeoutMs: number): Dispatcher {
  return new EnvHttpProxyAgent({ headersTimeout: idleTimeoutMs, bodyTimeout: idleTimeoutMs });
}

const IDLE_TIMEOUT_MS = 30_000;

/** The options of {@link downloadFile}. */
export interface DownloadOptions {
  readonly signal?: AbortSignal;
  /** Called with the cumulative byte count after each chunk. Throwing stops the download. */
  readonly onBytes?: (receivedBytes: number) => void;
}

/** Downloads `url` to the file `path`. */
export async function downloadFile(
  url: string,
  path: string,
  { signal, onBytes }: DownloadOptions = {},
): Promise<void> {
  const dispatcher = createDispatcher(IDLE_TIMEOUT_MS);
  let receivedBytes = 0;
  try {
    const response = await fetch(url, { dispatcher, signal });
    if (!response.ok || !response.body) throw new Error(`HTTP status ${response.status}`);
    await pipeline(
      response.body,
      async function* (chunks: AsyncIterable<Uint8Array>) {
        for await (const chunk of chunks) {
          receivedBytes += chunk.length;
          onBytes?.(receivedBytes);
          yield chunk;
        }
      },
      createWriteStream(path),
    );
  } finally {
    await dispatcher.destroy();
  }
}
