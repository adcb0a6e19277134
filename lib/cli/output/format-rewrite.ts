import { WriteStream } from 'node:tty';
import type { Rewrite } from '../../inference/assemble';

/** The flags that select the output format of a rewrite. */
export interface FormatFlags {
  readonly json?: boolean;
  readonly diff?: boolean;
}

/** Formats a rewrite as one line, without the line terminator. */
export type RewriteFormatter = (rewrite: Rewrite, source: string) => string;

type DiffMarkers = Record<'deleted' | 'inserted', readonly [open: string, close: string]>;

// ANSI styles: red strikethrough, and green underline, which makes an inserted space visible.
const COLOR_MARKERS: DiffMarkers = {
  deleted: ['\x1b[31;9m', '\x1b[39;29m'],
  inserted: ['\x1b[32;4m', '\x1b[39;24m'],
};
// The markers of `git diff --word-diff`.
const BRACKET_MARKERS: DiffMarkers = { deleted: ['[-', '-]'], inserted: ['{+', '+}'] };

/** Creates the formatter for standard output, with colors if the stream supports them. */
export function createRewriteFormatter({ json, diff }: FormatFlags): RewriteFormatter {
  const { isTTY } = process.stdout;
  // A pipe has no `hasColors`, which reads only the environment: NO_COLOR, FORCE_COLOR and TERM.
  const useColor =
    diff && (isTTY || 'FORCE_COLOR' in process.env) && WriteStream.prototype.hasColors();
  const sanitizeText = (text: string): string => {
    // A model can generate a line break if its training pairs contain one.
    const line = text.replace(/[\r\n]+/g, ' ');
    return isTTY || useColor ? escapeControlCharacters(line) : line;
  };
  if (json) return (rewrite) => sanitizeText(JSON.stringify(rewrite));
  if (!diff) return ({ text }) => sanitizeText(text);
  const markers = useColor ? COLOR_MARKERS : BRACKET_MARKERS;
  const markText = (text: string, [open, close]: DiffMarkers['deleted']): string =>
    text && open + sanitizeText(text) + close;
  return ({ edits }, source) => {
    let [line, sourceOffset] = ['', 0];
    for (const { start, end, replacement } of edits) {
      line +=
        sanitizeText(source.slice(sourceOffset, start)) +
        markText(source.slice(start, end), markers.deleted);
      line += markText(replacement, markers.inserted);
      sourceOffset = end;
    }
    return line + sanitizeText(source.slice(sourceOffset));
  };
}

/** Escapes control characters other than tab, which a terminal would interpret. */
function escapeControlCharacters(text: string): string {
  return text.replace(
    /(?!\t)\p{Cc}/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
