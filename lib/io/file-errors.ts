import {
  BuntaiError,
  type ErrorCode,
  type ErrorDetails,
  getErrorCode,
  getErrorMessage,
} from '../core/errors';

/** Creates an error whose message starts with `path:line:` or `path:`. */
export function createFileError(
  code: ErrorCode,
  details: ErrorDetails & { readonly path: string },
  message: string,
): BuntaiError {
  const location = details.line === undefined ? details.path : `${details.path}:${details.line}`;
  return new BuntaiError(code, `${location}: ${message}`, details);
}

/** Creates a `FILE_NOT_FOUND` or `FILE_UNREADABLE` error from the file system error `cause`. */
export function createReadError(path: string, cause: unknown): BuntaiError {
  const details = { path, cause };
  switch (getErrorCode(cause)) {
    case 'ENOENT':
    case 'ENOTDIR':
      return createFileError('FILE_NOT_FOUND', details, 'the file does not exist. Check the path.');
    case 'EISDIR':
      return createFileError(
        'FILE_UNREADABLE',
        details,
        'the path is a directory. Specify a file.',
      );
    default:
      return createFileError(
        'FILE_UNREADABLE',
        details,
        `the read failed (${getErrorMessage(cause)}). Check the path and its permissions.`,
      );
  }
}

/** Creates a `FILE_UNWRITABLE` error from the file system error `cause`. */
export function createWriteError(
  path: string,
  cause: unknown,
  problem = 'the write failed',
): BuntaiError {
  return createFileError(
    'FILE_UNWRITABLE',
    { path, cause },
    `${problem} (${getErrorMessage(cause).split(',')[0]}). Check the path, its permissions ` +
      'and the free disk space.',
  );
}
