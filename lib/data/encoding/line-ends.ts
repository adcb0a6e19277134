import type { EncodingLabel } from './encoding-detector';

/** CRLF, CR or LF. */
export const LINE_END = /\r\n?|\n/;

const [LF, CR] = [0x0a, 0x0d];

/** The offset of the first CR or LF at or after `start`, which is aligned to a code unit. */
export function findLineEnd(
  bytes: Buffer,
  start: number,
  encoding: EncodingLabel,
): number | undefined {
  const unitBytes = encoding.startsWith('utf-16') ? 2 : 1;
  for (let offset = start; offset + unitBytes <= bytes.length; offset += unitBytes) {
    const codeUnit =
      encoding === 'utf-16be' ? bytes.readUInt16BE(offset) : bytes.readUIntLE(offset, unitBytes);
    if (codeUnit === LF || codeUnit === CR) return offset;
  }
  return undefined;
}
