import { LineDecoder } from './encoding/line-decoder';
import { type Input, getInputName, getInputSize, streamBytes } from './encoding/read-bytes';

/** Consecutive lines of an input. */
export interface LineBatch {
  readonly lines: string[];
  /** The input's total line count, extrapolated from the bytes read. `Infinity` for a pipe. */
  readonly estimatedLineCount: number;
}

/**
 * Yields the same lines as `readLines` in batches, from an input of any size. A line from a pipe is
 * yielded as soon as its terminator arrives.
 * @throws {@link BuntaiError} An error of `readLines`, but only the line length is limited.
 */
export async function* streamLines(input: Input, signal?: AbortSignal): AsyncGenerator<LineBatch> {
  const fileSize = await getInputSize(input);
  const decoder = new LineDecoder(getInputName(input), { isLineBuffered: fileSize === undefined });
  let bytesRead = 0;
  const createBatch = (lines: string[]): LineBatch => ({
    lines,
    estimatedLineCount:
      fileSize === undefined ? Infinity : (decoder.lineCount * fileSize) / bytesRead,
  });
  for await (const chunk of streamBytes(input, signal)) {
    bytesRead += chunk.length;
    const lines = decoder.push(chunk);
    if (lines.length > 0) yield createBatch(lines);
  }
  const remainingLines = decoder.end();
  if (remainingLines.length > 0) yield createBatch(remainingLines);
}
