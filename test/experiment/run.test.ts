import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { tryLock } from '../../lib/io/file-lock';
import { ArtifactCache } from '../../lib/experiment/artifact-cache';
import { evaluate, runExperiment, train } from '../../lib/index';
import { createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import { runCli } from '../processes';

const WORDS = Object.entries({
  犬: 'dog',
  猫: 'cat',
  鳥: 'bird',
  馬: 'horse',
  牛: 'cow',
  魚: 'fish',
  猿: 'ape',
  熊: 'bear',
});
const ROWS = WORDS.flatMap(([firstNoun, firstEnglish]) =>
  WORDS.map(([secondNoun, secondEnglish]) => ({
    source: `${firstNoun}と${secondNoun}だ。`,
    target: `${firstNoun}と${secondNoun}です。`,
    english: `${firstEnglish} and ${secondEnglish}`,
  })),
);
const selectRows = (remainder: number) => ROWS.filter((_, index) => index % 9 === remainder);
const [valid, testPairs] = [selectRows(1), selectRows(2)];
const trainPairs = ROWS.filter((row) => !valid.includes(row) && !testPairs.includes(row));

/** Writes an experiment file and its corpus. The training file also contains the test pairs. */
function writeExperimentFile(experiment): string {
  const directory = createTemporaryDirectory();
  const corpus = { train: 'train.jsonl', valid: 'valid.jsonl', test: 'test.jsonl' };
  for (const [split, rows] of Object.entries({
    train: [...testPairs, ...trainPairs],
    valid,
    test: testPairs,
  })) {
    writeFileSync(
      join(directory, corpus[split]),
      rows.map((row) => JSON.stringify(row)).join('\n'),
    );
  }
  const path = join(directory, 'experiment.json');
  writeFileSync(path, JSON.stringify({ title: '<b>動物</b>', corpus, ...experiment }));
  return path;
}

function createRecordedRun(out = createTemporaryDirectory()) {
  const events = [];
  const countEvents = (type: string) => events.filter((event) => event.type === type).length;
  return { options: { out, threads: 1, onProgress: (event) => events.push(event) }, countEvents };
}

describe("a grid with Yasuno's cycle training", () => {
  const yasuno = { preset: 'yasuno', maxSteps: 4 };
  const rewrite = { raw: true, maxTokens: 8 };
  const experimentPath = writeExperimentFile({
    recipes: {
      supervised: { ...yasuno, rewrite },
      cycle: { ...yasuno, rewrite, text: 'source', baseline: 'supervised' },
    },
    grids: [{ pairs: [20], extra: [4, 8], recipes: ['supervised', 'cycle'], seeds: [7] }],
  });
  const referenceRun = createRecordedRun();
  let results;
  beforeAll(async () => (results = await runExperiment(experimentPath, referenceRun.options)));
  const getScoresAndTraining = ({ cells }) =>
    cells.map(({ scores, training }) => ({ scores, training }));

  test('matches `train` and `evaluate` in every cell', async () => {
    const sourceText = trainPairs
      .toReversed()
      .filter((_, index) => index % 2 === 0)
      .map(({ source }) => source);
    expect(results.cells.map(({ extra }) => extra)).toEqual([0, 4, 8]);
    for (const { extra, scores, copy, training } of results.cells) {
      const text = extra > 0 ? { sourceText: sourceText.slice(0, extra) } : {};
      const rewriter = await train({
        ...yasuno,
        ...text,
        pairs: trainPairs.slice(0, 20),
        valid,
        seed: 7,
        threads: 1,
      });
      expect(training.history).toEqual(rewriter.training.history);
      const {
        bleu,
        chrf,
        meteor,
        sari,
        copy: copyScores,
      } = await evaluate(rewriter, testPairs, rewrite);
      expect(scores).toMatchObject({ bleu, chrf, meteor, sari });
      expect(copy.sari).toBe(copyScores.sari);
      await rewriter.dispose();
    }
  });

  test('trains the supervised models once', () => {
    // Four epochs of one step for each direction, and then for each of the two cycles.
    expect(referenceRun.countEvents('epoch')).toBe(4 * 4);
  });

  test('writes its results, with checksums of training data that excludes the test sources', () => {
    const savedResults = JSON.parse(
      readFileSync(join(referenceRun.options.out, 'results.json'), 'utf8'),
    );
    expect(savedResults).toEqual(results);
    const serializedPairs = JSON.stringify(
      trainPairs.slice(0, 20).map(({ source, target }) => [source, target]),
    );
    expect(savedResults.cells[2]).toMatchObject({
      settings: { preset: 'yasuno', text: 'source' },
      data: {
        train: { count: 20, checksum: createHash('sha256').update(serializedPairs).digest('hex') },
        sourceText: { count: 8 },
      },
      versions: { node: process.versions.node, libtorch: expect.stringMatching(/^2\./) },
    });
    const html = readFileSync(join(referenceRun.options.out, 'report.html'), 'utf8');
    expect(html).not.toContain('<b>動物');
    expect(html).toContain('20 pairs + 8 sentences');
  });

  test('resumes after an abort, with the same results', async () => {
    const { options, countEvents } = createRecordedRun();
    const controller = new AbortController();
    const onProgress = (event) => event.stage === 'together' && controller.abort();
    const abortedRun = runExperiment(experimentPath, {
      ...options,
      onProgress,
      signal: controller.signal,
    });
    await expect(abortedRun).rejects.toMatchObject({ code: 'ABORTED' });
    const partialResults = await runExperiment(experimentPath, {
      ...options,
      only: { extra: [8] },
    });
    expect(partialResults.missing).toMatchObject([{ recipe: 'cycle', extra: 4 }]);
    expect(getScoresAndTraining(await runExperiment(experimentPath, options))).toEqual(
      getScoresAndTraining(results),
    );
    expect([countEvents('task'), countEvents('epoch')]).toEqual([2, 2 * 4]);
  });

  test('resumes a cell at the step where it was aborted', async () => {
    const { options, countEvents } = createRecordedRun();
    for (const lastStep of [2, 10]) {
      const controller = new AbortController();
      const onProgress = (event) => (
        options.onProgress(event),
        countEvents('step') === lastStep && controller.abort()
      );
      const abortedRun = runExperiment(experimentPath, {
        ...options,
        onProgress,
        signal: controller.signal,
      });
      await expect(abortedRun).rejects.toMatchObject({ code: 'ABORTED' });
    }
    expect(getScoresAndTraining(await runExperiment(experimentPath, options))).toEqual(
      getScoresAndTraining(results),
    );
    expect([countEvents('resume'), countEvents('step')]).toEqual([
      2,
      referenceRun.countEvents('step'),
    ]);
    expect(readdirSync(join(options.out, 'cells'))).toEqual(
      readdirSync(join(referenceRun.options.out, 'cells')),
    );
  });

  test('is divided between two concurrent runs', async () => {
    const { options, countEvents } = createRecordedRun();
    const concurrentResults = await Promise.all([
      runExperiment(experimentPath, options),
      runExperiment(experimentPath, options),
    ]);
    expect(concurrentResults.map(getScoresAndTraining)).toEqual([
      getScoresAndTraining(results),
      getScoresAndTraining(results),
    ]);
    expect(countEvents('epoch')).toBe(4 * 4);
  });

  test('waits for a stage that another run has locked, without restarting its cell', async () => {
    const { options, countEvents } = createRecordedRun();
    const stages = readdirSync(join(referenceRun.options.out, 'stages'));
    const cache = await ArtifactCache.open(options.out);
    const locks = await Promise.all(
      stages.map((stage) => tryLock(join(cache.directory, 'stages', `${stage}.lock`))),
    );
    const running = runExperiment(experimentPath, { ...options, only: { extra: [0] } });
    while (countEvents('start') === 0) await setTimeout(10);
    // Longer than two poll intervals of the lock.
    await setTimeout(1200);
    expect(countEvents('task')).toBe(1);
    await Promise.all(locks.map((lock) => lock[Symbol.asyncDispose]()));
    expect(getScoresAndTraining(await running)).toEqual(getScoresAndTraining(results).slice(0, 1));
    expect(countEvents('task')).toBe(2);
  });

  test('is printed as a table by `buntai experiment`, without retraining', () => {
    const { status, stdout, stderr } = runCli([
      'experiment',
      experimentPath,
      '--out',
      referenceRun.options.out,
      '--only',
      'seed=7',
    ]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).toMatch(/^20 pairs \+ 4 sentences +cycle +20 +1 +\d/m);
    expect(
      runCli(['experiment', experimentPath, '--out', referenceRun.options.out, '--only', 'seed=x'])
        .status,
    ).toBe(2);
  });
});

test('worker processes divide the cells', async () => {
  const experimentPath = writeExperimentFile({
    recipes: { edit: { maxSteps: 1 } },
    grids: [{ pairs: [10], recipes: ['edit'], seeds: [0, 1, 2] }],
  });
  const { options, countEvents } = createRecordedRun();
  const listFinishedCells = () =>
    readdirSync(join(options.out, 'cells')).filter((name) => name.endsWith('.json'));
  const onProgress = (event) => {
    options.onProgress(event);
    // Block this process in its first cell, so that the worker process runs the other two.
    for (
      let attempt = 0;
      event.type === 'start' && listFinishedCells().length < 2 && attempt < 1000;
      attempt++
    )
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
  };
  const { cells } = await runExperiment(experimentPath, { ...options, onProgress, processes: 2 });
  expect([countEvents('start'), countEvents('task')]).toEqual([1, 3]);
  const singleProcessResults = await runExperiment(experimentPath, createRecordedRun().options);
  expect(cells.map(({ training }) => training)).toEqual(
    singleProcessResults.cells.map(({ training }) => training),
  );
});

test('shuffled pairs give a higher loss than true pairs, and 0 pairs leave the weights unchanged', async () => {
  const experimentPath = writeExperimentFile({
    recipes: { edit: { maxSteps: 2 }, cycle: { preset: 'yasuno', text: 'source', maxSteps: 2 } },
    grids: [
      { pairs: [30], pairing: ['true', 'shuffled'], recipes: ['edit'] },
      { pairs: [0], extra: [5], recipes: ['cycle'] },
    ],
  });
  const [trueCell, shuffledCell, unsupervisedCell] = (
    await runExperiment(experimentPath, createRecordedRun().options)
  ).cells;
  expect(trueCell.scores.bleu).toBeCloseTo(100);
  expect(shuffledCell.training.history[0].trainLoss).toBeGreaterThan(
    2 * trueCell.training.history[0].trainLoss,
  );
  const [firstEpoch, secondEpoch] = unsupervisedCell.training.history;
  expect([firstEpoch.step, secondEpoch.validLoss]).toEqual([1, firstEpoch.validLoss]);
});

test('translators are trained on reserved rows, and pairs are translated, augmented and filtered', async () => {
  const experimentPath = writeExperimentFile({
    translators: { rows: 38, preset: 'free', batchSize: 8, maxSteps: 150, warmupSteps: 10 },
    machineTranslate: true,
    base: { size: 'tiny', maxSteps: 1 },
    filters: { distinct: { dropDuplicates: true }, loose: { maxLengthDifference: 99 } },
    recipes: { t5: { base: true, maxSteps: 1, rewrite: { maxTokens: 2 } } },
    grids: [
      {
        pairs: [10],
        augment: [false, true],
        filters: ['none', 'distinct', 'loose'],
        recipes: ['t5'],
      },
    ],
  });
  const { options, countEvents } = createRecordedRun();
  // An empty data directory has no pre-training text.
  const { cells, base } = await runExperiment(experimentPath, {
    ...options,
    data: createTemporaryDirectory(),
  });
  const sizes = cells.map(({ data }) => data.train.count);
  // A row whose translation equals a held-out source is removed.
  expect(sizes[0]).toBeLessThanOrEqual(10);
  expect(sizes[3]).toBeGreaterThan(sizes[0]);
  expect([sizes[2], sizes[5]]).toEqual([sizes[0], sizes[3]]);
  expect(sizes[4]).toBe(sizes[3] - cells[4].filtering.counts.dropDuplicates);
  expect(new Set(cells.map(({ data }) => data.test.checksum)).size).toBe(1);
  expect(cells[0].samples.map(({ target }) => target)).toEqual(
    testPairs.map(({ source }) => source),
  );
  expect(base.text).toEqual(['corpus']);
  // Two translators, the base model, and each cell with distinct data.
  expect(countEvents('task')).toBe(3 + new Set(cells.map(({ data }) => data.train.checksum)).size);

  const stages = readdirSync(join(options.out, 'stages'));
  const overriddenResults = await runExperiment(experimentPath, {
    ...options,
    base: getFixturePath('v1.1'),
    only: { augment: [false] },
  });
  expect(overriddenResults.base.checksum).not.toBe(base.checksum);
  expect(overriddenResults.missing[0]).toMatchObject({ augment: true, filter: 'none' });
  expect(readdirSync(join(options.out, 'stages'))).toEqual(stages);
});

test('a cell error is thrown after the results of the other cells are written', async () => {
  const experimentPath = writeExperimentFile({
    filters: { all: { maxLengthDifference: 0 } },
    recipes: {
      diverging: { preset: 'free', learningRate: 1e30, maxSteps: 3 },
      stable: { maxSteps: 1 },
    },
    grids: [{ pairs: [10], filters: ['all', 'none'], recipes: ['diverging', 'stable'] }],
  });
  const { options } = createRecordedRun();
  await expect(runExperiment(experimentPath, options)).rejects.toMatchObject({
    code: 'TOO_FEW_PAIRS',
    message: expect.stringMatching(/^3 of 4 cells failed.*10 pairs, filter all: diverging/),
  });
  const { cells } = JSON.parse(readFileSync(join(options.out, 'results.json'), 'utf8'));
  expect(cells).toMatchObject([{ recipe: 'stable', filter: 'none' }]);
});

test('translators are not trained for unselected cells, and not cached if they diverge', async () => {
  const experimentPath = writeExperimentFile({
    translators: { rows: 12, preset: 'yasuno', learningRate: 1e5, maxSteps: 12 },
    recipes: { edit: { maxSteps: 1 } },
    grids: [{ pairs: [10], augment: [false, true], recipes: ['edit'] }],
  });
  const { options, countEvents } = createRecordedRun();
  const { missing } = await runExperiment(experimentPath, {
    ...options,
    only: { augment: [false] },
  });
  expect([countEvents('task'), missing]).toMatchObject([1, [{ augment: true }]]);
  await expect(runExperiment(experimentPath, options)).rejects.toMatchObject({
    code: 'NON_FINITE_LOSS',
  });
  expect(readdirSync(join(options.out, 'stages'))).toEqual([]);
});
