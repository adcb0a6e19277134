import { TextDecoder } from 'node:util';
import type { EncodingLabel } from './encoding-detector';
import { createFileError } from '../../io/file-errors';
import { LINE_END } from './line-ends';

/* eslint-disable no-control-regex */
const CONTROL_CODE = /[\0\x1b]/;
/** Node's EUC-JP decoder maps CP932's lead bytes to C1 control codes, and does not throw. */
const EUC_JP_CONTROL_CODE = /[\0\x1b\x80-\x9f]/;
/* eslint-enable no-control-regex */

const CONTROL_CODE_CAUSES: Partial<Record<string, string>> = {
  '\0': 'it contains a NUL byte, which indicates a binary file or UTF-16 without a byte-order mark',
  '\x1b': 'it contains ANSI escape codes, such as terminal colors',
};
const INVALID_BYTES_CAUSE =
  'it contains an invalid byte sequence, so it is a workbook or another binary file, is corrupt, ' +
  'or has a mixed or unsupported encoding';

/** Decodes the chunks of one input. A byte-order mark is kept, as U+FEFF. */
export class StrictDecoder {
  private readonly fatalDecoder: TextDecoder;
  /** Its output locates an error, for which `fatalDecoder` gives no offset. */
  private readonly replacingDecoder: TextDecoder;

  constructor(
    private readonly encoding: EncodingLabel,
    private readonly path: string,
  ) {
    this.fatalDecoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
    this.replacingDecoder = new TextDecoder(encoding, { ignoreBOM: true });
  }

  /**
   * @param stream Whether more chunks follow.
   * @param getLine Given the text of `bytes` before an error, returns the error's line number.
   * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` for an invalid sequence, a NUL or an ESC.
   */
  decode(bytes: Uint8Array, stream = false, getLine = countLines): string {
    const text = this.replacingDecoder.decode(bytes, { stream });
    let errorIndex = text.search(this.encoding === 'euc-jp' ? EUC_JP_CONTROL_CODE : CONTROL_CODE);
    try {
      this.fatalDecoder.decode(bytes, { stream });
    } catch {
      if (errorIndex < 0) errorIndex = Math.max(text.indexOf('\ufffd'), 0);
    }
    if (errorIndex < 0) return text;
    const cause = CONTROL_CODE_CAUSES[text.charAt(errorIndex)] ?? INVALID_BYTES_CAUSE;
    throw createFileError(
      'UNSUPPORTED_FORMAT',
      { path: this.path, line: getLine(text.slice(0, errorIndex)) },
      `the input is not plain text: ${cause}. Save it as UTF-8 text (in Excel: "CSV UTF-8").`,
    );
  }
}

function countLines(text: string): number {
  return text.split(LINE_END).length;
}
