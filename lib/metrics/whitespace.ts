// Python's whitespace, on which sacreBLEU splits. JavaScript's `\s` adds U+FEFF, and lacks
// U+001C-001F and U+0085.
const WHITESPACE_CHARACTERS =
  '\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000';
const WHITESPACE_PATTERN = new RegExp(`[${WHITESPACE_CHARACTERS}]`);
const MAX_WHITESPACE_CODE = 0x3000;

const WHITESPACE_TABLE = new Uint8Array(MAX_WHITESPACE_CODE + 1).map((_, code) =>
  Number(WHITESPACE_PATTERN.test(String.fromCharCode(code))),
);

function isWhitespace(code: number): boolean {
  return code <= MAX_WHITESPACE_CODE && WHITESPACE_TABLE[code] === 1;
}

/** Python's `str.split()`, with each word's span converted by `mapSpan`. */
export function splitOnWhitespace<T>(
  text: string,
  mapSpan: (text: string, start: number, end: number) => T,
): T[] {
  const words: T[] = [];
  let start = 0;
  for (let end = 0; end < text.length; end++) {
    if (!isWhitespace(text.charCodeAt(end))) continue;
    if (end > start) words.push(mapSpan(text, start, end));
    start = end + 1;
  }
  if (start < text.length) words.push(mapSpan(text, start, text.length));
  return words;
}

/** Python's `str.strip()`. */
export function stripWhitespace(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isWhitespace(text.charCodeAt(start))) start++;
  while (start < end && isWhitespace(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

/** Returns the code points of `text`, excluding whitespace. */
export function getNonWhitespaceCodePoints(text: string): number[] {
  const codePoints = new Array<number>(text.length);
  let count = 0;
  for (let index = 0; index < text.length; index++) {
    const codePoint = text.codePointAt(index)!;
    if (!isWhitespace(codePoint)) codePoints[count++] = codePoint;
    if (codePoint > 0xffff) index++;
  }
  if (count < codePoints.length) codePoints.length = count;
  return codePoints;
}
