import { monitorEventLoopDelay } from 'node:perf_hooks';
import { VERSION } from '../../lib/core/package';
import { score } from '../../lib/metrics/score';

const NO_TOKENIZER = { tokenizer: 'none' } as const;

/** Returns `count` distinct lines. */
function createLines(count: number, ending: string): string[] {
  return Array.from({ length: count }, (_, index) => `${index} 番 の バス が ${ending} 。`);
}

describe('the result', () => {
  test('uses MeCab words by default, and names the dictionary', async () => {
    const polite = '明日は雨が降ると思います。';
    const scores = await score([polite], [polite], { sources: ['明日は雨が降ると思う。'] });
    expect(scores).toMatchObject({ bleu: 100, chrf: 100, sari: 100, sentences: 1, unchanged: 0 });
    expect(scores.copy.bleu).toBeCloseTo(62.401954, 5);
    expect(scores.signatures.bleu).toMatch(/\|tok:ja-mecab-[\d.]+-IPA-39212[67]\|/);
  });

  test('omits the fields that require sources if there are none', async () => {
    const scores = await score(['雨'], ['雨'], NO_TOKENIZER);
    for (const key of ['sari', 'sariParts', 'unchanged', 'copy', 'signatures.sari']) {
      expect(scores).not.toHaveProperty(key);
    }
  });

  test('has a signature for every metric', async () => {
    const { signatures } = await score(['雨'], [['雨', '雪']], {
      ...NO_TOKENIZER,
      sources: ['雨'],
    });
    const version = `version:buntai-${VERSION}`;
    expect(signatures).toEqual({
      bleu: `nrefs:2|case:mixed|eff:no|tok:none|smooth:exp|${version}`,
      chrf: `nrefs:2|case:mixed|eff:yes|nc:6|nw:0|space:no|${version}`,
      meteor: `nrefs:2|case:lc|tok:none|stages:exact+porter|wordnet:no|${version}`,
      sari: `nrefs:2|case:lc|tok:none|del:f1|${version}`,
    });
  });

  test('records a varying number of references in the signature', async () => {
    const { signatures } = await score(['雨', '雪'], ['雨', ['雪', '霜']], NO_TOKENIZER);
    expect(signatures.bleu).toMatch(/^nrefs:var\|/);
  });

  test('applies NFKC to all texts only with `normalize`, and records it in the signatures', async () => {
    const runScore = (normalize: boolean) =>
      score(['3 ｶﾞﾑ', '雪'], ['３ ガム', '雪'], {
        ...NO_TOKENIZER,
        sources: ['３ ｶﾞﾑ', '霜'],
        normalize,
      });
    const [raw, normalized] = [await runScore(false), await runScore(true)];
    expect([raw.unchanged, normalized.unchanged]).toEqual([0, 0.5]);
    expect(raw.chrf).toBeLessThan(50);
    expect(normalized.chrf).toBe(100);
    expect(raw.signatures.chrf).not.toContain('norm');
    for (const signature of Object.values(normalized.signatures)) {
      expect(signature).toContain('|norm:nfkc|');
    }
  });

  test('lowercases before 13a for SARI, as EASSE does', async () => {
    const runScore = (hypothesis: string) =>
      score([hypothesis], ['a & b c'], { tokenizer: '13a', sources: ['a b'] });
    expect((await runScore('A &AMP; B C')).sari).toBe((await runScore('a & b c')).sari);
  });

  test('is all zeros, not NaN, for blank texts', async () => {
    const scores = await score([''], [''], { ...NO_TOKENIZER, sources: [''], perSentence: true });
    expect(scores).toMatchObject({ bleu: 0, chrf: 0, meteor: 0, sari: 0 });
    expect(JSON.stringify(scores)).not.toContain('null');
  });
});

