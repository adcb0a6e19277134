import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { createRandomInt, toShuffled } from '../../lib/core/random';
import { diagnosePairs } from '../../lib/data/diagnosis/diagnose-pairs';
import { createRange } from '../../lib/data/diagnosis/finding';
import { reversePair } from '../../lib/data/pair';
import { readPairs } from '../../lib/data/read-pairs';
import { SAMPLE_PATH } from '../polite';
import { runCli } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

let samplePairs;
beforeAll(async () => (samplePairs = await readPairs(SAMPLE_PATH)));

async function summarizeDiagnosis(pairs, options = {}) {
  const { defects, error } = await diagnosePairs(pairs, { path: 'pairs' }, options);
  const kinds = [...new Set([...defects.values()].map(({ kind }) => kind))];
  return { indices: [...defects.keys()], kinds, isRejected: error !== undefined };
}
const NO_DEFECTS = { indices: [], kinds: [], isRejected: false };

/** Rotates the targets of the rows in [`start`, `end`) by `offset`. */
const rotateTargets = (pairs, start, end, offset) =>
  pairs.map((pair, index) =>
    index < start || index >= end
      ? pair
      : { ...pair, target: pairs[start + ((index - start + offset) % (end - start))].target },
  );

/** Pairs with no character in common, whose lengths are correlated as a translation's are. */
function createPseudoTranslations(pairs) {
  const randomInt = createRandomInt(1);
  const transliterate = (character) =>
    (character.charCodeAt(0) % 997).toString(36).slice(randomInt(2));
  return pairs.map(({ source }) => ({ source, target: [...source].map(transliterate).join(' ') }));
}

describe('valid pairs have no defects', () => {
  test('in any order and at any size, in both directions', async () => {
    const sorted = samplePairs.toSorted((left, right) => (left.source < right.source ? -1 : 1));
    const byEnding = samplePairs.toSorted((left, right) =>
      left.source.at(-2).localeCompare(right.source.at(-2)),
    );
    for (const pairs of [samplePairs, sorted, byEnding, samplePairs.map(reversePair)]) {
      expect(await summarizeDiagnosis(pairs)).toEqual(NO_DEFECTS);
      for (const [start, size] of [
        [0, 5],
        [50, 20],
        [100, 50],
        [200, 200],
      ])
        expect(await summarizeDiagnosis(pairs.slice(start, start + size))).toEqual(NO_DEFECTS);
    }
  });

  test('with a free rewrite, a request among statements, and several targets for a source', async () => {
    const extraPairs = [
      { source: 'それはさすがに無理だ。', target: 'ご要望には沿いかねます。' },
      { source: '窓を閉めて。', target: '窓を閉めてください。' },
      { source: samplePairs[0].source, target: `はい、${samplePairs[0].target}` },
      { source: samplePairs[0].source, target: samplePairs[0].source },
    ];
    expect(await summarizeDiagnosis([...samplePairs.slice(0, 60), ...extraPairs])).toEqual(
      NO_DEFECTS,
    );
  });

  test('if they are translations, also sorted by length', async () => {
    const pairs = createPseudoTranslations(samplePairs);
    expect(await summarizeDiagnosis(pairs)).toEqual(NO_DEFECTS);
    expect(
      await summarizeDiagnosis(
        pairs.toSorted((left, right) => left.target.length - right.target.length),
      ),
    ).toEqual(NO_DEFECTS);
  });

  test('if they rewrite numbers', async () => {
    const pairs = createRange(1, 30).map((index) => ({
      source: `${index}個`,
      target: `${index}個です`,
    }));
    expect(await summarizeDiagnosis(pairs)).toEqual(NO_DEFECTS);
  });
});

