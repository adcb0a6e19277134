import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { exportModel, Rewriter } from '../../lib/index';
import { joinSequences } from '../../lib/native/sequences';
import {
  copyFixture,
  editFile,
  createTemporaryDirectory,
  getFixturePath,
  readJson,
} from '../checkpoint/directories';
import { anyText, applyEdits } from '../texts';

describe.each(['v1.0', 'v1.1', 'mt5'])('the %s fixture', (fixtureName) => {
  const { cases, maxTokens } = readJson(getFixturePath(fixtureName), 'oracle.json');
  const texts = cases.map(({ text }) => text);
  const search = { raw: true, maxTokens, beams: 3, lengthPenalty: 0.6, nBest: 3 };
  let rewriter;
  beforeAll(async () => (rewriter = await Rewriter.load(getFixturePath(fixtureName))));
  afterAll(() => rewriter.dispose());

  test('returns the same candidates as transformers', async () => {
    const rewrites = await rewriter.rewriteDetailed(texts, search);
    expect(
      rewrites.map(({ candidates }) =>
        candidates.map(({ score, truncated }) => [score, truncated]),
      ),
    ).toEqual(
      cases.map(({ searches }) =>
        searches[1].outputs.map(({ ids, score }) => [expect.closeTo(score, 4), ids.at(-1) !== 1]),
      ),
    );
  });

  test("returns token log-probabilities that sum to transformers' scores", async () => {
    const { network } = rewriter.getModel();
    const sources = joinSequences(cases.map(({ source }) => source));
    const options = { maxTokens, beams: 3, lengthPenalty: 0.6, hypothesisCount: 3 };
    const logProbabilities = [
      ...(await network.decode(sources, { ...options, returnLogProbabilities: true }))
        .logProbabilities,
    ];
    for (const { ids, score } of cases.flatMap(({ searches }) => searches[1].outputs)) {
      const sum = logProbabilities.splice(0, ids.length).reduce((total, value) => total + value);
      expect(sum / ids.length ** 0.6).toBeCloseTo(score, 4);
    }
    expect(logProbabilities).toEqual([]);
    const decodeGreedily = async (settings) => [
      ...(await network.decode(sources, { maxTokens, ...settings })).logProbabilities,
    ];
    const undraftedValues = await decodeGreedily({ returnLogProbabilities: true, draft: false });
    expect(undraftedValues.length).toBeGreaterThan(cases.length);
    expect(await decodeGreedily({ returnLogProbabilities: true })).toEqual(
      undraftedValues.map((value) => expect.closeTo(value, 3)),
    );
    expect(await decodeGreedily({})).toEqual([]);
  });

  test('returns the same rewrites after saving and after exporting', async () => {
    const [saved, exported] = [createTemporaryDirectory(), createTemporaryDirectory()];
    await rewriter.save(saved);
    expect(readdirSync(saved).sort()).toEqual(['model.json', 'model.safetensors', 'spiece.model']);
    await exportModel(saved, { out: exported });
    expect(readJson(exported, 'generation_config.json').max_length).toBe(512);
    const expected = await rewriter.rewriteDetailed(texts, search);
    for (const directory of [saved, exported]) {
      const reloaded = await Rewriter.load(directory);
      expect(await reloaded.rewriteDetailed(texts, search)).toEqual(expected);
      await reloaded.dispose();
    }
    appendFileSync(join(saved, 'spiece.model'), ' ');
    await expect(Rewriter.load(saved)).rejects.toMatchObject({
      code: 'CORRUPT_MODEL',
      path: join(saved, 'spiece.model'),
    });
  });

  test('outputs no special token, and its edits produce its text', async () => {
    const sources = await fc.sample(anyText, { seed: 1, numRuns: 100 });
    const rewrites = await rewriter.rewriteDetailed(sources, { nBest: 2 });
    rewrites.forEach(({ candidates }, index) => {
      for (const { text, edits } of candidates) {
        expect(applyEdits(sources[index], edits)).toBe(text);
        const specialTokens = text.match(/<unk>|<extra_id|<pad>|[⁇▁\ufffd]/g) ?? [];
        expect(specialTokens.filter((token) => !sources[index].includes(token))).toEqual([]);
      }
    });
  });
});

test('an abort does not wait for the running job, and dispose cancels that job', async () => {
  const [busyRewriter, queuedRewriter] = await Promise.all(
    [getFixturePath('v1.0'), getFixturePath('mt5')].map((directory) => Rewriter.load(directory)),
  );
  // With `lengthPenalty: 10` the search never stops early, so it would take minutes.
  const slowOptions = { raw: true, beams: 64, maxTokens: 4096, lengthPenalty: 10 };
  const onRejected = jest.fn((error) => error);
  const runningCall = busyRewriter
    .rewrite(Array(8).fill('雨だ。'.repeat(1300)), slowOptions)
    .catch(onRejected);
  await expect(
    queuedRewriter.rewrite('雨だ。', { signal: await createDelayedSignal() }),
  ).rejects.toMatchObject({
    code: 'ABORTED',
  });
  expect(onRejected).not.toHaveBeenCalled();
  await busyRewriter.dispose();
  expect(await runningCall).toMatchObject({ code: 'DISPOSED' });
  await queuedRewriter.dispose();
});

/** Waits 100 ms for pending calls to reach the engine, then returns a signal with a 50 ms timeout. */
async function createDelayedSignal() {
  await setTimeout(100);
  return AbortSignal.timeout(50);
}

test("a checkpoint's generation config is clamped to the limits, so that it can be saved", async () => {
  const settings = { max_new_tokens: 8192, num_beams: 100, length_penalty: 50 };
  const directory = editFile(copyFixture('v1.1'), 'generation_config.json', () =>
    JSON.stringify(settings),
  );
  const saved = createTemporaryDirectory();
  await (await Rewriter.load(directory)).save(saved);
  expect(readJson(saved, 'model.json').generation).toEqual({
    maxTokens: 4096,
    beams: 64,
    lengthPenalty: 10,
  });
  await (await Rewriter.load(saved)).dispose();
});

test("`prefix` is prepended to the text, and call options override the checkpoint's generation config", async () => {
  const settings = { num_beams: 3, length_penalty: 0.6, max_length: 4 };
  const directory = editFile(copyFixture('v1.1'), 'generation_config.json', () =>
    JSON.stringify(settings),
  );
  const [defaultRewriter, configuredRewriter] = await Promise.all([
    Rewriter.load(getFixturePath('v1.1')),
    Rewriter.load(directory, { prefix: '今日は' }),
  ]);
  const getScore = async (rewriter, text, options) => {
    const { score, truncated } = await rewriter.rewriteDetailed(text, { raw: true, ...options });
    return { score, truncated };
  };
  const [checkpointOptions, callOptions] = [
    { beams: 3, lengthPenalty: 0.6, maxTokens: 3 },
    { beams: 1, maxTokens: 9 },
  ];
  expect(await getScore(configuredRewriter, '雨だ。', {})).toEqual(
    await getScore(defaultRewriter, '今日は雨だ。', checkpointOptions),
  );
  expect(await getScore(configuredRewriter, '雨だ。', callOptions)).toEqual(
    await getScore(defaultRewriter, '今日は雨だ。', { ...callOptions, lengthPenalty: 0.6 }),
  );
  await Promise.all([defaultRewriter.dispose(), configuredRewriter.dispose()]);
});
