import { z } from 'zod';
import { callOptionsShape, createArgumentError, parseOptions } from '../core/options';
import { forEachYielding } from '../core/iteration';
import type { CallOptions } from '../core/progress';
import { LIMITS, createLimitError } from './limits';
import { LineDecoder, type LineOptions } from './encoding/line-decoder';
import { type Input, getInputName, readChunks } from './encoding/read-bytes';

const optionsSchema = z.strictObject(callOptionsShape);

/**
 * Reads a text file, a pipe or a stream as lines, each exactly as written. Blank lines are kept.
 * Lines end in LF, CRLF or CR, and a final line end adds no line.
 * @throws {@link BuntaiError} `FILE_NOT_FOUND`, `FILE_UNREADABLE`, `UNSUPPORTED_FORMAT` for a
 *   binary file, or `INPUT_TOO_LARGE` above 256 MiB, 5,000,000 lines or 4,000,000 characters per
 *   line.
 * @example
 * await readLines('notes.txt'); // ['明日は休む。', '', '駅まで歩く。']
 * await readLines(process.stdin);
 */
export async function readLines(input: Input, options: CallOptions = {}): Promise<string[]> {
  if (typeof input === 'string' ? input === '' : !input?.[Symbol.asyncIterator]) {
    throw createArgumentError('input', 'a path or a stream of bytes', input);
  }
  const { signal } = parseOptions('readLines', optionsSchema, options);
  return decodeLines(await readChunks(input, signal), getInputName(input), { signal });
}

/** Decodes the `chunks` of a complete input into lines. `path` is used in error messages. */
export async function decodeLines(
  chunks: readonly Uint8Array[],
  path: string,
  { signal, maxLength }: Pick<CallOptions & LineOptions, 'signal' | 'maxLength'>,
): Promise<string[]> {
  const decoder = new LineDecoder(path, { maxLength });
  const lines: string[] = [];
  const appendLines = (newLines: readonly string[]): void => {
    if (decoder.lineCount > LIMITS.lineCount) throw createLimitError('lineCount', { path });
    for (const line of newLines) lines.push(line);
  };
  await forEachYielding(chunks, (chunk) => appendLines(decoder.push(chunk)), signal);
  appendLines(decoder.end());
  return lines;
}