test('a shifted range is found at any offset, and rejected if it is long', async () => {
  const length = fc.oneof(fc.integer({ min: 8, max: 25 }), fc.integer({ min: 110, max: 400 }));
  const property = fc.asyncProperty(fc.nat(380), length, fc.nat(), async (start, size, seed) => {
    const pairs = rotateTargets(samplePairs, start, start + size, 1 + (seed % (size - 1)));
    const { indices, kinds, isRejected } = await summarizeDiagnosis(pairs);
    expect(indices).toEqual(createRange(start, start + size));
    expect([kinds.includes('shifted'), isRejected]).toEqual([true, size > 100]);
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});

test('shifted translations are rejected', async () => {
  const pairs = rotateTargets(createPseudoTranslations(samplePairs), 0, samplePairs.length, 3);
  expect(await summarizeDiagnosis(pairs)).toMatchObject({ kinds: ['shifted'], isRejected: true });
});

test('exchanged targets are dropped, and a shuffled column is rejected', async () => {
  const targets = samplePairs.map(({ target }) => target);
  const replaceTargets = (newTargets) =>
    samplePairs.map(({ source }, index) => ({ source, target: newTargets[index] }));
  const exchanged = replaceTargets(targets.with(7, targets[500]).with(500, targets[7]));
  expect(await summarizeDiagnosis(exchanged)).toEqual({
    indices: [7, 500],
    kinds: ['exchanged'],
    isRejected: false,
  });
  expect(await summarizeDiagnosis(replaceTargets(toShuffled(targets, 1)))).toMatchObject({
    isRejected: true,
  });
});

test('targets from another table are rejected', async () => {
  const pairs = samplePairs
    .slice(0, 99)
    .map(({ source }, index) => ({ source, target: samplePairs[index + 99].target }));
  const { kinds, isRejected } = await summarizeDiagnosis(pairs);
  expect([kinds.includes('unrelated'), isRejected]).toEqual([true, true]);
});

test('a few swapped rows are dropped, and every third is rejected', async () => {
  const swapRows = (isSwapped) =>
    samplePairs.map((pair, index) => (isSwapped(index) ? reversePair(pair) : pair));
  expect(await summarizeDiagnosis(swapRows((index) => index < 3))).toEqual({
    indices: [0, 1, 2],
    kinds: ['swapped'],
    isRejected: false,
  });
  const { indices, isRejected } = await summarizeDiagnosis(swapRows((index) => index % 3 === 0));
  expect([indices.filter((index) => index % 3 !== 0), isRejected]).toEqual([[], true]);
});

test('validation pairs must have the direction of the training pairs', async () => {
  const [validPairs, trainingPairs] = [samplePairs.slice(0, 12), samplePairs.slice(12)];
  expect(await summarizeDiagnosis(validPairs, { trainingPairs })).toEqual(NO_DEFECTS);
  expect(await summarizeDiagnosis(validPairs.map(reversePair), { trainingPairs })).toMatchObject({
    kinds: ['swapped'],
    isRejected: true,
  });
});

test.each([
  (index) => `${index}`,
  (index) => `s-00${index}`,
  (index) => `例文${index}`,
  (index) => `No. ${index}`,
])('a column of IDs (%#) is rejected on either side', async (createId) => {
  const pairs = samplePairs
    .slice(0, 20)
    .map(({ target }, index) => ({ source: createId(index), target }));
  for (const table of [pairs, pairs.map(reversePair)])
    expect(await summarizeDiagnosis(table)).toMatchObject({
      kinds: ['idColumn'],
      isRejected: true,
    });
});

test('a constant target is rejected as nothingToLearn', async () => {
  const pairs = samplePairs.map(({ source }) => ({ source, target: '確認済み' }));
  expect(await summarizeDiagnosis(pairs)).toMatchObject({
    kinds: ['nothingToLearn'],
    isRejected: true,
  });
});

test.each([[['済', '未確認']], [['OK', 'NG']], [['approved', 'rejected', 'pending']]])(
  'a column of the labels %j is rejected as nothingToLearn on either side',
  async (labels) => {
    const pairs = samplePairs.map(({ source }, index) => ({
      source,
      target: labels[index % labels.length],
    }));
    for (const table of [pairs, pairs.map(reversePair)])
      expect(await summarizeDiagnosis(table)).toMatchObject({
        kinds: ['nothingToLearn'],
        isRejected: true,
      });
  },
);

test('one changed row among 200 unchanged rows is rejected as nothingToLearn', async () => {
  const unchanged = samplePairs.slice(1, 201).map(({ source }) => ({ source, target: source }));
  expect(await summarizeDiagnosis([...unchanged, samplePairs[0]])).toMatchObject({
    kinds: ['nothingToLearn'],
    isRejected: true,
  });
});

test.each([
  (day) => ({ source: `2024/1/${day}`, target: `1月${day}日です。` }),
  (hour) => ({ source: `${hour}:00`, target: `${hour}時ちょうど` }),
  (price) => ({ source: `${price}00円`, target: `${price}00えんです` }),
])('numbers that recur in the target (%#) are not IDs', async (createPair) => {
  expect(await summarizeDiagnosis(createRange(1, 24).map(createPair))).toEqual(NO_DEFECTS);
});

test('diagnosis of a large table yields to the event loop and can be aborted', async () => {
  const signal = AbortSignal.timeout(0);
  await expect(
    summarizeDiagnosis(Array(100).fill(samplePairs).flat(), { signal }),
  ).rejects.toMatchObject({
    code: 'ABORTED',
  });
});

describe('the commands', () => {
  const getFixturePath = (name) => join(__dirname, 'fixtures/training', `${name}.tsv`);

  test.each([
    ['shift-all', /tsv:2: the targets are shifted .*\(lines 2-201\)/],
    ['shift-half', /tsv:102: the targets are shifted .*\(lines 102-201\)/],
    ['swapped-half', /tsv:102: source and target are swapped/],
    ['contradictory', /tsv:102: the targets are contradictory.*line 2 rewrites/],
    ['identity', /tsv:2: there is nothing to learn/],
  ])('reject %s with its line numbers', (name, message) => {
    expect(runCli(['data', getFixturePath(name), '--jsonl'])).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });

  test('train rejects the table before the first step, after naming the source column', () => {
    expect(
      runCli(['train', getFixturePath('shift-half'), '--out', join(tempDirectory, 'model')]),
    ).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(
        /^.*the source is column 1 \('source'\).*\nbuntai: .*tsv:102: .*\n$/,
      ),
    });
  });

  test('train reports the line number of a pair that deletes private text', () => {
    const rows = readFileSync(SAMPLE_PATH, 'utf8').split('\n').slice(0, 21);
    const path = writeTempFile([...rows, '電話は090-1234-5678だ。\t電話はこちらです。'].join('\n'));
    const flags = ['--max-steps', '1', '--out', join(tempDirectory, 'redacted')];
    expect(runCli(['train', path, ...flags]).stderr).toContain(`${path}:22: `);
  });

  test('data lists the rows of a rejected table, and --no-diagnose accepts it', () => {
    const { status, stdout } = runCli(['data', getFixturePath('shift-half'), '--json']);
    const { defects, refusal } = JSON.parse(stdout);
    expect([status, defects.map(({ line }) => line)]).toEqual([1, createRange(102, 202)]);
    expect(defects[1].reason).toBe('its target is on line 102');
    expect(refusal).toContain('shifted');
    expect(runCli(['data', getFixturePath('shift-half'), '--no-diagnose']).status).toBe(0);
  });

  test('data drops a few rows by their line in the file, before the filters', () => {
    const rows = readFileSync(SAMPLE_PATH, 'utf8').split('\n').slice(0, 101);
    const swapped = rows[1].split('\t').reverse().join('\t');
    const path = writeTempFile(['題', '', ...rows.with(1, swapped), rows[2]].join('\n'));
    const { stdout, stderr } = runCli(['data', path, '--jsonl', '--drop-duplicates']);
    expect(stderr).toMatch(/input\.txt:4: dropped \(swapped\).*\n.*1 of 101 pairs dropped/);
    expect(stdout.trim().split('\n').map(JSON.parse)).toEqual(samplePairs.slice(1, 100));
    expect(JSON.parse(runCli(['data', path, '--dropped', '--drop-duplicates']).stdout).index).toBe(
      100,
    );
  });
});
