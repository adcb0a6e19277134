import fc from 'fast-check';
import { NgramCounter } from '../../lib/metrics/statistics/ngrams';
import { score } from '../../lib/metrics/score';

const MAX_ORDER = 4;

test('a reused NgramCounter matches brute-force n-gram enumeration', () => {
  const counter = new NgramCounter(MAX_ORDER);
  const text = fc.array(fc.nat(2), { maxLength: 40, size: 'max' });
  const expectCorrectCounts = (texts: number[][]) => {
    counter.count(texts);
    for (let order = 0; order < MAX_ORDER; order++) {
      const ngramsByText = texts.map((symbols) =>
        symbols.slice(order).map((_, start) => symbols.slice(start, start + order + 1).join()),
      );
      const expected = [...new Set(ngramsByText.flat())].map((ngram) =>
        ngramsByText.map(
          (textNgrams) => textNgrams.filter((candidate) => candidate === ngram).length,
        ),
      );
      const actual = Array.from({ length: counter.idLimit }, (_, id) =>
        texts.map((_, index) => counter.counts[counter.getRowOffset(index, order) + id]),
      );
      expect(actual.filter((counts) => counts.some(Boolean))).toEqual(expected);
      expect(texts.map((_, index) => counter.getNgramCount(index, order))).toEqual(
        ngramsByText.map(({ length }) => length),
      );
    }
  };
  fc.assert(fc.property(fc.array(text, { minLength: 1, maxLength: 4 }), expectCorrectCounts), {
    seed: 1,
  });
});

test('a sentence scores the same after the token interner is reset', async () => {
  const longText = Array.from({ length: 50_001 }, (_, word) =>
    String.fromCodePoint(0x20000 + word),
  ).join(' ');
  const [hypothesis, reference] = ['The files are w7 here', 'the file is here w7'];
  const options = { tokenizer: 'none', perSentence: true } as const;
  const { perSentence } = await score(
    [hypothesis, longText, hypothesis],
    [reference, longText, reference],
    options,
  );
  expect(perSentence[2]).toEqual(perSentence[0]);
});
