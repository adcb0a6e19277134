import { reversePair } from '../../lib/data/pair';
import { evaluate, readPairs, Rewriter, splitPairs, train } from '../../lib/index';
import { SAMPLE_PATH } from '../polite';
import { createOutputPath } from './runs';

const SINGLE_STEP = { maxSteps: 1, threads: 1 };
let sample;
beforeAll(async () => (sample = await readPairs(SAMPLE_PATH)));

const shiftTargets = (pairs) =>
  pairs.slice(1).map(({ target }, index) => ({ source: pairs[index].source, target }));

test('train rejects misaligned pairs or validation pairs, unless diagnose is false', async () => {
  const [pairs, shiftedPairs] = [sample.slice(20, 60), shiftTargets(sample.slice(0, 20))];
  const onProgress = jest.fn();
  for (const [path, data] of Object.entries({
    pairs: { pairs: shiftedPairs },
    valid: { pairs, valid: shiftedPairs },
  })) {
    await expect(train({ ...data, ...SINGLE_STEP, onProgress })).rejects.toMatchObject({
      code: 'UNUSABLE_PAIRS',
      path,
      line: 1,
    });
  }
  expect(onProgress).not.toHaveBeenCalled();
  await using rewriter = await train({
    pairs: shiftedPairs,
    valid: pairs,
    ...SINGLE_STEP,
    diagnose: false,
  });
  expect(rewriter.training.trainPairs).toBe(19);
});

test('train drops and reports a few defective rows', async () => {
  const events = [];
  await using rewriter = await train({
    pairs: sample.slice(0, 100).with(1, reversePair(sample[1])),
    valid: sample.slice(100, 110),
    ...SINGLE_STEP,
    onProgress: (event) => events.push(event),
  });
  expect(events[0]).toMatchObject({
    type: 'diagnosis',
    path: 'pairs',
    total: 100,
    dropped: [{ line: 2, kind: 'swapped' }],
  });
  expect(rewriter.training.trainPairs).toBe(99);
});

test('the validation scores equal those of evaluate, and are saved with the model', async () => {
  const options = {
    pairs: sample.slice(0, 60),
    valid: sample.slice(60, 90),
    out: createOutputPath(),
    ...SINGLE_STEP,
  };
  await (await train(options)).dispose();
  await using rewriter = await Rewriter.load(options.out, { threads: 1 });
  const scores = await evaluate(rewriter, options.valid);
  const pickMetrics = ({ bleu, chrf, meteor, sari }) => ({ bleu, chrf, meteor, sari });
  expect(rewriter.training.validScores).toEqual({
    pairs: 30,
    model: pickMetrics(scores),
    copy: pickMetrics(scores.copy),
  });
});

test('held-out pairs are scored before the model learns from them', async () => {
  const pairs = sample.slice(0, 100);
  const split = splitPairs(pairs);
  await using heldOutModel = await train({ pairs, ...SINGLE_STEP });
  await using explicitSplitModel = await train({
    pairs: split.train,
    valid: split.test,
    ...SINGLE_STEP,
  });
  expect(heldOutModel.training.validScores).toEqual(explicitSplitModel.training.validScores);
  expect((await evaluate(heldOutModel, split.test)).bleu).toBeGreaterThan(
    explicitSplitModel.training.validScores.model.bleu,
  );
});

test('at most 200 validation pairs are scored', async () => {
  await using rewriter = await train({
    pairs: sample.slice(0, 20),
    valid: sample.slice(20, 230),
    ...SINGLE_STEP,
  });
  expect(rewriter.training).toMatchObject({ validPairs: 210, validScores: { pairs: 200 } });
});
