import { detect, type Encoding } from 'encoding-japanese';

/** A label of `TextDecoder`. */
export type EncodingLabel =
  'utf-8' | 'utf-16le' | 'utf-16be' | 'shift_jis' | 'euc-jp' | 'iso-2022-jp';

/** By the name that `detect` returns, in order of priority. UTF-16 adds its byte-order mark. */
const LABELS: Partial<Record<string, EncodingLabel>> = {
  UTF8: 'utf-8',
  JIS: 'iso-2022-jp',
  EUCJP: 'euc-jp',
  SJIS: 'shift_jis',
  'UTF16 fffe': 'utf-16le',
  'UTF16 feff': 'utf-16be',
};
const CANDIDATES: Encoding[] = ['UTF8', 'JIS', 'EUCJP', 'SJIS', 'UTF16'];

/**
 * Any other byte is the same character in every encoding but UTF-16, whose byte-order mark matches.
 */
// eslint-disable-next-line no-control-regex
const SAMPLE_START = /[\0\x1b\x80-\xff]/;
/** No lower byte is a trail byte in UTF-8, CP932 or EUC-JP. `detect` rejects a partial character. */
const MIN_TRAIL_BYTE = 0x40;

/**
 * Buffers the sample from which the encoding of one input is detected, once. The sample starts at
 * the first byte that is not ASCII text, however far into the input that is.
 */
export class EncodingDetector {
  /** Undefined while all input is ASCII, or the sample is incomplete. */
  encoding?: EncodingLabel;
  bufferedBytes = 0;
  private readonly sample: Buffer[] = [];

  /** @param sampleBytes The minimum size of the sample, or `'line'` to end it with its first line. */
  constructor(private readonly sampleBytes: number | 'line') {}

  /** Returns the bytes that can be decoded: ASCII until `encoding` is set, and then all. */
  push(chunk: Buffer): Buffer {
    if (this.encoding) return chunk;
    const start = this.bufferedBytes > 0 ? 0 : chunk.toString('latin1').search(SAMPLE_START);
    if (start < 0) return chunk;
    const [ascii, rest] = [chunk.subarray(0, start), Buffer.from(chunk.subarray(start))];
    this.sample.push(rest);
    this.bufferedBytes += rest.length;
    const isComplete =
      this.sampleBytes === 'line'
        ? rest.includes('\n') || rest.includes('\r')
        : this.bufferedBytes >= this.sampleBytes;
    const boundary = isComplete ? rest.findLastIndex((byte) => byte < MIN_TRAIL_BYTE) : -1;
    return boundary < 0 ? ascii : Buffer.concat([ascii, this.flush(rest.length - boundary - 1)]);
  }

  /**
   * Sets `encoding` from the sample without its last `excludedBytes`, and returns the entire
   * sample.
   */
  flush(excludedBytes = 0): Buffer {
    const bytes = Buffer.concat(this.sample.splice(0));
    this.bufferedBytes = 0;
    if (this.encoding) return bytes;
    const name = detect(bytes.subarray(0, bytes.length - excludedBytes), CANDIDATES);
    // If no candidate matches, the UTF-8 decoder rejects the bytes and locates the error.
    this.encoding =
      LABELS[name === 'UTF16' ? `${name} ${bytes.toString('hex', 0, 2)}` : `${name}`] ?? 'utf-8';
    return bytes;
  }
}
