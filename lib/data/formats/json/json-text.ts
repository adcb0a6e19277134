import type { JSONVisitor } from 'jsonc-parser';
import type { BuntaiError } from '../../../core/errors';
import { createFileError } from '../../../io/file-errors';
import { LIMITS, createLimitError } from '../../limits';

/** The text of one JSON value, or of one `"key": value` of an object. */
export interface JsonText {
  readonly text: string;
  readonly path: string;
  /** The 1-based line number on which `text` starts. */
  readonly line: number;
  /** The number of enclosing arrays and objects. */
  readonly depth: number;
}

/** The example record in error messages. */
export const EXAMPLE_RECORD = '{"source": "…", "target": "…"}';

const STEPS_PER_YIELD = 2 ** 14;
const [LF, SPACE, QUOTE, COMMA, BACKSLASH] = [0x0a, 0x20, 0x22, 0x2c, 0x5c];

/**
 * Yields the unparsed members of the array or object `json`, and `undefined` every
 * `STEPS_PER_YIELD` steps. `JSON.parse` on the entire document would give no line numbers, block
 * the event loop, and use gigabytes on deep nesting. jsonc-parser's scanner decodes every string,
 * which nearly doubles the CPU time of this pass.
 */
export function* iterateMembers(json: JsonText): Generator<JsonText | undefined> {
  const { text, path } = json;
  let { line } = json;
  let [depth, stepCount, start, startLine, isAfterComma] = [0, 0, -1, line, false];
  const sliceMember = (end: number): JsonText =>
    start < 0
      ? { text: '', path, line, depth: json.depth + 1 }
      : { text: text.slice(start, end), path, line: startLine, depth: json.depth + 1 };
  for (let offset = 0; offset < text.length; offset++) {
    if (++stepCount % STEPS_PER_YIELD === 0) yield;
    const code = text.charCodeAt(offset);
    if (code === LF) line++;
    if (code <= SPACE) continue;
    if (depth === 0 && offset > 0)
      throw createInvalidJsonError('unexpected data after the top-level value', { path, line });
    // Setting bit 0x20 maps `[` to `{` and `]` to `}`.
    const [isOpening, isClosing] = [(code | 0x20) === 0x7b, (code | 0x20) === 0x7d];
    if (depth === 1 && (isClosing || code === COMMA)) {
      if (start >= 0 || isAfterComma || !isClosing) yield sliceMember(offset);
      [start, isAfterComma] = [-1, true];
    } else if (depth === 1 && start < 0) {
      [start, startLine] = [offset, line];
    }
    if (code === QUOTE) offset = findStringEnd(text, offset);
    if (isClosing) depth--;
    if (isOpening && json.depth + ++depth > LIMITS.nestingDepth)
      throw createLimitError('nestingDepth', { path, line });
  }
  if (depth === 0) return;
  // The likely cause is an unmatched quote or bracket in the last member. Parsing it finds the
  // line.
  const lastMember = sliceMember(text.length);
  if (start >= 0 && lastMember.text.length <= LIMITS.lineLength) {
    parseText(lastMember, text.startsWith('{') ? `{${lastMember.text}}` : lastMember.text);
  }
  throw createInvalidJsonError('unterminated string, array or object', {
    path,
    line: lastMember.line,
  });
}

function findStringEnd(text: string, start: number): number {
  for (
    let offset = text.indexOf('"', start + 1);
    offset >= 0;
    offset = text.indexOf('"', offset + 1)
  ) {
    let precedingOffset = offset - 1;
    while (text.charCodeAt(precedingOffset) === BACKSLASH) precedingOffset--;
    if ((offset - precedingOffset) % 2 === 1) return offset;
  }
  return text.length;
}

/** @throws {@link BuntaiError} `MALFORMED_PAIR` or `INPUT_TOO_LARGE`, with the line. */
export function parseValue(json: JsonText): unknown {
  const { text, path, line, depth } = json;
  if (text.length > LIMITS.lineLength) throw createLimitError('lineLength', { path, line });
  if (text === '')
    throw createInvalidJsonError('value expected; check for a trailing comma', { path, line });
  const value = parseText(json, text);
  if (exceedsDepth(value, LIMITS.nestingDepth - depth))
    throw createLimitError('nestingDepth', { path, line });
  return value;
}

function exceedsDepth(value: unknown, maxDepth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return maxDepth === 0 || Object.values(value).some((child) => exceedsDepth(child, maxDepth - 1));
}

/** Splits an object member into its parsed key and its unparsed value. */
export function parseEntry(member: JsonText): [string, JsonText] {
  const { text, path, line } = member;
  const end = text.startsWith('"') ? findStringEnd(text, 0) + 1 : 0;
  const separator = end > 0 ? /^\s*:\s*/.exec(text.slice(end))?.[0] : undefined;
  if (separator === undefined) throw createInvalidJsonError('"key": expected', { path, line });
  const key = parseValue({ ...member, text: text.slice(0, end) }) as string;
  const valueLine = line + separator.split('\n').length - 1;
  return [key, { ...member, text: text.slice(end + separator.length), line: valueLine }];
}

function parseText(json: JsonText, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throwSyntaxError(json, text, cause);
  }
}

/**
 * Throws for the first syntax error in `text`. The `SyntaxError` of `JSON.parse` has no position
 * property, so jsonc-parser parses `text` again. It is loaded only for invalid input.
 */
function throwSyntaxError({ path, line }: JsonText, text: string, cause: unknown): never {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const jsonc = require('jsonc-parser') as typeof import('jsonc-parser');
  const throwAtOffset = (problem: string, offset: number): never => {
    // An error at the end of `text` belongs to its last non-blank line.
    const precedingText = offset < text.length ? text.slice(0, offset) : text.trimEnd();
    const errorLine = line + precedingText.split('\n').length - 1;
    throw createInvalidJsonError(problem, { path, line: errorLine, cause });
  };
  // `visit` is recursive, so unbounded nesting would overflow the stack.
  const checkDepth: JSONVisitor['onArrayBegin'] = (offset, _length, _line, _column, getPath) => {
    if (getPath().length > LIMITS.nestingDepth) throwAtOffset('nested too deeply', offset);
  };
  const onError: JSONVisitor['onError'] = (code, offset) => {
    const words = jsonc.printParseErrorCode(code).split(/(?=[A-Z])/);
    throwAtOffset(words.join(' ').toLowerCase(), offset);
  };
  const visitor = { onArrayBegin: checkDepth, onObjectBegin: checkDepth, onError };
  jsonc.visit(text, visitor, { disallowComments: true });
  return throwAtOffset('syntax error', 0);
}

function createInvalidJsonError(
  problem: string,
  location: { path: string; line: number; cause?: unknown },
): BuntaiError {
  return createFileError(
    'MALFORMED_PAIR',
    location,
    `invalid JSON (${problem}). Write an array of ${EXAMPLE_RECORD}, or one of them on each line.`,
  );
}
