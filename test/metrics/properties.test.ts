import fc from 'fast-check';
import { score } from '../../lib/metrics/score';
import { closeTo } from './close-to';

const PROPERTY_OPTIONS = { seed: 1, numRuns: 60 };

// A small vocabulary, so that n-grams repeat and overlap.
const word = fc.constantFrom('雨', 'が', 'です', '。', '𠮷', 'ｶﾅ', 'File', 'file', 'files');
const text = fc.array(word, { maxLength: 12 }).map((words) => words.join(' '));
const row = fc.record({
  source: text,
  hypothesis: text,
  references: fc.array(text, { minLength: 1, maxLength: 3 }),
});
const corpus = fc.array(row, { minLength: 1, maxLength: 5 });
const tokenizer = fc.constantFrom('none', 'char', '13a');

function scoreRows(rows, options) {
  return score(
    rows.map(({ hypothesis }) => hypothesis),
    rows.map(({ references }) => references),
    { sources: rows.map(({ source }) => source), ...options },
  );
}

function assertForAllCorpora(check) {
  return fc.assert(fc.asyncProperty(corpus, tokenizer, check), PROPERTY_OPTIONS);
}

/** A reference implementation of SARI from its definition, on strings. */
function computeReferenceSari(rows) {
  const listNgrams = (sentence, order) =>
    (sentence.toLowerCase().match(/\S+/g) ?? [])
      .map((_, start, words) => words.slice(start, start + order))
      .filter((words) => words.length === order)
      .map((words) => words.join(' '));
  const operationCounters = {
    add: (sourceCount, outputCount) => Number(outputCount > 0 && sourceCount === 0),
    keep: (sourceCount, outputCount) => Math.min(sourceCount, outputCount),
    delete: (sourceCount, outputCount) => Math.max(sourceCount - outputCount, 0),
  };
  const computeF1 = (countOperation, order) => {
    let [matchCount, total] = [0, 0];
    for (const { source, hypothesis, references } of rows) {
      const ngramLists = [
        references.map(() => source),
        references.map(() => hypothesis),
        references,
      ].map((texts) => texts.flatMap((sentence) => listNgrams(sentence, order)));
      for (const ngram of new Set(ngramLists.flat())) {
        const [sourceCount, hypothesisCount, referenceCount] = ngramLists.map(
          (list) => list.filter((candidate) => candidate === ngram).length,
        );
        matchCount += Math.min(
          countOperation(sourceCount, hypothesisCount),
          countOperation(sourceCount, referenceCount),
        );
        total +=
          countOperation(sourceCount, hypothesisCount) +
          countOperation(sourceCount, referenceCount);
      }
    }
    return matchCount === 0 ? 0 : (2 * matchCount) / total;
  };
  return Object.fromEntries(
    Object.entries(operationCounters).map(([name, countOperation]) => [
      name,
      25 * [1, 2, 3, 4].reduce((sum, order) => sum + computeF1(countOperation, order), 0),
    ]),
  );
}

test('SARI follows its definition, for any number of references per sentence', () =>
  assertForAllCorpora(async (rows) => {
    const { sariParts } = await scoreRows(rows, { tokenizer: 'none' });
    expect(sariParts).toEqual(closeTo(computeReferenceSari(rows)));
  }));

test('every score is in its range', () =>
  assertForAllCorpora(async (rows, tokenizer) => {
    const { bleu, chrf, sari, meteor, unchanged } = await scoreRows(rows, { tokenizer });
    for (const fraction of [bleu / 100, chrf / 100, sari / 100, meteor, unchanged]) {
      expect(fraction).toBeGreaterThanOrEqual(0);
      expect(fraction).toBeLessThanOrEqual(1);
    }
  }));

test('the order of the sentences does not matter', () =>
  assertForAllCorpora(async (rows, tokenizer) => {
    const scores = await scoreRows(rows, { tokenizer });
    expect(await scoreRows(rows.toReversed(), { tokenizer })).toEqual(closeTo(scores));
  }));

test('a sentence scores the same alone as in a corpus', () =>
  assertForAllCorpora(async (rows, tokenizer) => {
    const options = { tokenizer, perSentence: true };
    const singleScores = await Promise.all(rows.map((row) => scoreRows([row], options)));
    const corpusScores = await scoreRows(rows, options);
    expect(corpusScores.perSentence).toEqual(
      singleScores.flatMap(({ perSentence }) => perSentence),
    );
  }));

test('the copy baseline is the score of the sources as hypotheses', () =>
  assertForAllCorpora(async (rows, tokenizer) => {
    const { copy } = await scoreRows(rows, { tokenizer });
    const copyRows = rows.map((row) => ({ ...row, hypothesis: row.source }));
    expect(await scoreRows(copyRows, { tokenizer })).toMatchObject(copy);
    expect(copy.unchanged).toBe(1);
  }));
