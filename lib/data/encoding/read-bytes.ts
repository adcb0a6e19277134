import { addAbortListener } from 'node:events';
import { createReadStream, fstatSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { addAbortSignal, Readable } from 'node:stream';
import { BuntaiError } from '../../core/errors';
import { createArgumentError } from '../../core/options';
import { throwIfAborted } from '../../core/progress';
import { createReadError } from '../../io/file-errors';
import { LIMITS, createLimitError } from '../limits';

/** The path of a file or a pipe, or a stream of bytes such as `process.stdin`. */
export type Input = string | AsyncIterable<Uint8Array>;

/** A chunk of this size decodes within a few milliseconds. */
export const CHUNK_BYTES = 2 ** 18;
// A child of a Node process has a socket as its standard input, which cannot be opened by path.
const STDIN_PATH = '/dev/stdin';

/** Returns the name of `input` for messages. */
export function getInputName(input: Input): string {
  if (typeof input === 'string') return input === STDIN_PATH ? 'standard input' : input;
  return isStandardInput(input) ? 'standard input' : 'the input stream';
}

/** Reads all of `input`, in chunks. An abort rejects immediately, even while a read is blocked. */
export async function readChunks(input: Input, signal?: AbortSignal): Promise<Uint8Array[]> {
  throwIfAborted(signal);
  let listener: Disposable | undefined;
  try {
    return await new Promise((resolve, reject) => {
      listener = signal && addAbortListener(signal, reject);
      collectChunks(input, signal).then(resolve, reject);
    });
  } catch (cause) {
    throw wrapReadError(input, cause, signal);
  } finally {
    listener?.[Symbol.dispose]();
  }
}

async function collectChunks(input: Input, signal: AbortSignal | undefined): Promise<Uint8Array[]> {
  checkSize(getInputName(input), (await getInputSize(input)) ?? 0);
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  for await (const chunk of rechunkStream(openStream(input), signal)) {
    byteCount += chunk.byteLength;
    checkSize(getInputName(input), byteCount);
    chunks.push(chunk);
  }
  return chunks;
}

/**
 * Yields the bytes of `input` as they arrive. An abort destroys the stream, even while a read is
 * blocked.
 */
export async function* streamBytes(input: Input, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  try {
    const stream = openStream(input);
    if (signal && stream instanceof Readable) addAbortSignal(signal, stream);
    yield* rechunkStream(stream, signal);
  } catch (cause) {
    throw wrapReadError(input, cause, signal);
  }
}

/**
 * Returns the size in bytes of a regular file, and `undefined` for any input whose reads can block.
 */
export async function getInputSize(input: Input): Promise<number | undefined> {
  const path = typeof input === 'string' && input !== STDIN_PATH ? input : undefined;
  if (path === undefined && input !== STDIN_PATH && !isStandardInput(input)) return undefined;
  try {
    const stats = path === undefined ? fstatSync(0) : await stat(path);
    return stats.isFile() ? stats.size : undefined;
  } catch {
    // The subsequent read reports the error.
    return undefined;
  }
}

function openStream(input: Input): AsyncIterable<unknown> {
  if (input === STDIN_PATH) return process.stdin;
  return typeof input === 'string'
    ? createReadStream(input, { highWaterMark: CHUNK_BYTES })
    : input;
}

function isStandardInput(input: Input): boolean {
  return (input as { fd?: unknown }).fd === 0;
}

async function* rechunkStream(
  stream: AsyncIterable<unknown>,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  for await (const chunk of stream) {
    throwIfAborted(signal);
    if (!ArrayBuffer.isView(chunk))
      throw createArgumentError('A chunk of the stream', 'bytes', chunk);
    for (let offset = 0; offset < chunk.byteLength; offset += CHUNK_BYTES) {
      const length = Math.min(CHUNK_BYTES, chunk.byteLength - offset);
      yield Buffer.from(chunk.buffer, chunk.byteOffset + offset, length);
    }
  }
}

function wrapReadError(input: Input, cause: unknown, signal?: AbortSignal): BuntaiError {
  throwIfAborted(signal);
  return cause instanceof BuntaiError ? cause : createReadError(getInputName(input), cause);
}

function checkSize(path: string, byteCount: number): void {
  if (byteCount > LIMITS.sizeMib * 2 ** 20) throw createLimitError('sizeMib', { path });
}