describe('large input', () => {
  test.each(['none', 'ja-mecab'])('keeps sentences aligned with %s', async (tokenizer) => {
    const texts = createLines(3000, '来 ます');
    const events = [];
    const scores = await score(texts, texts, {
      tokenizer,
      onProgress: (event) => events.push(event),
    });
    expect(scores).toMatchObject({ bleu: 100, chrf: 100, sentences: 3000 });
    expect(events.length).toBeGreaterThan(1);
    expect(events.at(-1)).toEqual({ type: 'score', done: 3000, total: 3000 });
  });

  test('does not block the event loop', async () => {
    const [hypotheses, references] = [createLines(10_000, '来る'), createLines(10_000, '来 ます')];
    const delay = monitorEventLoopDelay({ resolution: 1 });
    delay.enable();
    await score(hypotheses, references, { ...NO_TOKENIZER, sources: hypotheses });
    delay.disable();
    expect(delay.count).toBeGreaterThan(10);
    // Use a percentile, because the maximum depends on machine load.
    expect(delay.percentile(90) / 1e6).toBeLessThan(50);
  });

  test('scores a line of 100,000 words, on which a quadratic algorithm would time out', async () => {
    const line = 'の 本 '.repeat(50_000);
    const scores = await score([line], [`${line}${' '.repeat(200_000)}。`], { tokenizer: '13a' });
    expect(scores.bleuDetails.correct).toEqual([100_000, 99_999, 99_998, 99_997]);
  }, 20_000);
});

describe('failures', () => {
  test.each([
    [[], [], {}, 'EMPTY_INPUT', 'hypotheses'],
    [['a', 'b'], ['a'], {}, 'COUNT_MISMATCH', 'references has length 1'],
    [['a'], ['a'], { sources: [] }, 'COUNT_MISMATCH', 'sources has length 0'],
    ['a', ['a'], {}, 'INVALID_ARGUMENT', 'hypotheses'],
    [['a'], undefined, {}, 'INVALID_ARGUMENT', 'references'],
    [['a', 1], ['a', 'b'], {}, 'INVALID_ARGUMENT', 'hypotheses[1]'],
    [new Array(1), ['a'], {}, 'INVALID_ARGUMENT', 'hypotheses[0]'],
    [['a'], [[]], {}, 'INVALID_ARGUMENT', 'references[0]'],
    [['a'], [['a', null]], {}, 'INVALID_ARGUMENT', 'references[0][1]'],
    [['a'], ['a'], { sources: [null] }, 'INVALID_ARGUMENT', 'sources[0]'],
    [['a'], ['a'], { sources: 'a' }, 'INVALID_OPTION', 'sources'],
    [['a'], ['a'], { tokenizer: 'intl' }, 'INVALID_OPTION', 'tokenizer'],
    [['a'], ['a'], { tokeniser: 'char' }, 'INVALID_OPTION', 'tokeniser'],
    [['a'], ['a'], null, 'INVALID_OPTION', 'options'],
  ])('%j, %j, %j gives %s', async (hypotheses, references, options, code, expectedMessage) => {
    await expect(score(hypotheses, references, options)).rejects.toMatchObject({
      name: 'BuntaiError',
      code,
      message: expect.stringContaining(expectedMessage),
    });
  });

  test.each(['none', 'ja-mecab'])('aborting stops %s at the next batch', async (tokenizer) => {
    const controller = new AbortController();
    const onProgress = jest.fn(() => controller.abort());
    const texts = createLines(3000, '来る');
    await expect(
      score(texts, texts, { tokenizer, signal: controller.signal, onProgress }),
    ).rejects.toMatchObject({ code: 'ABORTED' });
    expect(onProgress).toHaveBeenCalledTimes(1);
  });

  test('a callback that throws rejects the call', async () => {
    const onProgress = () => {
      throw new Error('full');
    };
    await expect(score(['a'], ['a'], { ...NO_TOKENIZER, onProgress })).rejects.toMatchObject({
      code: 'CALLBACK_FAILED',
    });
  });
});
