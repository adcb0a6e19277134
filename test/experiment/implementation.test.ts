import fs from 'node:fs';
import { join } from 'node:path';
import { getImplementationId } from '../../lib/core/implementation';
import { runExperiment, train } from '../../lib/index';
import { createTemporaryDirectory, getFixturePath, readJson } from '../checkpoint/directories';
import { FEW_PAIRS } from '../polite';
import { runNode, ROOT } from '../processes';
import { getFileChecksums, createOutputPath, trainAndSave } from '../training/runs';

/** Copies the built package. The copy has the same version. */
function copyPackage(): string {
  const root = createTemporaryDirectory();
  for (const name of ['package.json', 'CMakeLists.txt', 'native', 'dist/lib', 'lib'])
    fs.cpSync(join(ROOT, name), join(root, name), { recursive: true });
  for (const name of ['node_modules', 'addons']) fs.symlinkSync(join(ROOT, name), join(root, name));
  return root;
}

function runScript(root: string, script: string): string {
  const { status, stdout, stderr } = runNode(['-e', script], { cwd: root });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout.trim();
}

let otherRoot: string;
beforeAll(() => {
  otherRoot = copyPackage();
  fs.appendFileSync(join(otherRoot, 'dist/lib/training/trainer.js'), '// another implementation\n');
});

test('the implementation ID depends on the code, and not on its path or on stale output', async () => {
  const root = copyPackage();
  const script =
    "require('./dist/lib/core/implementation').getImplementationId().then(console.log)";
  const expected = await getImplementationId();
  fs.writeFileSync(join(root, 'dist/lib/deleted-source.js'), '');
  expect(runScript(root, script)).toBe(expected);
  fs.appendFileSync(join(root, 'native/binding/bridge.cc'), '\n');
  expect(new Set([expected, runScript(root, script), runScript(otherRoot, script)]).size).toBe(3);
});

test("an experiment ignores another implementation's cache, and archives its results", async () => {
  const [corpus, out] = [join(createTemporaryDirectory(), 'pairs.tsv'), createTemporaryDirectory()];
  const rows = Array.from({ length: 30 }, (_, day) => `${day}日は雨だ。\t${day}日は雨です。\n`);
  fs.writeFileSync(corpus, rows.join(''));
  const recipe = { preset: 'free', maxSteps: 1, rewrite: { maxTokens: 2 } };
  const experiment = {
    title: 'versions',
    corpus: { train: corpus },
    // A recipe with text makes the experiment cache its supervised stages.
    recipes: { supervised: recipe, joint: { ...recipe, text: 'source' } },
    grids: [{ pairs: [10], recipes: ['supervised'], seeds: [0, 1] }],
  };
  const options = { out, threads: 1 };
  runScript(
    otherRoot,
    `require('buntai').runExperiment(${JSON.stringify(experiment)}, ${JSON.stringify(options)})`,
  );
  const readResults = (directory) =>
    ['results.json', 'report.html'].map((name) => fs.readFileSync(join(directory, name), 'utf8'));
  const readCache = () => ({
    ...getFileChecksums(join(out, 'cells')),
    ...getFileChecksums(join(out, 'stages')),
  });
  const [earlierResults, earlierCache] = [readResults(out), readCache()];
  expect(Object.keys(earlierCache).join()).toContain('supervised-');

  const events = [];
  const onProgress = (event) => events.push(event);
  const selectEvents = (expectedType) => events.filter(({ type }) => type === expectedType);
  for (let runIndex = 0; runIndex < 2; runIndex++)
    await runExperiment(experiment, { ...options, only: { seed: [0] }, onProgress });
  expect(readJson(out, 'results.json')).toMatchObject({
    implementation: await getImplementationId(),
    cells: [{ seed: 0 }],
    missing: [{ seed: 1 }],
  });
  expect(selectEvents('step')).toHaveLength(1);
  expect(selectEvents('archive').map(({ path }) => readResults(path))).toEqual([earlierResults]);
  expect(readCache()).toMatchObject(earlierCache);
});

test("outside an experiment, another implementation's checkpoint resumes", async () => {
  const out = createOutputPath();
  const data = { base: getFixturePath('v1.1'), pairs: FEW_PAIRS, valid: FEW_PAIRS };
  const options = { ...data, maxSteps: 2, threads: 1, out, resume: true };
  const trainInOtherPackage = (lastStep) =>
    runScript(
      otherRoot,
      `const controller = new AbortController();
      const onProgress = ({ step }) => step === ${lastStep} && controller.abort();
      require('buntai')
        .train({ ...${JSON.stringify(options)}, onProgress, signal: controller.signal })
        .then(() => 'finished', ({ code }) => code)
        .then(console.log)`,
    );
  expect(trainInOtherPackage(1)).toBe('ABORTED');
  const onProgress = jest.fn();
  await trainAndSave(train, { ...options, onProgress });
  expect(onProgress).toHaveBeenCalledWith(expect.objectContaining({ type: 'resume' }));
  const uninterrupted = await trainAndSave(train, { ...options, out: createOutputPath() });
  expect(getFileChecksums(out)).toEqual(getFileChecksums(uninterrupted));
});
