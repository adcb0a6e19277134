import fc from 'fast-check';

const FRAGMENTS = [
  ...'。、！？!?．…「」（） 　\t\n\r\0',
  ...['食べた', '美しく', 'する', '𠮷田', 'ｶﾞｲﾄﾞ', 'か\u3099', '👨‍👩‍👧', '\u200d', '\u0085', '\ufeff'],
  ...['https://example.com/a?b=1', '</s>', '<unk>', '▁', '\ud800', '\udc00'],
];

/** An arbitrary that mixes Japanese with any UTF-16 code units, including lone surrogates. */
export const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(...FRAGMENTS), fc.string({ unit: 'binary', maxLength: 2 })),
  maxLength: 30,
  size: 'max',
});

export function applyEdits(source: string, edits): string {
  return edits.reduceRight(
    (text, { start, end, replacement }) => text.slice(0, start) + replacement + text.slice(end),
    source,
  );
}
