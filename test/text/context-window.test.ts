import fc from 'fast-check';
import { CONTEXT_LENGTH, findContextWindows } from '../../lib/text/context-window';
import { anyText } from '../texts';

const getWindowTexts = (text: string) =>
  Array.from(findContextWindows(text), ({ window }) => text.slice(window.start, window.end));

test('a window stays inside its sentence', () => {
  const clause = `${'あ'.repeat(254)}、`;
  expect(getWindowTexts(`雪だ。${clause}雨だ。帰る。`)).toEqual([
    '雪だ。',
    `${clause}雨だ。`,
    `${clause.slice(-CONTEXT_LENGTH)}雨だ。`,
    '帰る。',
  ]);
});

test('trailing whitespace past the length limit does not continue a sentence', () => {
  const line = 'あ'.repeat(255);
  expect(getWindowTexts(`${line}    \n雨だ。`)).toEqual([line, '雨だ。']);
});

test('a window contains its clause, and no line end or lone surrogate', () => {
  const property = fc.property(anyText, fc.integer({ min: 1, max: 100 }), (unit, count) => {
    const text = unit.repeat(count);
    for (const { clause, window } of findContextWindows(text)) {
      expect(window.start).toBeLessThanOrEqual(clause.start);
      expect(window.end).toBeGreaterThanOrEqual(clause.end);
      expect(text.slice(window.start, window.end)).not.toMatch(/[\n\r\p{Cs}]/u);
    }
  });
  fc.assert(property, {
    seed: 1,
    numRuns: 100,
    examples: [
      ['𠮷田、', 100],
      ['𠮷の', 100],
    ],
  });
});
