import { open, stat } from 'node:fs/promises';
import { StrictDecoder } from './strict-decoder';
import { EncodingDetector, type EncodingLabel } from './encoding-detector';
import { createFileError, createReadError } from '../../io/file-errors';
import { MAX_LINE_BYTES, createLimitError } from '../limits';
import { findLineEnd } from './line-ends';
import { streamBytes } from './read-bytes';

/** A text file that is read by random access to its blocks. */
export interface BlockFile {
  readonly path: string;
  readonly byteCount: number;
  readonly encoding: EncodingLabel;
}

/** The nominal block size. {@link readBlock} aligns a block to line boundaries. */
export const BLOCK_BYTES = 2 ** 14;

async function readRange(path: string, start: number, length: number): Promise<Buffer> {
  try {
    const file = await open(path);
    const pendingRead = file.read(Buffer.alloc(length), 0, length, start);
    const { buffer, bytesRead } = await pendingRead.finally(() => file.close());
    return buffer.subarray(0, bytesRead);
  } catch (cause) {
    throw createReadError(path, cause);
  }
}

/**
 * The sample ends at a block boundary once it has half a block, so later corruption cannot affect
 * it.
 */
async function detectFileEncoding(path: string): Promise<EncodingLabel> {
  const detector = new EncodingDetector(BLOCK_BYTES / 2);
  for await (const chunk of streamBytes(path)) {
    for (let offset = 0; offset < chunk.length; offset += BLOCK_BYTES) {
      detector.push(Buffer.from(chunk.subarray(offset, offset + BLOCK_BYTES)));
      if (detector.encoding) return detector.encoding;
    }
    if (detector.bufferedBytes > MAX_LINE_BYTES) throw createLimitError('lineLength', { path });
  }
  detector.flush();
  return detector.encoding!;
}

/**
 * Checks that `path` is a non-empty, seekable text file, and detects its encoding.
 * @throws {@link BuntaiError} `FILE_NOT_FOUND`, `FILE_UNREADABLE`, `EMPTY_INPUT`, or an error of
 *   {@link readBlock}.
 */
export async function openBlockFile(path: string): Promise<BlockFile> {
  const stats = await stat(path).catch((cause: unknown) =>
    Promise.reject(createReadError(path, cause)),
  );
  if (!stats.isFile() && !stats.isDirectory()) {
    const problem = 'a pipe cannot be shuffled or read again. Save the text as a file.';
    throw createFileError('FILE_UNREADABLE', { path }, problem);
  }
  const firstBlock = await readRange(path, 0, BLOCK_BYTES);
  if (firstBlock.length === 0)
    throw createFileError(
      'EMPTY_INPUT',
      { path },
      'the file is empty. Remove it from the input files.',
    );
  const file = { path, byteCount: stats.size, encoding: await detectFileEncoding(path) };
  // A binary file with no line terminator must give UNSUPPORTED_FORMAT instead of INPUT_TOO_LARGE.
  new StrictDecoder(file.encoding, path).decode(firstBlock, true);
  await readBlock(file, 0);
  return file;
}

/**
 * Returns the lines that start in block `blockIndex`. Only a line terminator is a character
 * boundary in every supported encoding.
 * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` if they are not text, or `INPUT_TOO_LARGE`.
 */
export async function readBlock(
  { path, encoding }: BlockFile,
  blockIndex: number,
): Promise<string> {
  for (const lookaheadBytes of [BLOCK_BYTES, 16 * BLOCK_BYTES, MAX_LINE_BYTES]) {
    const bytes = await readRange(path, blockIndex * BLOCK_BYTES, BLOCK_BYTES + lookaheadBytes);
    const start = blockIndex === 0 ? 0 : findLineEnd(bytes.subarray(0, BLOCK_BYTES), 0, encoding);
    if (start === undefined) return '';
    const end = findLineEnd(bytes, BLOCK_BYTES, encoding);
    if (end === undefined && bytes.length === BLOCK_BYTES + lookaheadBytes) continue;
    const text = new StrictDecoder(encoding, path).decode(bytes.subarray(start, end));
    return text.replace(/^\uFEFF+/, '');
  }
  throw createLimitError('lineLength', { path });
}
