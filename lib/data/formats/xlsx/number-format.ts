import {
  dateFromSerial,
  format,
  getFormatFromId,
  isDateFormat,
  isValidFormat,
  parseValue,
  tokenize,
} from 'numfmt';

/** Formats a numeric cell as Excel displays it. */
export type NumberFormatter = (value: number) => string;

/** `[formatCode, ...formatIds]` for the built-in formats that differ in Japanese Excel. */
const JAPANESE_BUILT_IN_FORMATS: readonly (readonly [string, ...number[]])[] = [
  ['yyyy/m/d', 14],
  ['yyyy/m/d h:mm', 22],
  ['ge.m.d', 27, 36, 50, 57],
  ['ggge"年"m"月"d"日"', 28, 29, 51, 54, 58],
  ['m/d/yy', 30],
  ['yyyy"年"m"月"d"日"', 31],
  ['h"時"mm"分"', 32],
  ['h"時"mm"分"ss"秒"', 33],
  ['yyyy"年"m"月"', 34, 52, 55],
  ['m"月"d"日"', 35, 53, 56],
];
/** These tags select the system's long date format and its time format. */
const SYSTEM_DATE = /^\[\$-(F800|x-sysdate)\]/i;
const SYSTEM_TIME = /^\[\$-(F400|x-systime)\]/i;
const MAX_CODE_LENGTH = 255;
const EPOCH_1904_OFFSET_DAYS = 1462;
const MAX_DATE_SERIAL = 2_958_465;

/**
 * Converts a Strict Open XML date or time (ISO 8601) to a serial number in the workbook's epoch.
 */
export function parseIsoDate(text: string, isDate1904: boolean): number {
  const serial = Number(parseValue(text.replace('T', ' ').replace('Z', ''))?.value);
  // `parseValue` counts days from 1900. A time without a date has no epoch.
  return isDate1904 && /^\d{4}-/.test(text) ? serial - EPOCH_1904_OFFSET_DAYS : serial;
}

/**
 * Creates the formatter for `formatId`. `formatCode` is the workbook's definition, if it has one.
 */
export function createNumberFormatter(
  formatId: number,
  formatCode: string | undefined,
  isDate1904: boolean,
): NumberFormatter {
  let pattern =
    formatCode ??
    JAPANESE_BUILT_IN_FORMATS.find((entry) => entry.includes(formatId))?.[0] ??
    getFormatFromId(formatId, 'ja');
  if (SYSTEM_DATE.test(pattern)) pattern = 'yyyy"年"m"月"d"日"';
  if (SYSTEM_TIME.test(pattern)) pattern = 'h:mm:ss';
  if (!pattern || pattern.length > MAX_CODE_LENGTH || !isValidFormat(pattern)) pattern = 'General';
  // Leading and trailing spaces are only column padding.
  if (!isDateFormat(pattern)) return (value) => format(pattern, value).trim();

  const tokens = tokenize(pattern);
  const offset =
    isDate1904 && !tokens.some(({ type }) => type === 'DURATION') ? EPOCH_1904_OFFSET_DAYS : 0;
  const firstYearLabel = /x-gannen/i.test(pattern) ? '元' : undefined;
  return (value) => {
    const serial = value + offset;
    if (serial < 0 || serial >= MAX_DATE_SERIAL + 1) return format('General', value);
    const localizedTokens = tokens.map(({ type, raw }) => {
      const part =
        type === 'DATETIME' && formatJapaneseDateToken(raw.toLowerCase(), serial, firstYearLabel);
      return part ? `"${part}"` : raw;
    });
    return format(localizedTokens.join(''), serial).trim();
  };
}

let calendars: Record<'long' | 'narrow', Intl.DateTimeFormat> | undefined;

/**
 * Formats the era (`g`), the era year (`e`) and the weekday (`aaa`), which numfmt lacks in
 * Japanese.
 */
function formatJapaneseDateToken(
  token: string,
  serial: number,
  firstYearLabel?: string,
): string | undefined {
  if (!/^(g+|e+|aaa+)$/.test(token)) return undefined;
  const createCalendar = (era: 'long' | 'narrow'): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat('ja-JP-u-ca-japanese', {
      era,
      year: 'numeric',
      weekday: 'long',
      timeZone: 'UTC',
    });
  calendars ??= { long: createCalendar('long'), narrow: createCalendar('narrow') };
  const [year, month, day] = dateFromSerial(serial);
  const parts = calendars[token === 'g' ? 'narrow' : 'long'].formatToParts(
    Date.UTC(year, month - 1, day),
  );
  const getPart = (name: string): string => parts.find(({ type }) => type === name)!.value;
  if (token.startsWith('g')) return token === 'gg' ? getPart('era')[0] : getPart('era');
  if (token.startsWith('a')) return token === 'aaa' ? getPart('weekday')[0] : getPart('weekday');
  const eraYear = getPart('year').replace('元', '1');
  return (eraYear === '1' && firstYearLabel) || eraYear.padStart(Math.min(token.length, 2), '0');
}
