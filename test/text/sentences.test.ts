import fc from 'fast-check';
import { findEdits } from '../../lib/text/edits';
import { MAX_SENTENCE_LENGTH, findSentenceSpans, splitSentences } from '../../lib/text/sentences';
import { anyText, applyEdits } from '../texts';

test.each([
  ['雨だ。 帰る。\n\n　走る', ['雨だ。', '帰る。', '走る']],
  ['「雨だ。帰ろう。」と言った。傘はない。', ['「雨だ。帰ろう。」と言った。', '傘はない。']],
  ['本当？！…そうか。', ['本当？！…', 'そうか。']],
  ['本当!? そうか!でも行く', ['本当!?', 'そうか!', 'でも行く']],
  ['https://example.com/a?b=1 を見る。', ['https://example.com/a?b=1 を見る。']],
  ['３．５倍だ．次だ．', ['３．５倍だ．', '次だ．']],
  ['雨だ. 帰る. Mr. Smith だ.', ['雨だ.', '帰る.', 'Mr. Smith だ.']],
  ['雨だ（傘はない。困る）。帰る。', ['雨だ（傘はない。困る）。', '帰る。']],
  ['「閉じない。次だ。', ['「閉じない。', '次だ。']],
  ['1) 行く。2) 帰る。', ['1) 行く。', '2) 帰る。']],
  ['雨だ。\r\n雪だ。', ['雨だ。', '雪だ。']],
  ['雨\ud800雪', ['雨', '雪']],
  [' \t\n', []],
])('%j is split into %j', (text, sentences) => {
  expect(splitSentences(text)).toEqual(sentences);
});

test('an overlong sentence is split after a comma, a space or a phrase, or else between graphemes', () => {
  const clause = `${'あ'.repeat(99)}、`;
  expect(splitSentences(clause.repeat(3))).toEqual([clause.repeat(2), clause]);
  const phrases = '本を'.repeat(100);
  expect(splitSentences(`雨で、${phrases} ${phrases}`)).toEqual(['雨で、', phrases, phrases]);
  expect(splitSentences('東京へ'.repeat(86))).toEqual(['東京へ'.repeat(85), '東京へ']);
  expect(splitSentences('👨‍👩‍👧'.repeat(33))).toEqual(['👨‍👩‍👧'.repeat(32), '👨‍👩‍👧']);
});

test('sentence spans are bounded in length, sorted, and omit only whitespace and lone surrogates', () => {
  const property = fc.property(anyText, fc.integer({ min: 1, max: 60 }), (unit, repeatCount) => {
    const text = unit.repeat(repeatCount);
    let previousEnd = 0;
    for (const { start, end } of [
      ...findSentenceSpans(text),
      { start: text.length, end: Infinity },
    ]) {
      expect(start).toBeGreaterThanOrEqual(previousEnd);
      expect(text.slice(previousEnd, start)).toMatch(/^[\s\u0085\p{Cs}]*$/u);
      expect(end).toBeGreaterThan(start);
      expect(text.slice(start, end).length).toBeLessThanOrEqual(MAX_SENTENCE_LENGTH);
      expect(text.slice(start, end).isWellFormed()).toBe(true);
      previousEnd = end;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a deletion and an adjacent insertion are merged into one edit', () => {
  expect(findEdits('明日は休む。', '明日は休みます。')).toEqual([
    { start: 4, end: 5, replacement: 'みます' },
  ]);
});

test('applying the edits to a source produces the target', () => {
  const property = fc.property(anyText, anyText, fc.nat(8), (source, text, repeatCount) => {
    const target = text.repeat(repeatCount);
    expect(applyEdits(source, findEdits(source, target))).toBe(target);
  });
  fc.assert(property, { seed: 1 });
});
