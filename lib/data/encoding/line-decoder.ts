import { StrictDecoder } from './strict-decoder';
import { EncodingDetector } from './encoding-detector';
import { LIMITS, MAX_LINE_BYTES, createLimitError } from '../limits';
import { LINE_END } from './line-ends';
import { CHUNK_BYTES } from './read-bytes';

/** The options of a {@link LineDecoder}. */
export interface LineOptions {
  /**
   * Whether to emit a line as soon as it ends, even if the encoding is then detected from that line
   * only.
   */
  readonly isLineBuffered?: boolean;
  /** In UTF-16 code units. Default: `LIMITS.lineLength`. */
  readonly maxLength?: number;
}

/** Incrementally decodes one input into lines, which end in LF, CRLF or CR. */
export class LineDecoder {
  /** The number of lines returned by `push` and `end`. */
  lineCount = 0;
  private readonly detector: EncodingDetector;
  private decoder?: StrictDecoder;
  private isAtStart = true;
  private partialLine = '';
  private isAfterCr = false;

  constructor(
    private readonly path: string,
    private readonly options: LineOptions = {},
  ) {
    this.detector = new EncodingDetector(options.isLineBuffered ? 'line' : CHUNK_BYTES);
  }

  /**
   * Returns the lines that `chunk` completes.
   * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT`, or `INPUT_TOO_LARGE` if a line is too long.
   */
  push(chunk: Uint8Array): string[] {
    const bytes = this.detector.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
    if (this.detector.bufferedBytes <= MAX_LINE_BYTES)
      return this.splitLines(this.decode(bytes, true));
    throw createLimitError('lineLength', { path: this.path, line: this.lineCount + 1 });
  }

  /** Returns the remaining lines. A final line terminator adds no empty line. */
  end(): string[] {
    const lines = this.splitLines(this.decode(this.detector.flush(), false));
    return this.partialLine === '' ? lines : [...lines, ...this.splitLines('\r')];
  }

  private decode(bytes: Buffer, stream: boolean): string {
    const { encoding } = this.detector;
    if (encoding) this.decoder ??= new StrictDecoder(encoding, this.path);
    const getLine = (precedingText: string): number =>
      this.lineCount + this.skipPendingLf(precedingText).split(LINE_END).length;
    let text = this.decoder?.decode(bytes, stream, getLine) ?? bytes.toString('ascii');
    if (this.isAtStart) text = text.replace(/^\uFEFF+/, '');
    this.isAtStart &&= text === '';
    return text;
  }

  /**
   * A CR at the end of a chunk ends its line immediately, so an LF that starts the next is dropped.
   */
  private skipPendingLf(text: string): string {
    return this.isAfterCr && text.startsWith('\n') ? text.slice(1) : text;
  }

  private splitLines(text: string): string[] {
    if (text === '') return [];
    const newText = this.skipPendingLf(text);
    this.isAfterCr = text.endsWith('\r');
    const lines = newText.split(newText.includes('\r') ? LINE_END : '\n');
    lines[0] = this.partialLine + lines[0]!;
    const { maxLength = LIMITS.lineLength } = this.options;
    const longLineIndex = lines.findIndex(({ length }) => length > maxLength);
    if (longLineIndex >= 0)
      throw createLimitError('lineLength', {
        path: this.path,
        line: this.lineCount + longLineIndex + 1,
      });
    this.partialLine = lines.pop()!;
    this.lineCount += lines.length;
    return lines;
  }
}
