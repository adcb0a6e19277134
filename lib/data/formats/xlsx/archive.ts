import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { SaxesParser } from 'saxes';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { BuntaiError, getErrorMessage } from '../../../core/errors';
import { throwIfAborted } from '../../../core/progress';
import { createFileError } from '../../../io/file-errors';
import { LIMITS, createLimitError } from '../../limits';

/** SAX callbacks for one XML part. Element names have no namespace prefix. */
export interface XmlVisitor {
  onOpenTag(name: string, attributes: Record<string, string | undefined>): void;
  onText?(text: string): void;
  onCloseTag?(name: string): void;
  /** Returns true to stop parsing the part. */
  isDone?(): boolean;
}

/** An Open Packaging Conventions relationship: a reference to `part`. */
export interface Relationship {
  readonly id: string;
  /** The last segment of the type URI, such as `worksheet`. */
  readonly type: string;
  readonly part: string;
}

const MEBIBYTE = 2 ** 20;
const MAX_ENTRIES = 10_000;
// A sheet's XML has a compression ratio of about 10, and a zip bomb of up to 1,000.
const MAX_COMPRESSION_RATIO = 100;
const RATIO_EXEMPT_BYTES = 4 * MEBIBYTE;

/** The zip archive of a workbook. Its XML parts are decompressed and parsed as streams. */
export class Archive {
  private readonly countedEntries = new Set<Entry>();
  private compressedBytes = 0;
  private uncompressedBytes = 0;

  private constructor(
    readonly path: string,
    private readonly zip: ZipFile,
    private readonly entries: ReadonlyMap<string, Entry>,
    private readonly signal?: AbortSignal,
  ) {}

  /** @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` or `INPUT_TOO_LARGE`. */
  static async open(bytes: Buffer, path: string, signal?: AbortSignal): Promise<Archive> {
    try {
      const zip = await fromBufferPromise(bytes);
      if (zip.entryCount > MAX_ENTRIES)
        throw createArchiveLimitError(path, `the archive has more than ${MAX_ENTRIES} entries`);
      const entries = new Map<string, Entry>();
      for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
      return new Archive(path, zip, entries, signal);
    } catch (cause) {
      throw createInvalidWorkbookError(path, cause);
    }
  }

  /** Reads the relationships of `part`, or by default those of the package root. */
  async readRelationships(part = ''): Promise<Relationship[]> {
    const { dir, base } = posix.parse(part);
    const relationships: Relationship[] = [];
    await this.parse(posix.join(dir, '_rels', `${base}.rels`), {
      onOpenTag(name, { Id: id = '', Type = '', Target = '' }) {
        if (name !== 'Relationship') return;
        relationships.push({
          id,
          type: posix.basename(Type),
          part: posix.resolve('/', dir, Target).slice(1),
        });
      },
    });
    return relationships;
  }

  /**
   * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT`, `INPUT_TOO_LARGE` or an error of `visitor`.
   */
  async parse(part: string, visitor: XmlVisitor): Promise<void> {
    const { path, signal } = this;
    const parser = new SaxesParser({ position: false, xmlns: false });
    const getLocalName = (name: string): string => name.slice(name.indexOf(':') + 1);
    let [depth, lengthSinceTag] = [0, 0];
    parser.on('opentag', ({ name, attributes }) => {
      lengthSinceTag = 0;
      if (++depth > LIMITS.nestingDepth) throw createLimitError('nestingDepth', { path });
      visitor.onOpenTag(getLocalName(name), attributes);
    });
    parser.on('closetag', ({ name }) => {
      depth--;
      visitor.onCloseTag?.(getLocalName(name));
    });
    parser.on('text', (text) => visitor.onText?.(text));
    parser.on('cdata', (text) => visitor.onText?.(text));
    try {
      // yauzl throws as soon as the output exceeds the entry's declared size.
      const stream = await this.zip.openReadStreamPromise(this.getEntryWithinLimits(part));
      const decoder = new TextDecoder('utf-8', { fatal: true });
      for await (const chunk of stream as AsyncIterable<Buffer>) {
        const text = decoder.decode(chunk, { stream: true });
        if (lengthSinceTag > LIMITS.lineLength) throw createLimitError('lineLength', { path });
        lengthSinceTag += text.length;
        parser.write(text);
        // The stream of an uncompressed entry never yields to the event loop by itself.
        await setImmediate();
        throwIfAborted(signal);
        if (visitor.isDone?.()) return;
      }
      parser.close();
    } catch (cause) {
      throw createInvalidWorkbookError(path, cause);
    }
  }

  /**
   * Adds `part` to the size totals and checks them. Unread parts, such as images, are not counted.
   */
  private getEntryWithinLimits(part: string): Entry {
    const entry = this.entries.get(part.toLowerCase());
    if (!entry) throw new Error(`the part ${part} is missing`);
    if (!this.countedEntries.has(entry)) {
      this.compressedBytes += entry.compressedSize;
      this.uncompressedBytes += entry.uncompressedSize;
    }
    this.countedEntries.add(entry);
    if (this.uncompressedBytes > LIMITS.sizeMib * MEBIBYTE) {
      throw createArchiveLimitError(
        this.path,
        `the decompressed size exceeds the limit of ${LIMITS.sizeMib} MiB`,
      );
    }
    if (
      this.uncompressedBytes >
      RATIO_EXEMPT_BYTES + MAX_COMPRESSION_RATIO * this.compressedBytes
    ) {
      throw createArchiveLimitError(
        this.path,
        `the compression ratio exceeds the limit of ${MAX_COMPRESSION_RATIO}`,
      );
    }
    return entry;
  }
}

/** Creates the `UNSUPPORTED_FORMAT` error for `cause`. A `BuntaiError` is returned unchanged. */
export function createInvalidWorkbookError(path: string, cause: unknown): BuntaiError {
  if (cause instanceof BuntaiError) return cause;
  const problem = getErrorMessage(cause)
    .replace(/\. .*|\.$/s, '')
    .replace(/\p{Cc}/gu, '?')
    .slice(0, 100);
  return createFileError(
    'UNSUPPORTED_FORMAT',
    { path, cause },
    `invalid xlsx workbook (${problem}). Save it as "Excel Workbook", or extract it if ` +
      'it is a zip archive.',
  );
}

function createArchiveLimitError(path: string, problem: string): BuntaiError {
  return createFileError(
    'INPUT_TOO_LARGE',
    { path },
    `${problem}. Save only the pairs as "CSV UTF-8".`,
  );
}
