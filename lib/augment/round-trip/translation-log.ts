import { createHash } from 'node:crypto';
import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { throwIfAborted } from '../../core/progress';
import { createWriteError, createReadError } from '../../io/file-errors';
import { formatJsonLine } from '../../data/formats/json/json-lines';
import type { Language } from './translator';

/** A text and its translation. */
export type TranslationEntry = readonly [text: string, translation: string];

const entrySchema = z.tuple([z.string(), z.string()]);

/**
 * An append-only JSON Lines file of one translator's translations into one language. A killed
 * process loses at most the batch being written, and concurrent processes can share the file.
 */
export class TranslationLog {
  private constructor(
    private readonly path: string,
    private readonly handle: FileHandle,
  ) {}

  /** @throws {@link BuntaiError} `FILE_UNWRITABLE`, before any translation is billed. */
  static async open(
    directory: string,
    translatorId: string,
    to: Language,
  ): Promise<TranslationLog> {
    const idHash = createHash('sha256').update(translatorId).digest('hex').slice(0, 32);
    const path = join(directory, `${idHash}-${to}.jsonl`);
    try {
      await mkdir(directory, { recursive: true });
      // Mode 0600, because the file contains the user's text.
      return new TranslationLog(path, await open(path, 'a+', 0o600));
    } catch (cause) {
      throw createWriteError(path, cause);
    }
  }

  /** Calls `onEntry` for each entry, oldest first. Truncated lines are skipped. */
  async read(onEntry: (entry: TranslationEntry) => void, signal?: AbortSignal): Promise<void> {
    try {
      for await (const line of this.handle.readLines({ start: 0, autoClose: false })) {
        throwIfAborted(signal);
        const entry = line && parseEntry(line);
        if (entry) onEntry(entry);
      }
    } catch (cause) {
      throwIfAborted(signal);
      throw createReadError(this.path, cause);
    }
  }

  /** Resolves after `entries` are synced to disk. */
  async append(entries: readonly TranslationEntry[]): Promise<void> {
    try {
      // The leading newline terminates any partial line that a killed process wrote.
      await this.handle.appendFile(`\n${entries.map(formatJsonLine).join('\n')}\n`);
      await this.handle.datasync();
    } catch (cause) {
      throw createWriteError(this.path, cause);
    }
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}

function parseEntry(line: string): TranslationEntry | undefined {
  try {
    return entrySchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}
