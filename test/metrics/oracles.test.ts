import { score } from '../../lib/metrics/score';
import { TOKENIZERS } from '../../lib/metrics/tokenizers';
import { getNonWhitespaceCodePoints, splitOnWhitespace } from '../../lib/metrics/whitespace';
import { closeTo } from './close-to';
// Recorded from sacreBLEU, NLTK and EASSE; each file names the versions.
import { cases } from './fixtures/metric-cases.json';
import { corpora, runs } from './fixtures/oracles.json';

test.each(cases)('the scores match the oracles: $name', async (expected) => {
  const { hypotheses, references, sources, tokenizer } = expected;
  const scores = await score(hypotheses, references, { sources, tokenizer, perSentence: true });
  expect(scores).toMatchObject(
    closeTo({
      bleu: expected.bleu,
      chrf: expected.chrf,
      meteor: expected.meteor.reduce((sum, value) => sum + value) / hypotheses.length,
      bleuDetails: {
        correct: expected.bleu_stats.correct,
        total: expected.bleu_stats.total,
        hypothesisLength: expected.bleu_stats.hyp_len,
        referenceLength: expected.bleu_stats.ref_len,
      },
      perSentence: expected.meteor.map((meteor, index) => ({
        meteor,
        bleu: expected.sentence_bleu[index],
      })),
      // EASSE has no score for a varying number of references.
      ...(expected.sari !== null && { sari: expected.sari, sariParts: expected.sari_parts }),
    }),
  );
});

test.each(cases.filter((expected) => expected.hypothesis_tokens))(
  'the words match sacreBLEU: $name',
  async ({ tokenizer, hypotheses, hypothesis_tokens }) => {
    const segmented = await TOKENIZERS[tokenizer].segment?.(hypotheses);
    const words =
      segmented?.map((text) =>
        splitOnWhitespace(text, (_, start, end) => text.slice(start, end)),
      ) ??
      hypotheses.map((text) =>
        getNonWhitespaceCodePoints(text).map((codePoint) => String.fromCodePoint(codePoint)),
      );
    expect(words).toEqual(hypothesis_tokens);
  },
);

test.each(runs)(
  'sacreBLEU and NLTK agree on $corpus with $options',
  async ({ corpus, options, expected }) => {
    const rows = corpora[corpus];
    const scores = await score(
      rows.map((row) => row[0]),
      rows.map((row) => row.slice(1)),
      { ...options, perSentence: true },
    );
    expect(scores).toMatchObject(closeTo(expected));
  },
);
