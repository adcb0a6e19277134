import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';

/**
 * Makes every `process.stdout.write` write all of its bytes or emit `error`.
 *
 * Pipes and terminals are sockets, which do so already. For a file, Node calls `writeSync` once and
 * ignores the byte count, so a full disk or a file size limit truncates the output without an error.
 */
export function enforceCompleteWrites(): void {
  const stdout: Writable = process.stdout;
  if (stdout instanceof Socket) return;
  stdout._write = (chunk: Buffer, _encoding, callback): void => {
    try {
      // `writeFileSync` retries after a short write, and the retry throws the cause, such as
      // ENOSPC.
      writeFileSync(process.stdout.fd, chunk);
    } catch (error) {
      return callback(error as Error);
    }
    callback();
  };
}
