import type { Span } from './sentences';

/** Replaces private text and inline code in model inputs. Every model copies it as a noun. */
export const PLACEHOLDER_WORD = 'URL';

/** A URL, an e-mail address or a long digit string. */
export interface PrivateSpan extends Span {
  /** The end of the Japanese path that follows a URL, as in `/wiki/東京`. Without one, it is `end`. */
  readonly pathEnd: number;
}

/** The length of a postal code, a bank account number, or a phone number without its area code. */
const MIN_PRIVATE_DIGITS = 7;

// Punctuation counts only inside a full-width address, since it may also end the sentence.
const FULL_WIDTH =
  /[０-９Ａ-Ｚａ-ｚ＠／＝＿]|[＃％＆＋－．：？～](?=[\w/０-９Ａ-Ｚａ-ｚ／＠．－])(?!．)/g;

// The bounds and the look-behinds keep the search linear on a long run of ASCII.
const HOST = String.raw`(?:[\w-]{1,63}\.){1,8}`;
// Country codes that are also common file extensions (md, py, sh, rs, pl) need a scheme or a path.
const COMMON_DOMAINS =
  'com|org|net|edu|gov|io|dev|info|biz|app|xyz|shop|site|online|tokyo|ai|co|me|tv|' +
  'jp|cn|kr|tw|hk|sg|th|vn|ph|my|id|in|au|nz|us|ca|mx|br|uk|ie|eu|de|fr|it|es|pt|nl|be|ch|at|se|no|dk|fi|ru';
// A Japanese host label or local part. Hiragana is excluded, because it would match the particles.
const JAPANESE_LABEL = String.raw`[\p{sc=Han}\p{sc=Katakana}ー]{1,32}`;
const URL_START = [
  String.raw`[a-z][a-z\d+.-]{1,30}://|mailto:|www\.`,
  String.raw`${HOST}(?:(?:${COMMON_DOMAINS})\b|[a-z]{2,24}(?=/))`,
  String.raw`${JAPANESE_LABEL}\.(?:jp|com)\b`,
  String.raw`(?:\d{1,3}\.){3}\d{1,3}\b`,
].join('|');
const URL = new RegExp(
  String.raw`(?<![a-z\d])(?:${URL_START})(?:[!#-;=?-_a-~]*(?<![.,;:!?]))?`,
  'giu',
);
const LOCAL_PART = String.raw`(?:(?<![\w.+%'-])[\w.+%'-]{1,64}|${JAPANESE_LABEL})`;
const E_MAIL_HOST = String.raw`(?:(?:[\w-]{1,63}|${JAPANESE_LABEL})\.){1,8}[a-z\d-]{2,63}`;
const E_MAIL = new RegExp(`${LOCAL_PART}@${E_MAIL_HOST}`, 'giu');

// A comma is not a separator: 1,000,000 is an amount.
const SPACES = String.raw`[\t\p{Zs}\p{Cf}]{0,3}`;
const SEPARATOR = String.raw`(?:[.・･]|${SPACES}(?:[\p{Pd}−ーｰ](?<![〜〰])${SPACES})?)`;
const DIGIT_STRINGS = [String.raw`\d`, '[〇一二三四五六七八九]'].map((digit) => {
  const group = `(?:${digit}|[(（]${digit}{1,5}[)）])`;
  // A backtracking engine needs memory for each repetition, so a longer string is several matches.
  return new RegExp(String.raw`\+?${group}(?:${SEPARATOR}${group}){2,4096}`, 'gu');
});
// These separators also occur in dates and ranges (2024/1/15, 1000〜2000), so they count only in a
// string of 3 or more groups that has as many digits as a phone number.
const GROUPED_DIGITS = /(?<!\d)\d{1,8}(?:[/_~〜]\d{1,8}){2,64}/g;
const MIN_DIGIT_COUNTS = new Map<RegExp, number>([
  [URL, 0],
  [E_MAIL, 0],
  [GROUPED_DIGITS, 10],
  ...DIGIT_STRINGS.map((pattern) => [pattern, MIN_PRIVATE_DIGITS] as const),
]);
const DIGIT = /[\d〇一二三四五六七八九]/g;

// A percent-decoded path, as a browser displays it. Its end is ambiguous, so the match is greedy.
const JAPANESE_PATH = /[^\s、。，．！？「」『』（）【】<>"`]{1,2048}/uy;
const HIRAGANA = /^\p{sc=Hiragana}/u;
const PARTICLE = /^(?:[にでがはのともへやだ]|から|より|まで)/;

/**
 * Finds the URLs, e-mail addresses and long digit strings of `text`, half-width or full-width. No
 * model is trained on them, and no edit alters them. The spans are sorted, and overlap only in a
 * Japanese path.
 */
export function findPrivateSpans(text: string): PrivateSpan[] {
  const halfWidthText = text.replace(FULL_WIDTH, (character) => character.normalize('NFKC'));
  const spans: PrivateSpan[] = [];
  for (const [pattern, minDigitCount] of MIN_DIGIT_COUNTS) {
    pattern.lastIndex = 0;
    for (let match; (match = pattern.exec(halfWidthText));) {
      const [start, end] = [match.index, pattern.lastIndex];
      if ((match[0].match(DIGIT)?.length ?? 0) < minDigitCount) continue;
      spans.push({
        start,
        end,
        pathEnd: pattern === URL ? findPathEnd(halfWidthText, start, end) : end,
      });
    }
  }
  const mergedSpans: PrivateSpan[] = [];
  for (const span of spans.sort((left, right) => left.start - right.start)) {
    const { start, end, pathEnd } =
      span.start < (mergedSpans.at(-1)?.end ?? 0) ? mergedSpans.pop()! : span;
    mergedSpans.push({
      start,
      end: Math.max(end, span.end),
      pathEnd: Math.max(pathEnd, span.pathEnd),
    });
  }
  return mergedSpans;
}

/**
 * Replaces each private span, with its path, by {@link PLACEHOLDER_WORD}.
 * @example
 * redactPrivateText('電話は090-1234-5678だ。'); // '電話はURLだ。'
 */
export function redactPrivateText(text: string): string {
  let [redactedText, sourceOffset] = ['', 0];
  for (const { start, pathEnd } of findPrivateSpans(text)) {
    if (start >= sourceOffset) redactedText += text.slice(sourceOffset, start) + PLACEHOLDER_WORD;
    sourceOffset = Math.max(sourceOffset, pathEnd);
  }
  return redactedText + text.slice(sourceOffset);
}

function findPathEnd(text: string, start: number, end: number): number {
  if (!hasJapanesePath(text.slice(start, end), text.slice(end, end + 2))) return end;
  JAPANESE_PATH.lastIndex = end;
  return JAPANESE_PATH.test(text) ? JAPANESE_PATH.lastIndex : end;
}

/** Hiragana after `url` is usually a particle, unless `url` ends at the start of a path component. */
function hasJapanesePath(url: string, followingText: string): boolean {
  const slashCount = url.replace(/^.*?:\/\//, '').split('/', 3).length - 1;
  if (!HIRAGANA.test(followingText)) return slashCount > 0 || url.endsWith('/');
  if (followingText.startsWith('を')) return false;
  return (
    /[=#_(]$/.test(url) ||
    (url.endsWith('/') && (slashCount !== 1 || !PARTICLE.test(followingText)))
  );
}
