import fc from 'fast-check';
import { TermMatcher } from '../../lib/text/protected-spans';
import { MaskedText } from '../../lib/text/masking';
import { anyText, applyEdits } from '../texts';

test.each([
  ['https://example.com/a?b=1&c=2を見る。', 'URLを見る。'],
  ['See www.example.com/a, or example.org.', 'See URL, or URL.'],
  ['（taro@example.co.jp）へ送る。', '（URL）へ送る。'],
  ['``a ` b`` と `c`', 'URL と URL'],
  ['`閉じない', '`閉じない'],
  ['3.14 と Node.js と @taro', '3.14 と Node.js と @taro'],
  ['休\0\u200b\ud800む', '休む'],
  [`私は${' '.repeat(9000)}休む`, '私は 休む'],
  [`すご${'ー'.repeat(20)}い`, 'すごーーーい'],
])('case %# is masked as expected', (source, expected) => {
  expect(new MaskedText(source, new TermMatcher()).text).toBe(expected);
});

test.each([
  ['a term that an edit copies', '東京だ', [0, 3, 'その東京です'], 'その東京です'],
  ['a term that an edit would lengthen', '東京だ', [2, 2, '都'], '東京だ'],
  ['a term that an edit would split', '東京だ', [1, 1, 'の'], '東京だ'],
  [
    'an address that an edit copies',
    'a@example.comだ',
    [0, 4, 'このURLです'],
    'このa@example.comです',
  ],
  [
    'an address that an edit would duplicate',
    'a@example.comだ',
    [3, 4, 'とURLだ'],
    'a@example.comだ',
  ],
  ['a NUL inside an edit', '雨で\0ある', [1, 4, 'です'], '雨\0です'],
])('%s is preserved', (_, source, [start, end, replacement], expected) => {
  const edits = new MaskedText(source, new TermMatcher(['東京'])).unmaskEdits([
    { start, end, replacement },
  ]);
  expect(applyEdits(source, edits)).toBe(expected);
});

test('any edits remain sorted after unmasking, and preserve every protected span', () => {
  const protectedTextArbitrary = fc.constantFrom(
    'https://example.jp/x',
    '`a。b`',
    'x@example.jp',
    '丙丁',
    '\x01',
  );
  const segmentsArbitrary = fc.array(fc.tuple(anyText, protectedTextArbitrary), { maxLength: 4 });
  const editSpecsArbitrary = fc.array(
    fc.tuple(fc.nat(12), fc.nat(12), fc.constantFrom('', 'です', 'URL', '丙丁')),
  );
  const property = fc.property(segmentsArbitrary, editSpecsArbitrary, (segments, editSpecs) => {
    const source = segments.flat().join('\n');
    const masked = new MaskedText(source, new TermMatcher(['丙丁', '丁\n']));
    let previousEnd = -1;
    const edits = editSpecs
      .map(([gap, length, replacement]) => {
        const start = previousEnd + 1 + gap;
        return { start, end: (previousEnd = start + length), replacement };
      })
      .filter(({ end }) => end <= masked.text.length);
    const unmasked = masked.unmaskEdits(edits);
    const offsets = unmasked.flatMap(({ start, end }) => [start, end]);
    expect(offsets).toEqual(offsets.toSorted((left, right) => left - right));
    let remainingText = applyEdits(source, unmasked);
    for (const [, protectedText] of segments) {
      expect(remainingText).toContain(protectedText);
      remainingText = remainingText.slice(
        remainingText.indexOf(protectedText) + protectedText.length,
      );
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
