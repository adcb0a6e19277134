import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { train } from '../../lib/index';
import { loadPoliteSplit } from '../polite';

let rewriter, sources;

beforeAll(async () => {
  const split = await loadPoliteSplit();
  sources = split.test.map(({ source }) => source);
  rewriter = await train({ pairs: split.train, maxSteps: 10, threads: 1 });
});
afterAll(() => rewriter.dispose());

const collectResults = (stream) => Readable.from(stream).toArray();

/** Returns an infinite iterator of `text`, with its read count and closed state. */
function createInfiniteInput(text: string) {
  const state = { readCount: 0, isClosed: false };
  function* generateTexts() {
    try {
      for (; ; state.readCount++) yield text;
    } finally {
      state.isClosed = true;
    }
  }
  return { state, texts: generateTexts() };
}

test('a stream yields the results of a single call, from an array or from a Node stream', async () => {
  const texts = Array(20)
    .fill(['', ...sources])
    .flat();
  const options = { keep: ['行く'], minConfidence: 0.6 };
  const expected = await rewriter.rewrite(texts, options);
  expect(await collectResults(rewriter.rewriteStream(texts, options))).toEqual(expected);
  const details = await collectResults(
    rewriter.rewriteDetailedStream(Readable.from(texts), options),
  );
  expect(details.map(({ text }) => text)).toEqual(expected);
  expect(await collectResults(rewriter.rewriteStream([]))).toEqual([]);
});

test('each rewrite is yielded before the next text arrives', async () => {
  const input = new Readable({ objectMode: true, read() {} });
  const stream = rewriter.rewriteStream(input);
  for (const word of ['雨', '雪', '嵐']) {
    input.push(`${word}だ。`);
    expect((await stream.next()).value).toBe(`${word}です。`);
  }
  input.push(null);
  expect((await stream.next()).done).toBe(true);
});

test.each([
  ['short', '雨だ。', 4000, 4200],
  ['long', `雨だ。${' \n'.repeat(25_000)}`, 20, 12],
])(
  'prefetching of %s texts is bounded, and exiting the loop closes the input',
  async (_, text, resultCount, maxPrefetchCount) => {
    const { state, texts } = createInfiniteInput(text);
    let consumedCount = 0;
    for await (const rewrite of rewriter.rewriteStream(texts)) {
      if (++consumedCount % 10 === 0) await setImmediate();
      if (state.readCount > consumedCount + maxPrefetchCount)
        throw new Error(`${state.readCount} texts were read after ${consumedCount} results.`);
      if (consumedCount < resultCount) continue;
      expect(rewrite).toBe(text.replace('だ', 'です'));
      break;
    }
    expect(state.isClosed).toBe(true);
  },
);

test('an error is thrown after the rewrites of all preceding texts', async () => {
  function* generateThenThrow() {
    yield* ['雨だ。', '雪だ。'];
    throw new RangeError('The input failed.');
  }
  for (const [texts, error] of [
    [generateThenThrow(), /input failed/],
    [['雨だ。', '雪だ。', 3], /texts\[2\]/],
  ]) {
    const stream = rewriter.rewriteStream(texts);
    expect((await stream.next()).value).toBe('雨です。');
    expect((await stream.next()).value).toBe('雪です。');
    await expect(stream.next()).rejects.toThrow(error);
  }
});

test('an abort rejects the stream while the input is idle', async () => {
  const controller = new AbortController();
  const idleInput = new Readable({ objectMode: true, read() {} });
  const nextResult = rewriter.rewriteStream(idleInput, { signal: controller.signal }).next();
  controller.abort();
  await expect(nextResult).rejects.toMatchObject({ code: 'ABORTED' });
});

test.each([
  ['雨だ。', {}, 'INVALID_ARGUMENT'],
  [[], { minConfidence: 2 }, 'INVALID_OPTION'],
  [[], { keep: [''] }, 'INVALID_OPTION'],
  [[], { keep: ['雨'], raw: true }, 'INVALID_OPTION'],
])('invalid call %# throws synchronously', (texts, options, code) => {
  expect(() => rewriter.rewriteStream(texts, options)).toThrow(expect.objectContaining({ code }));
});
