import { once } from 'node:events';
import type { Writable } from 'node:stream';

/** Buffers the lines of one event loop tick, and writes them in one system call. */
export class LineWriter {
  private buffer = '';

  constructor(private readonly stream: Writable) {}

  write(line: string): void {
    if (this.buffer === '') process.nextTick(() => this.flush());
    this.buffer += `${line}\n`;
  }

  flush(): void {
    if (this.buffer !== '') this.stream.write(this.buffer);
    this.buffer = '';
  }

  /** Resolves at the next `drain` event. Call it only if `stream.writableNeedDrain` is true. */
  async waitForDrain(): Promise<void> {
    await once(this.stream, 'drain');
  }
}
