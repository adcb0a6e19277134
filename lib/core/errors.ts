import { inspect } from 'node:util';

/** The machine-readable type of an error. Codes are stable; messages may be reworded. */
export type ErrorCode =
  | 'ABORTED'
  | 'ADDON_FAILED'
  | 'ADDON_MISSING'
  | 'CALLBACK_FAILED'
  | 'CORRUPT_MODEL'
  | 'COUNT_MISMATCH'
  | 'DEVICE_UNAVAILABLE'
  | 'DICTIONARY_UNUSABLE'
  | 'DISPOSED'
  | 'DOWNLOAD_FAILED'
  | 'EMPTY_INPUT'
  | 'FILE_NOT_FOUND'
  | 'FILE_UNREADABLE'
  | 'FILE_UNWRITABLE'
  | 'INPUT_TOO_LARGE'
  | 'INTERNAL'
  | 'INVALID_ARGUMENT'
  | 'INVALID_OPTION'
  | 'AMBIGUOUS_COLUMNS'
  | 'MALFORMED_PAIR'
  | 'NON_FINITE_LOSS'
  | 'NOT_A_MODEL'
  | 'OUT_OF_MEMORY'
  | 'OUTPUT_BUSY'
  | 'OUTPUT_EXISTS'
  | 'PEER_FAILED'
  | 'QUOTA_EXCEEDED'
  | 'RANK_LOST'
  | 'RUN_MISMATCH'
  | 'SETUP_FAILED'
  | 'TOO_FEW_PAIRS'
  | 'TRANSLATION_FAILED'
  | 'TRANSLATOR_UNAVAILABLE'
  | 'UNSUITABLE_BASE'
  | 'UNSUPPORTED_FORMAT'
  | 'UNUSABLE_PAIRS';

/** The location and the underlying cause of an error. */
export interface ErrorDetails {
  readonly path?: string;
  /** 1-based line number. */
  readonly line?: number;
  readonly cause?: unknown;
}

/**
 * The class of every error that buntai throws. The message gives the location, the cause and a fix.
 * @example
 * await readPairs('absent.tsv').catch((error: BuntaiError) => error.code); // 'FILE_NOT_FOUND'
 */
export class BuntaiError extends Error {
  override readonly name = 'BuntaiError';
  readonly code: ErrorCode;
  readonly path?: string;
  readonly line?: number;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, 'cause' in details ? { cause: details.cause } : undefined);
    this.code = code;
    this.path = details.path;
    this.line = details.line;
  }
}

/** Returns the message of any thrown value, including an error from another realm. */
export function getErrorMessage(error: unknown): string {
  const message = (error as { message?: unknown } | undefined)?.message ?? error;
  return typeof message === 'string' ? message : inspect(message, { depth: 0 });
}

/** Returns the `code` of any thrown value, such as `ENOENT`. */
export function getErrorCode(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

/** Rethrows `error`, as `OUT_OF_MEMORY` if it is V8's failure to allocate an `ArrayBuffer`. */
export function rethrowAllocationFailure(error: unknown): never {
  if (!(error instanceof RangeError) || !error.message.endsWith('allocation failed')) throw error;
  throw new BuntaiError('OUT_OF_MEMORY', `Out of memory: ${error.message}.`, { cause: error });
}
